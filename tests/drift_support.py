"""A repository in which a rename makes a line of AGENTS.md wrong."""

from tests.support import run_git, write_file

LINE = "Sessions are in `src/auth/session.py`."
FIXED_LINE = "Sessions are in `src/auth/login.py`."


def commit_all(repo, message="Change"):
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-qm", message)


def add_code(repo, instructions=f"# Notes\n\n{LINE}\n"):
    write_file(repo / "src/auth/session.py", "def create_session():\n    return {}\n")
    write_file(repo / "src/auth/tokens.py", "def sign_token():\n    return ''\n")
    write_file(repo / "AGENTS.md", instructions)
    commit_all(repo, "Add the code")


def rename_module(repo):
    run_git(repo, "mv", "src/auth/session.py", "src/auth/login.py")


def commit_rename_on_branch(repo):
    run_git(repo, "switch", "-qc", "feature")
    rename_module(repo)
    commit_all(repo, "Rename the module")


def get_likely_lines(result):
    likely = (finding for finding in result.findings if finding.confidence == "likely")
    return [(finding.places[0].path, finding.places[0].line) for finding in likely]
