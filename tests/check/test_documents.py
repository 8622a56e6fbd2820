import pytest

from keybook import InvalidInputError
from keybook.check.documents.discovery import MAX_DOCUMENT_BYTES, decode_document, load_documents
from keybook.check.ignore_comments import find_ignored_lines
from keybook.git.worktree import list_existing_files
from tests.support import write_file


def get_directories(repo, *globs):
    documents = load_documents(str(repo), list_existing_files(str(repo)), globs, "kb")
    return {document.path: document.directory for document in documents}


def test_instruction_files_and_their_directories(repo):
    expected = {
        "AGENTS.md": "",
        "web/CLAUDE.md": "web",
        "web/api/GEMINI.md": "web/api",
        ".claude/CLAUDE.md": "",
        ".claude/rules/go/style.md": "",
        "web/.cursor/rules/x.mdc": "web",
        ".cursorrules": "",
        ".clinerules": "",
        "web/.clinerules/a.md": "web",
        ".windsurfrules": "",
        ".windsurf/rules/a.md": "",
        ".devin/rules/a.md": "",
        ".github/copilot-instructions.md": "",
        ".github/instructions/a.instructions.md": "",
        ".serena/memories/a.md": "",
        "memory-bank/a.md": "",
    }
    excluded = ["README.md", "NOT_AGENTS.md", "kb/AGENTS.md", "out/AGENTS.md", "memory-bank/a.png"]
    for path in [*expected, *excluded]:
        write_file(repo / path, "Text\n")
    write_file(repo / ".gitignore", "out/\n")
    assert get_directories(repo) == expected


def test_globs_add_and_remove_files(repo):
    for path in ("AGENTS.md", "vendor/x/AGENTS.md", "docs/api/a.md", "docs/old.md"):
        write_file(repo / path, "Text\n")
    write_file(repo / "docs/logo.png", b"\x89PNG\0\0")
    assert get_directories(repo, "./docs/**", "!docs/old.md", "!vendor/") == {
        "AGENTS.md": "",
        "docs/api/a.md": "docs/api",
    }


def test_symbolic_links(repo, tmp_path):
    write_file(repo / "AGENTS.md", "Text\n")
    write_file(repo / "shared/rules/a.md", "Text\n")
    write_file(tmp_path / "outside.md", "Text\n")
    (repo / ".claude").mkdir()
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    (repo / "GEMINI.md").symlink_to(tmp_path / "outside.md")
    (repo / ".cursorrules").symlink_to(".git/config")
    (repo / ".windsurfrules").symlink_to("missing.md")
    (repo / ".claude/rules").symlink_to("../shared/rules")
    assert get_directories(repo) == {"AGENTS.md": "", "shared/rules/a.md": ""}


def test_decoding_keeps_one_column_for_each_invalid_byte():
    assert decode_document(b"\xef\xbb\xbfa\r\n\xe2\x82 b") == "a\n\ufffd\ufffd b"


@pytest.mark.parametrize(
    "content", [b"a" * (MAX_DOCUMENT_BYTES + 1), "Text".encode("utf-16")], ids=["large", "utf-16"]
)
def test_an_unreadable_document_is_an_error(repo, content):
    write_file(repo / "AGENTS.md", content)
    with pytest.raises(InvalidInputError, match=r"AGENTS\.md"):
        get_directories(repo)
    assert get_directories(repo, "!AGENTS.md") == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<!-- kb:ignore -->\na\nb", {2: "a"}),
        ("a <!-- kb:ignore -->\nb", {1: "a"}),
        ("`a` <!--kb:ignore an example--> `b`", {1: "`a`  `b`"}),
        ("Write `<!-- kb:ignore -->` to suppress.\nb", {}),
        ("``<!-- kb:ignore -->``\nb", {}),
        ("<!-- kb:ignored -->\nb", {}),
    ],
)
def test_ignored_lines(text, expected):
    assert find_ignored_lines(text) == expected
