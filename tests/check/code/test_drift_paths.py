"""Paths and globs in instruction files, after a rename or a deletion."""

import pytest

from tests.drift_cases import (
    add_file,
    assert_case,
    delete_file,
    make_case,
    move_path,
)
from tests.drift_projects import GO, MONOREPO, PYTHON, TYPESCRIPT

RENAME_AUTH = move_path("src/shop/auth", "src/shop/identity")
RENAME_BILLING = move_path("src/shop/billing.py", "src/shop/invoices.py")
DELETE_SCRIPT = delete_file("scripts/release.sh")

BROKEN_CASES = [
    make_case(
        "directory",
        PYTHON,
        RENAME_AUTH,
        "Login code lives in `src/shop/auth/`.",
        {1: ("auth", "identity")},
    ),
    make_case(
        "prose",
        PYTHON,
        RENAME_BILLING,
        "Totals are computed in src/shop/billing.py.",
        {1: ("billing", "invoices")},
    ),
    make_case(
        "unique-suffix",
        PYTHON,
        RENAME_AUTH,
        "Start with `auth/tokens.py`.",
        {1: ("auth", "identity")},
    ),
    make_case(
        "table",
        PYTHON,
        RENAME_BILLING,
        "| File | Role |\n|---|---|\n|`src/shop/billing.py`|Totals|\n|`src/shop/api.py`|HTTP|",
        {3: ("billing", "invoices")},
    ),
    make_case(
        "tree",
        PYTHON,
        RENAME_BILLING,
        "```\nsrc/\n└── shop/\n    ├── billing.py  # totals\n    └── api.py\n```",
        {4: ("billing", "invoices")},
    ),
    make_case(
        "indented-tree",
        PYTHON,
        RENAME_AUTH,
        "```text\nsrc/shop/\n  auth/     login\n  api.py    HTTP\n```",
        {3: ("auth", "identity")},
    ),
    make_case(
        "link-with-anchor",
        PYTHON,
        move_path("docs/testing.md", "docs/dev/tests.md"),
        "See [docs/testing.md](./docs/testing.md#fixtures).",
        {1: ("testing.md", "dev/tests.md")},
    ),
    make_case(
        "at-import",
        PYTHON,
        move_path("docs/testing.md", "docs/tests.md"),
        "@docs/testing.md",
        {1: ("testing", "tests")},
        "CLAUDE.md",
    ),
    make_case(
        "fenced-script",
        PYTHON,
        DELETE_SCRIPT,
        "```sh\n./scripts/release.sh --tag v1\n```",
        {2: None},
    ),
    make_case(
        "pytest-node-id",
        PYTHON,
        move_path("tests/test_billing.py", "tests/unit/test_billing.py"),
        "Run `pytest tests/test_billing.py::test_empty_cart`.",
        {1: ("tests/", "tests/unit/")},
    ),
    make_case(
        "glob",
        PYTHON,
        RENAME_AUTH,
        "Changes to `src/shop/auth/**/*.py` need a review.",
        {1: ("auth", "identity")},
    ),
    make_case(
        "braces",
        PYTHON,
        delete_file("src/shop/auth/tokens.py"),
        "Read `src/shop/auth/{session,tokens}.py` first.",
        {1: None},
    ),
    make_case(
        "extension",
        TYPESCRIPT,
        move_path("src/legacy/format.js", "src/legacy/format.ts"),
        "Prices: `src/legacy/format.js:1`",
        {1: (".js", ".ts")},
    ),
    make_case(
        "go-package",
        GO,
        move_path("internal/queue", "internal/jobs"),
        "Run `go test ./internal/queue/...` often.",
        {1: ("queue", "jobs")},
    ),
    make_case(
        "nested-document",
        MONOREPO,
        move_path("packages/web/src/client.ts", "packages/web/src/http.ts"),
        "Requests go through `src/client.ts`.",
        {1: ("client", "http")},
        "packages/web/AGENTS.md",
    ),
    make_case(
        "parent-link",
        PYTHON,
        move_path("docs/testing.md", "docs/tests.md"),
        "Read [the guide](../docs/testing.md).",
        {1: ("testing", "tests")},
        "tests/AGENTS.md",
    ),
    make_case(
        "crlf",
        PYTHON,
        RENAME_BILLING,
        "# Layout\r\n\r\n- Totals: src/shop/billing.py\r",
        {3: ("billing", "invoices")},
    ),
    make_case(
        "chinese-prose",
        PYTHON,
        RENAME_BILLING,
        "📦 计费逻辑在src/shop/billing.py中。",
        {1: ("billing", "invoices")},
    ),
    make_case(
        "non-ascii-name",
        {"docs/größen.md": "# Größen\n"},
        move_path("docs/größen.md", "docs/maße.md"),
        "Die Übersicht steht in `docs/größen.md`.",
        {1: ("größen", "maße")},
    ),
    make_case(
        "name-with-space",
        {"docs/Style Guide.md": "# Style\n"},
        move_path("docs/Style Guide.md", "docs/style.md"),
        "Follow `docs/Style Guide.md`.",
        {1: ("Style Guide", "style")},
    ),
    make_case(
        "bracket-segment",
        {"app/(shop)/[id]/page.tsx": "export default Page;\n"},
        move_path("app/(shop)/[id]", "app/(shop)/[slug]"),
        "The product page is `app/(shop)/[id]/page.tsx`.",
        {1: ("[id]", "[slug]")},
    ),
    make_case(
        "do-not-edit",
        PYTHON,
        RENAME_BILLING,
        "Never edit `src/shop/billing.py` without running the tests.",
        {1: ("billing", "invoices")},
    ),
]

