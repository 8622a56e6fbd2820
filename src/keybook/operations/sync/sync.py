"""The `sync` operation: fetch, merge, push, and check the received changes.

The store's write lock is never held during network access.
"""

import os
import random
import shlex
import time
from dataclasses import dataclass

from keybook.git import trees
from keybook.git.checkout import BranchUpdate, fast_forward
from keybook.git.remote import PushRejection, RemoteBranch, list_remotes
from keybook.model.changes import compute_changes
from keybook.model.errors import BusyError, GitError
from keybook.model.findings import Finding
from keybook.model.keys import path_to_key
from keybook.operations.review.diff import get_changes_since
from keybook.operations.scope import Scope
from keybook.operations.sync import validation
from keybook.operations.sync.conflicts import Conflict, list_open_conflicts
from keybook.operations.sync.merge import StoreMerge
from keybook.store import discovery, revisions
from keybook.store.lock import acquire_write_lock
from keybook.store.store import Store
from keybook.store.writer import Writer, open_writer

_MAX_ATTEMPTS = 30
_MAX_ATTEMPTS_PER_TIP = 5


@dataclass(frozen=True, kw_only=True)
class SyncResult:
    remote: str
    branch: str
    commit: str | None
    """The branch's tip after the sync, locally and on the remote."""
    received: tuple[str, ...]
    """The keys that the sync changed locally."""
    sent: tuple[str, ...]
    """The keys in the commits that were pushed."""
    other_files: tuple[str, ...]
    """The changed files that are not memories, such as teammates' code."""
    pushed: int
    """The number of commits pushed."""
    conflicts: tuple[Conflict, ...]
    """All open conflicts, including those of earlier syncs."""
    findings: tuple[Finding, ...]
    """The checker's findings on the received changes."""
    notices: tuple[str, ...]


def sync_store(scope: Scope, remote: str | None) -> SyncResult:
    """Sync the current branch with the git remote named `remote`, or with the default one."""
    with open_writer(scope.store) as writer:
        ref, _ = _get_branch_head(writer)
    target = _select_remote_branch(scope.store, ref, remote)
    # Serialize syncs, or one would mistake another's fetched commits for unpushed ones.
    lock_directory = os.path.join(scope.store.require_repository().layout.git_dir, "kb", "sync")
    os.makedirs(lock_directory, exist_ok=True)
    with acquire_write_lock(lock_directory):
        return _SyncOperation(scope, ref, target).run_with_retries()


def _get_branch_head(writer: Writer) -> tuple[str, str | None]:
    """Return the current branch's ref and commit. Raises GitError if commits are blocked."""
    if reason := writer.get_commit_blocker(respect_mode=False):
        raise GitError(f"kb cannot sync now: {reason}.", "Sync on a branch that git can commit to.")
    head = writer.store.require_repository().run_with_fallback(lambda git: git.get_head())
    return head.ref or "", head.commit


def _select_remote_branch(store: Store, ref: str, remote: str | None) -> RemoteBranch:
    """Return the upstream of the local branch `ref`, or the same-named branch on `remote`.

    `remote` defaults to the branch's configured remote, then origin, then the only remote.
    """
    get_config, branch = store.require_repository().get_config, ref.removeprefix("refs/heads/")
    remote_names, configured_remote = (
        list_remotes(store.repository_root),
        get_config(f"branch.{branch}.remote"),
    )
    add_command = f"git -C {shlex.quote(store.repository_root)} remote add origin URL"
    if not remote_names:
        raise GitError("The repository has no remote to sync with.", f"Add one: {add_command}")
    if remote is None:
        defaults = (
            configured_remote,
            "origin",
            remote_names[0] if len(remote_names) == 1 else None,
        )
        remote = next((name for name in defaults if name in remote_names), None)
    if remote is None or remote not in remote_names:
        # The value of `remote` is not quoted: it may be a URL with a password.
        raise GitError(
            "The remote is ambiguous." if remote is None else "Unknown remote.",
            f"Name one of: {', '.join(remote_names)}.",
        )
    upstream = (remote == configured_remote and get_config(f"branch.{branch}.merge")) or ref
    target = RemoteBranch(store.repository_root, remote, upstream.removeprefix("refs/heads/"))
    if upstream != ref and get_config("push.default") not in ("upstream", "tracking"):
        raise GitError(
            f"{branch} tracks {target.name}, which has a different name, so git would not push.",
            f"Run `git push -u {shlex.join([remote, branch])}` for a branch of its own, or"
            " `git config push.default upstream`.",
        )
    return target


