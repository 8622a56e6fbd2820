"""The exceptions that kb raises."""

from keybook.model.hints import suggest_command

_DEFAULT_HINT = "Run " + suggest_command("doctor") + " to check the store."


class KeybookError(Exception):
    """The base class of kb's errors. `code` and `exit_code` are part of the public contract.

    Args:
        message: What failed, with the parameter and its value.
        hint: What to do about it. Build suggested commands with `model.hints`.
    """

    code = "failure"
    exit_code = 2

    def __init__(self, message: str, hint: str = _DEFAULT_HINT) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"


class InvalidInputError(KeybookError):
    """A key, value, option or file is invalid."""

    code = "invalid"


class SecretError(InvalidInputError):
    """The input contains a credential."""

    code = "secret"


class NoStoreError(KeybookError):
    """No store was found at the requested location."""

    code = "no-store"


class GitError(KeybookError):
    """A git operation failed."""

    code = "git"


class NotFoundError(KeybookError):
    """The key, version, project or finding does not exist."""

    code = "not-found"
    exit_code = 3


class BusyError(KeybookError):
    """Waiting for a lock that another process holds timed out."""

    code = "busy"
    exit_code = 4


class ChangedError(KeybookError):
    """The memory is no longer the version that the caller expected."""

    code = "changed"
    exit_code = 4
