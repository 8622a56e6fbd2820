"""Running the git command in a subprocess, without hooks or prompts."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from threading import Thread
from typing import IO

from keybook.model.errors import GitError

# A hook's GIT_DIR or GIT_INDEX_FILE would select the wrong repository, so only these pass.
_INHERITED_VARIABLE_PREFIXES = (
    *("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_LFS", "GIT_ASKPASS", "GIT_ALLOW_PROTOCOL"),
    *("GIT_SSH", "GIT_SSL", "GIT_HTTP_", "GIT_PROXY_"),
)
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
_NO_FSMONITOR = ("-c", "core.fsmonitor=false")
FULL_INDEX_OPTIONS = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")


class GitCommandError(GitError):
    """The git command exited with an error. `stderr` is its output, on one line."""

    def __init__(self, error_output: bytes) -> None:
        self.stderr = " ".join(error_output.decode(errors="replace").split())
        super().__init__(
            f"git failed: {self.stderr[:300]}", "Check the repository with `git status`."
        )

    def __reduce__(self) -> tuple[type[GitError], tuple[str, str]]:
        """Pickle as a plain `GitError`, whose constructor takes the message."""
        return GitError, (self.message, self.hint)


def build_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """Return `os.environ` without most `GIT_*` names, with no prompts, C locale, `variables`."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_INHERITED_VARIABLE_PREFIXES)
    }
    return inherited | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **variables}


def start_git(
    directory: str,
    arguments: Sequence[str],
    variables: Mapping[str, str] | None,
    use_fsmonitor: bool = False,
) -> "subprocess.Popen[bytes]":
    """Start git without hooks, with pipes for its three standard streams.

    Without `use_fsmonitor`, git removes the fsmonitor extension from any index that it writes.
    """
    try:
        return subprocess.Popen(
            ["git", *_NO_HOOKS, *(() if use_fsmonitor else _NO_FSMONITOR), *arguments],
            cwd=directory,
            env=build_environment(variables or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError:
        raise GitError("The git command was not found on PATH.", "Install git.") from None


def run_git(
    directory: str,
    *arguments: str,
    data: bytes = b"",
    variables: Mapping[str, str] | None = None,
    may_fail: bool = False,
    use_fsmonitor: bool = False,
) -> bytes | None:
    """Run git in `directory` with `data` as standard input, and return its output.

    `variables` are additional environment variables. A failure raises `GitCommandError`, except
    that with `may_fail` exit status 1 returns None.
    """
    with start_git(directory, arguments, variables, use_fsmonitor) as process:
        try:
            output, error_output = process.communicate(data)
        except BaseException:
            process.kill()
            raise
    if process.returncode == 0:
        return output
    if may_fail and process.returncode == 1:
        return None
    raise GitCommandError(error_output)


def run_git_text(
    directory: str, *arguments: str, data: bytes = b"", may_fail: bool = False, **variables: str
) -> str:
    """Like `run_git`, but return decoded output without its final newline; "" for None."""
    output = run_git(directory, *arguments, data=data, variables=variables, may_fail=may_fail)
    return os.fsdecode(output or b"").removesuffix("\n")


def update_index(repository_root: str, index_path: str, *arguments: str, data: bytes = b"") -> None:
    """Run `git update-index` on the index copy at `index_path`, keeping its extensions."""
    run_git(
        repository_root,
        *("update-index", *arguments),
        data=data,
        variables={"GIT_INDEX_FILE": index_path},
        may_fail="--refresh" in arguments,
        use_fsmonitor=True,
    )


def join_records(items: Iterable[str], terminator: str = "\0") -> bytes:
    """Encode `items` as input for git, each followed by `terminator`."""
    return os.fsencode("".join(item + terminator for item in items))


def pack_blobs(repository_root: str, contents: Iterable[bytes]) -> None:
    """Store `contents` as blobs in one pack file, without running filters."""
    stream = b"".join(b"blob\ndata %d\n%b\n" % (len(content), content) for content in contents)
    # Otherwise glibc returns zlib's buffers to the kernel after each blob: 7 times the run time.
    variables = {"MALLOC_TOP_PAD_": str(2**22)}
    run_git(
        repository_root, "fast-import", "--quiet", "--depth=0", data=stream, variables=variables
    )


@contextmanager
def stream_git(
    directory: str, *arguments: str, data: bytes = b"", variables: Mapping[str, str] | None = None
) -> Iterator[IO[bytes]]:
    """Yield git's standard output. The caller reads it to the end, or raises.

    Args:
        directory: The directory in which git runs.
        arguments: The git command line.
        data: Git's standard input.
        variables: Additional environment variables.
    """
    with start_git(directory, arguments, variables) as process:
        assert process.stdout and process.stderr
        error_output: list[bytes] = []
        threads = [
            Thread(target=_write_input, args=(process, data), daemon=True),
            Thread(target=error_output.extend, args=(process.stderr,), daemon=True),
        ]
        for thread in threads:
            thread.start()
        try:
            yield process.stdout
        except BaseException:
            process.kill()
            raise
        finally:
            for thread in threads:
                thread.join()
    if process.returncode:
        raise GitCommandError(b"".join(error_output))


def _write_input(process: "subprocess.Popen[bytes]", data: bytes) -> None:
    assert process.stdin
    with suppress(OSError), process.stdin:  # git was killed, or failed and reports why
        process.stdin.write(data)


def split_records(output: bytes | None) -> list[str]:
    """Split the NUL-terminated output of a `-z` command."""
    return os.fsdecode(output or b"").split("\0")[:-1]