class _SyncOperation:
    """One sync of the local branch `ref` with `target`.

    In its methods, `head` is the local tip, `tip` the remote's, `tracked_tip` the commit of the
    remote-tracking ref before the fetch, and `published_heads` the remote's commits by ref.
    """

    def __init__(self, scope: Scope, ref: str, target: RemoteBranch) -> None:
        self.scope, self.store, self.ref, self.target = scope, scope.store, ref, target
        self.repository = scope.store.require_repository()
        is_personal = self.store.repository_root == os.path.realpath(
            discovery.get_personal_directory()
        )
        self.options = " --global" if is_personal else ""
        self.before: revisions.FileContents = {}
        self.after: revisions.FileContents = {}
        self.other_files: set[str] = set()
        self.notices: list[str] = []

    def run_with_retries(self) -> SyncResult:
        """Fetch, integrate and push, retrying with backoff when another clone pushes first."""
        rejection: PushRejection | None = None
        rejected_tips: list[str | None] = []
        for attempt in range(_MAX_ATTEMPTS):
            tracked_tip = self.repository.resolve_commit(self.target.tracking_ref)
            tip, published_heads = self._fetch_tip(tracked_tip)
            # If the branch has not moved, the rejection was not caused by a concurrent push.
            if rejection and rejected_tips.count(tip) >= (
                _MAX_ATTEMPTS_PER_TIP if rejection.is_contention else 1
            ):
                raise self._create_rejection_error(rejection)
            with open_writer(self.store) as writer:
                head, outgoing = self._integrate_remote(writer, tip, published_heads, tracked_tip)
            if tip and tip != tracked_tip:
                self.target.update_tracking_ref(tracked_tip, tip)
            rejection = self.target.push_commit(head) if head and head != tip else None
            if not rejection:
                branch = self.ref.removeprefix("refs/heads/")
                if head and not self.repository.get_config(f"branch.{branch}.remote"):
                    self.target.set_as_upstream(branch)
                return self._build_result(head, outgoing)
            rejected_tips.append(tip)
            time.sleep(random.uniform(0, min(0.05 * 2**attempt, 1)))
        raise BusyError(
            f"Other clones pushed to {self.target.name} first in all {_MAX_ATTEMPTS} attempts.",
            "Your commits are kept. Sync again.",
        )

    def _create_rejection_error(self, rejection: PushRejection) -> GitError:
        subject = (
            "Incoming changes are applied, and your" if self.after or self.other_files else "Your"
        )
        return GitError(
            f"The push to {self.target.name} was rejected: {rejection.cause}",
            f"{subject} commits are kept. If the branch is protected, sync on another"
            " (`git switch -c NAME`) and open a pull request.",
        )

    def _fetch_tip(self, tracked_tip: str | None) -> tuple[str | None, dict[str, str]]:
        """Fetch new objects. Returns `tip` (None for a new branch) and `published_heads`."""
        heads = self.target.list_heads()
        tip = heads.get(self.target.branch_ref)
        published_heads = {self.target.branch_ref: tip} if tip else heads
        if tip and tip != tracked_tip:
            self.target.fetch_objects(published_heads)
        elif not tip and (outdated_refs := self.target.list_outdated_refs(heads)):
            self.target.fetch_objects(outdated_refs)
        if tip and not self.repository.resolve_commit(tip):
            raise BusyError(f"{self.target.name} was rewritten during the fetch.", "Sync again.")
        return tip, published_heads

    def _integrate_remote(
        self,
        writer: Writer,
        tip: str | None,
        published_heads: dict[str, str],
        tracked_tip: str | None,
    ) -> tuple[str | None, list[trees.OutgoingCommit]]:
        """Fast-forward to or merge `tip`. Returns the new `head` and the commits to push."""
        store = self.store
        ref, head = _get_branch_head(writer)
        if ref != self.ref:
            raise BusyError("The branch was switched during the sync.", "Sync again.")
        outgoing = self._validate_outgoing(head, tip, published_heads, tracked_tip)
        if pending_commit := writer.commit_earlier_writes().commit:
            head, outgoing = (
                pending_commit,
                self._validate_outgoing(pending_commit, tip, published_heads, tracked_tip),
            )
        if not tip or tip == head:
            return head, outgoing
        if not head or not outgoing:
            self._apply_update(BranchUpdate(ref, head, tip))
            return tip, []
        bases = trees.find_merge_bases(store.repository_root, head, tip)
        if bases == [tip]:
            # A user's merge commit can revert the remote's code without changing a file itself.
            validation.reject_paths_outside_store(
                store, self.target, trees.diff_trees(store.repository_root, tip, head)
            )
            return head, outgoing
        if not bases and self.repository.layout.get_shallow_signature():
            raise GitError(
                f"This clone is too shallow to be merged with {self.target.name}.",
                "Run `git fetch --unshallow`.",
            )
        merge = StoreMerge(store, self.target, self.options)
        merged = merge.create_commit(head, tip, bases)
        self._apply_update(BranchUpdate(ref, head, merged))
        self.notices += merge.notices
        return merged, [*outgoing, trees.OutgoingCommit(merged, "", {})]

    def _validate_outgoing(
        self,
        head: str | None,
        tip: str | None,
        published_heads: dict[str, str],
        tracked_tip: str | None,
    ) -> list[trees.OutgoingCommit]:
        """Return the commits that pushing `head` would publish, or raise if that is unsafe."""
        store, target = self.store, self.target
        if not head or head == tip:
            return []
        commits = trees.list_outgoing_commits(store.repository_root, head, published_heads.values())
        if tip and tracked_tip and tracked_tip != tip:
            dropped = {
                commit.id
                for commit in trees.list_outgoing_commits(store.repository_root, tracked_tip, [tip])
            }
            if any(commit.id in dropped for commit in commits):
                raise GitError(
                    f"Nothing was synced: {target.name} was rewritten, and a push would restore"
                    " commits that were removed from it.",
                    f"Run `git pull --rebase {shlex.quote(target.remote)}`, then sync.",
                )
        validation.reject_paths_outside_store(
            store, target, (path for commit in commits for path in commit.files)
        )
        if (
            not tip
            and published_heads
            and commits
            and not self.repository.resolve_commit(f"{commits[0].id}~")
        ):
            # Clones with different default branch names would otherwise never converge.
            remote_branch = min(published_heads).removeprefix("refs/heads/")
            raise GitError(
                f"{target.remote} has no branch {target.branch}, and no common history.",
                f"To join {remote_branch} there: git -C {shlex.quote(store.repository_root)}"
                f" branch -m {shlex.quote(remote_branch)}",
            )
        validation.reject_credentials(store, commits)
        return commits

    def _apply_update(self, update: BranchUpdate) -> None:
        """Validate and check out `update`, and record the files that it changes."""
        store = self.store
        incoming = trees.diff_trees(store.repository_root, update.old, update.new)
        validation.validate_incoming_changes(store, self.target, incoming)
        if conflicting_paths := fast_forward(self.repository, update, store.database.directory):
            are_memories = all(
                path_to_key(validation.get_store_path(store, path)) for path in conflicting_paths
            )
            raise GitError(
                f"Nothing was synced: changes from {self.target.name} would overwrite"
                f" uncommitted work in {validation.summarize_names(conflicting_paths)}.",
                f"Run `kb commit{self.options}`, then sync: both texts will be kept."
                if are_memories
                else "Run `git stash -u` or move the files, then sync.",
            )
        keys = {path: path_to_key(validation.get_store_path(store, path)) for path in incoming}
        self.other_files |= {path for path, key in keys.items() if not key}
        before, after = revisions.diff_commits(store, update.old, update.new)
        self.before, self.after = before | self.before, self.after | after

    def _build_result(self, head: str | None, outgoing: list[trees.OutgoingCommit]) -> SyncResult:
        """Run the checker on the received changes, and summarize the sync."""
        store = self.store
        store.refresh_index()
        changes = compute_changes(self.before, self.after)
        conflicts = list_open_conflicts(store.index, self.options)
        copy_keys = {conflict.other_key for conflict in conflicts}
        findings: tuple[Finding, ...] = ()
        if changes:
            from keybook.check.context import CheckContext
            from keybook.check.engine import run_rules

            findings = run_rules(CheckContext(store, changes, is_write=True))
        if uncommitted_keys := [
            change.key
            for change in get_changes_since(self.scope, store.load_history().commits.head)
        ]:
            self.notices.append(
                f"Uncommitted, so not sent: {validation.summarize_names(uncommitted_keys)}."
                f" Run `kb commit{self.options}`, then sync."
            )
        sent = {
            path_to_key(validation.get_store_path(store, path))
            for commit in outgoing
            for path in commit.files
        }
        return SyncResult(
            remote=self.target.remote,
            branch=self.target.branch,
            commit=head,
            received=tuple(change.key for change in changes if change.key not in copy_keys),
            sent=tuple(sorted(sent - copy_keys - {""})),
            other_files=tuple(sorted(self.other_files)),
            pushed=len(outgoing),
            conflicts=conflicts,
            findings=tuple(finding for finding in findings if copy_keys.isdisjoint(finding.keys)),
            notices=tuple(dict.fromkeys(self.notices)),
        )
