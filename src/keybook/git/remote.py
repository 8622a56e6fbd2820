"""Fetching and pushing one remote branch with the git command.

Nothing here force-pushes, prompts or shows a URL's credentials.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from keybook.git.process import build_environment, run_git_text
from keybook.model.credentials import redact_credentials
from keybook.model.errors import GitError

REMOTE_TIMEOUT_SECONDS = 120

_NO_PROMPTS = {"SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_IGNORED_LINE_PREFIXES = (
    "hint:",
    "To ",
    "Done",
    "error: failed to push",
    "Please make sure",
    "and the repo",
)
_CONTENTION_PATTERN = re.compile(
    r"fetch first|non-fast-forward|cannot lock|failed to (update ref|lock)|incorrect old value"
    r"|reference already exists"
)


class PushRejection(NamedTuple):
    cause: str
    is_contention: bool
    """Whether git's output suggests a concurrent push."""


def list_remotes(repository_root: str) -> list[str]:
    return run_git_text(repository_root, "remote").splitlines()


class RemoteBranch(NamedTuple):
    repository_root: str
    remote: str
    branch: str

    @property
    def name(self) -> str:
        return f"{self.remote}/{self.branch}"

    @property
    def branch_ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{self.name}"

    def list_heads(self) -> dict[str, str]:
        """Query the remote, and return the commit id of each of its branches, by ref."""
        rows = self._query_remote("ls-remote", "--heads", "--", self.remote).splitlines()
        return {ref: commit for commit, _, ref in (row.partition("\t") for row in rows)}

    def list_outdated_refs(self, heads: Mapping[str, str]) -> list[str]:
        """Return the refs in `heads` whose remote-tracking ref points at another commit."""
        prefix = f"refs/remotes/{self.remote}/"
        output = run_git_text(
            self.repository_root, "for-each-ref", "--format=%(refname) %(objectname)", prefix
        )
        tracked_heads = (
            f"refs/heads/{row.removeprefix(prefix)}".split(" ") for row in output.splitlines()
        )
        return [ref for ref, commit in tracked_heads if heads.get(ref, commit) != commit]

    def fetch_objects(self, refs: Iterable[str]) -> None:
        """Fetch the objects of `refs` without moving a ref, so a failed sync changes nothing."""
        self._query_remote(
            *("fetch", "--quiet", "--refmap=", "--no-write-fetch-head", "--no-tags", "--no-prune"),
            *("--no-recurse-submodules", "--no-auto-gc", "--", self.remote, *refs),
        )

    def push_commit(self, commit: str) -> PushRejection | None:
        """Push `commit` to the branch. Returns the rejection, or None on success.

        The user's pre-push hook runs, as it may validate the commits or upload LFS files.
        """
        status, output, error_output = self._run_git(
            *("push", "--porcelain", "--no-follow-tags", "--no-recurse-submodules"),
            *("--", self.remote, f"{commit}:{self.branch_ref}"),
        )
        if status == 0:
            return None
        git_output = "\n".join(
            [error_output, *(row.rpartition("\t")[2] for row in output.splitlines())]
        )
        return PushRejection(
            _sanitize_git_output(git_output), bool(_CONTENTION_PATTERN.search(git_output))
        )

    def update_tracking_ref(self, old: str | None, new: str) -> None:
        """Move the remote-tracking ref to `new` if it still points at `old`; ignore failure."""
        self._run_git("update-ref", "-m", "kb sync", self.tracking_ref, new, old or "")

    def set_as_upstream(self, branch: str) -> None:
        """Make this the upstream of the local `branch`; ignore failure."""
        self._run_git("branch", f"--set-upstream-to={self.tracking_ref}", "--", branch)

    def _query_remote(self, *arguments: str) -> str:
        """Run git with `arguments` and return its output. Raises GitError on failure."""
        status, output, error_output = self._run_git(*arguments)
        if status and "No space left on device" in error_output:
            raise GitError(
                f"No disk space left to fetch from {self.remote}.", "Free some space, then sync."
            )
        if status:
            raise GitError(
                f"The remote {self.remote} cannot be reached: {_sanitize_git_output(error_output)}",
                f"Check that `git fetch {shlex.quote(self.remote)}` works without asking for a"
                " password.",
            )
        return output

    def _run_git(self, *arguments: str) -> tuple[int, str, str]:
        """Run git with `arguments`; return its exit status, output and error output.

        Git runs in its own session, so ssh has no terminal to prompt on, and git can finish and
        release its locks if kb is killed.
        """
        # Not pipes: a persistent ssh control master would hold them open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as error_output:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self.repository_root,
                env=build_environment(_NO_PROMPTS),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=error_output,
                start_new_session=True,
            )
            try:
                status = process.wait(REMOTE_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                raise GitError(
                    f"`git {arguments[0]} {shlex.quote(self.remote)}` timed out after"
                    f" {REMOTE_TIMEOUT_SECONDS} seconds.",
                    "Try again, or run it yourself if there is much to transfer.",
                ) from None
            finally:
                _terminate_process(process)
            output.seek(0)
            error_output.seek(0)
            return (
                status,
                os.fsdecode(output.read()),
                error_output.read().decode(errors="replace"),
            )


def _terminate_process(process: "subprocess.Popen[bytes]") -> None:
    """Terminate `process` and, on POSIX, its process group if it still runs; wait for it."""
    if process.poll() is None:
        if sys.platform == "win32":
            process.terminate()
        else:
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def _sanitize_git_output(git_output: str) -> str:
    """Return `git_output` on one bounded line, without credentials or URL query strings."""
    git_output = re.sub(r"(://[^\s?]*)\?[^\s']*", r"\1", re.sub(r"://[^\n]*@", "://", git_output))
    lines = (
        re.sub(r"^(fatal|error|remote):", "", line).strip().removesuffix(".")
        for line in redact_credentials(git_output).splitlines()
        if not line.startswith(_IGNORED_LINE_PREFIXES)
    )
    return f"{'; '.join(filter(None, lines))[:400] or 'git gave no reason'}."
