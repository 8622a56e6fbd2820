import random
from itertools import product

import pytest

from keybook.model.globs import covers_path, get_literal_prefix
from tests.support import run_git


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("src/api/", "src/api/login.py", True),
        ("src/api/login.py", "src", True),
        ("src\\api", "./src/api/login.py", True),
        ("src/api", ".", True),
        ("api", "src/api/login.py", False),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("*.sql", "db/schema.sql", True),
        ("test_*.py", "tests/test_app.py", True),
        ("src/*", "src/api/login.py", True),
        ("src/*.py", "src/app.py", True),
        ("src/*.py", "src/api/login.py", False),
        ("src/**", "src/api/login.py", True),
        ("src/**/*.py", "src/app.py", True),
        ("src/**/*.py", "src/api/v1/login.py", True),
        ("src/**/*.py", "src", True),
        ("**/migrations", "app/migrations/0001.py", True),
        ("packages/*/src/**/tests/**/*.test.*", "packages/a/src/tests/b.test.ts", True),
        ("v?/[ab].py", "v1/a.py", True),
        ("#*.md", "#notes.md", True),
        ("!*.md", "notes.md", False),
        ("[z-a]*", "app.py", False),
        ("[app", "app.py", False),
        ("*?" * 30 + "x", "a" * 80, False),
        ("*" * 60 + "x", "a" * 80, False),
    ],
)
def test_about_entry_matches_path(pattern, path, expected):
    assert covers_path(pattern, path) is expected


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("*.{ts,tsx}", "src/page.tsx", True),
        ("*.{ts,tsx}", "src/page.js", False),
        ("src/{api,web}", "src/web/page.ts", True),
        ("src/{api,web}/**/*.ts", "src/web", True),
        ("{src/{a,b},docs}/*.md", "src/b/notes.md", True),
        ("page.ts{,x}", "page.ts", True),
        ("{{name}}/{a,b}.py", "{{name}}/a.py", True),
        ("literal/{a,b}.py", "literal/{a,b}.py", True),
        ("src/{api", "src/api", False),
        ("{a,b}" * 50, "a" * 50, False),
    ],
)
def test_braces(pattern, path, expected):
    assert covers_path(pattern, path) is expected


def test_globs_agree_with_git_and_with_their_literal_prefix(repo):
    generator = random.Random(1)
    segments = ["a", "b", "*", "**", "*.py", "a*", "?", "[ab]", "[!a]", "[^a]"]
    paths = ["/".join(names) for n in (1, 2, 3) for names in product(["a", "b", "a.py"], repeat=n)]
    for _ in range(150):
        pattern = "/".join(generator.choices(segments, k=generator.randint(1, 4)))
        prefix = get_literal_prefix(pattern)
        (repo / ".gitignore").write_text(f"{pattern}\n")
        ignored = run_git(repo, "check-ignore", *paths, check=False).split()
        for path in paths:
            if prefix != pattern and not f"{pattern}/".startswith(f"{path}/"):
                assert covers_path(pattern, path) == (path in ignored), (pattern, path)
            assert not covers_path(pattern, path) or not prefix or covers_path(prefix, path)