VALID_CASES = [
    make_case("past", PYTHON, DELETE_SCRIPT, "Releases used to run through `scripts/release.sh`."),
    make_case(
        "removed", PYTHON, DELETE_SCRIPT, "`scripts/release.sh` was removed; CI publishes now."
    ),
    make_case("forbidden", PYTHON, DELETE_SCRIPT, "Do not use `scripts/release.sh`."),
    make_case("file-name-after-move", PYTHON, RENAME_AUTH, "Signing is in `tokens.py`."),
    make_case(
        "glob-still-matches",
        PYTHON,
        delete_file("src/shop/auth/tokens.py"),
        "Review `src/shop/auth/*.py` carefully.",
    ),
    make_case("example", PYTHON, RENAME_AUTH, "Add a module such as `src/shop/my_feature.py`."),
    make_case(
        "build-output",
        {"dist/app.js": "run();\n", "src/app.ts": "run();\n"},
        [delete_file("dist/app.js"), add_file(".gitignore", "dist/\n")],
        "The build writes `dist/app.js`.",
    ),
    make_case(
        "external-url",
        PYTHON,
        delete_file("docs/testing.md"),
        "See https://example.com/other/docs/testing.md for background.",
    ),
    make_case(
        "home-directory",
        PYTHON,
        delete_file("config/default.yaml"),
        "Overrides are in `~/.shop/config/default.yaml`.",
    ),
    make_case(
        "parallel-package",
        MONOREPO,
        delete_file("packages/web/src/client.ts"),
        "Requests go through `src/client.ts`.",
        None,
        "packages/admin/AGENTS.md",
    ),
    make_case("english-word", PYTHON, RENAME_AUTH, "Changes to auth and billing need a review."),
    make_case(
        "ignore-comment", PYTHON, DELETE_SCRIPT, "<!-- kb:ignore -->\nRun `scripts/release.sh`."
    ),
]


@pytest.mark.parametrize("case", BROKEN_CASES)
def test_a_broken_reference_is_likely(tmp_path, case):
    assert_case(tmp_path, case)


@pytest.mark.parametrize("case", VALID_CASES)
def test_a_valid_line_is_not_likely(tmp_path, case):
    assert_case(tmp_path, case)
