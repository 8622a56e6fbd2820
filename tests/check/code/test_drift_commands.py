"""Commands, subcommands and flags in instruction files, after a code change."""

import pytest

from tests.drift_cases import (
    add_file,
    assert_case,
    make_case,
    replace_text,
)
from tests.drift_projects import GO, JVM, MONOREPO, PYTHON, RUBY, RUST, TYPESCRIPT

DELETE_LINT = replace_text("lint:\n\truff check .\n\n", "", "Makefile")
RENAME_CODEGEN = replace_text('"codegen"', '"generate"', "packages/web/package.json")
RENAME_FLAG = replace_text("--dry-run", "--preview", "src/shop/cli.py")
COMMANDER = {
    **TYPESCRIPT,
    "src/cli.ts": "program.option(\n  '--max-files <number>',\n  'File count',\n);\n"
    "program.option(\n  '-c, --use-cache',\n  'Cache',\n);\n",
    "src/run.ts": "export const run = (options) => pack(options.maxFiles, options.useCache);\n",
}
RENAME_MAX_FILES = replace_text("--max-files", "--limit", "src/cli.ts")

BROKEN_CASES = [
    make_case(
        "flag-whose-identifier-remains",
        COMMANDER,
        [RENAME_MAX_FILES, replace_text("--use-cache", "--cached", "src/cli.ts")],
        "Pass `--max-files 20`.\n\nPass `--use-cache`.",
        {1: ("max-files", "limit"), 3: ("use-cache", "cached")},
    ),
    make_case(
        "make-in-dot-directory",
        {**PYTHON, ".ci/Makefile": "lint:\n\tshellcheck *.sh\n\nall:\n\ttrue\n"},
        replace_text("lint:\n\tshellcheck *.sh\n\n", "", ".ci/Makefile"),
        "Run `cd .ci && make lint`.",
        {1: None},
    ),
    make_case(
        "make-renamed",
        PYTHON,
        replace_text("typecheck:", "types:", "Makefile"),
        "Run `make lint typecheck` before pushing.",
        {1: ("typecheck", "types")},
    ),
    make_case(
        "make-deleted",
        PYTHON,
        DELETE_LINT,
        "```bash\n$ CI=1 make -j2 lint && make test  # all checks\n```",
        {2: None},
    ),
    make_case(
        "make-prose", PYTHON, DELETE_LINT, "Always run make lint before you commit.", {1: None}
    ),
    make_case(
        "npm",
        TYPESCRIPT,
        replace_text('"test:unit"', '"test:fast"', "package.json"),
        "Run `npm run test:unit -- cart`.",
        {1: ("test:unit", "test:fast")},
    ),
    make_case(
        "pnpm-filter",
        MONOREPO,
        RENAME_CODEGEN,
        "- `pnpm --filter @shop/web codegen`\n- `pnpm --filter @shop/admin codegen`",
        {1: ("codegen", "generate")},
    ),
    make_case(
        "pnpm-after-cd",
        MONOREPO,
        RENAME_CODEGEN,
        "```sh\ncd packages/web\npnpm codegen\n```",
        {3: ("codegen", "generate")},
    ),
    make_case(
        "just",
        RUST,
        replace_text("snapshots:", "review:", "justfile"),
        "Accept changes with `just snapshots`.",
        {1: ("snapshots", "review")},
    ),
    make_case(
        "task",
        GO,
        replace_text("  generate:", "  gen:", "Taskfile.yml"),
        "Run `task generate` after schema edits.",
        {1: ("generate", "gen")},
    ),
    make_case(
        "mise",
        RUST,
        replace_text("tasks.audit", "tasks.licenses", "mise.toml"),
        "Run `mise run audit`.",
        {1: ("audit", "licenses")},
    ),
    make_case(
        "poe",
        PYTHON,
        replace_text("seed =", "fixtures =", "pyproject.toml"),
        "Load data with `uv run poe seed`.",
        {1: ("seed", "fixtures")},
    ),
    make_case(
        "rake",
        RUBY,
        replace_text("backfill:", "resave:", "lib/tasks/data.rake"),
        "Run `bundle exec rake data:backfill`.",
        {1: ("backfill", "resave")},
    ),
    make_case(
        "cargo-package",
        RUST,
        replace_text("ledger-core", "ledger-engine", "crates/core/Cargo.toml"),
        "Run `cargo test -p ledger-core`.",
        {1: ("core", "engine")},
    ),
    make_case(
        "cargo-feature",
        RUST,
        replace_text("simd = []\n", "", "crates/core/Cargo.toml"),
        "Run `cargo bench --features simd`.",
        {1: None},
    ),
    make_case(
        "gradle",
        JVM,
        replace_text("integrationTest", "systemTest", "build.gradle.kts"),
        "Run `./gradlew integrationTest`.",
        {1: ("integration", "system")},
    ),
    make_case(
        "entry-point",
        PYTHON,
        replace_text("shopctl", "shopadm", "pyproject.toml", "src/shop/cli.py"),
        "Start it with `uv run shopctl serve`.",
        {1: ("shopctl", "shopadm")},
    ),
    make_case(
        "argparse-subcommand",
        PYTHON,
        replace_text('"reindex"', '"rebuild"', "src/shop/cli.py"),
        "Run `shopctl reindex` after an import.",
        {1: ("reindex", "rebuild")},
    ),
    make_case(
        "cobra-subcommand",
        GO,
        replace_text('"migrate"', '"upgrade"', "cmd/relay/main.go"),
        "Run `relay migrate` first.",
        {1: ("migrate", "upgrade")},
    ),
    make_case(
        "argparse-flag",
        PYTHON,
        RENAME_FLAG,
        "Try `shopctl --dry-run reindex` first.",
        {1: ("dry-run", "preview")},
    ),
    make_case(
        "go-flag",
        GO,
        replace_text("listen-addr", "bind-addr", "cmd/relay/main.go"),
        "Start `relay --listen-addr=:9000`.",
        {1: ("listen", "bind")},
    ),
    make_case(
        "clap-flag",
        RUST,
        replace_text("output_format", "report_format", "crates/core/src/main.rs"),
        "Pass `--output-format json` for JSON.",
        {1: ("output", "report")},
    ),
]

VALID_CASES = [
    make_case(
        "flag-derived-by-another-program",
        {**COMMANDER, "src/report.py": "import typer\n\n\ndef main(max_files: int):\n    pass\n"},
        RENAME_MAX_FILES,
        "Pass `--max-files 20`.",
    ),
    make_case(
        "flag-kept-as-alias",
        COMMANDER,
        [RENAME_MAX_FILES, add_file("src/aliases.ts", "alias('limit', 'max-files');\n")],
        "Pass `--max-files 20`.",
    ),
    make_case(
        "flag-generated-from-identifier",
        COMMANDER,
        replace_text("'--max-files <number>'", "toFlag('maxFiles')", "src/cli.ts"),
        "Pass `--max-files 20`.",
    ),
    make_case(
        "flag-negated",
        COMMANDER,
        replace_text("--use-cache", "--no-use-cache", "src/cli.ts"),
        "Pass `--use-cache`.",
    ),
    make_case(
        "make-include",
        PYTHON,
        [
            replace_text("lint:\n\truff check .\n", "include mk/lint.mk\n", "Makefile"),
            add_file("mk/lint.mk", "lint:\n\truff check .\n"),
        ],
        "Run `make lint`.",
    ),
    make_case(
        "make-multiple-targets",
        PYTHON,
        replace_text("lint:", "check lint:", "Makefile"),
        "Run `make lint`.",
    ),
    make_case(
        "make-variable-target",
        PYTHON,
        replace_text("lint:", "CHECKS := lint style\n$(CHECKS):", "Makefile"),
        "Run `make lint`.",
    ),
    make_case("make-forbidden", PYTHON, DELETE_LINT, "Never run `make lint`; the hook does it."),
    make_case(
        "make-english-verb", PYTHON, DELETE_LINT, "Unused imports make lint errors harder to read."
    ),
    make_case(
        "just-alias",
        RUST,
        replace_text("snapshots:", "alias snapshots := review\n\nreview:", "justfile"),
        "Run `just snapshots`.",
    ),
    make_case(
        "task-alias",
        GO,
        replace_text("  generate:", "  gen:\n    aliases: [generate]", "Taskfile.yml"),
        "Run `task generate`.",
    ),
    make_case(
        "mise-file-task",
        RUST,
        [
            add_file("mise.toml", "[tools]\n"),
            add_file("mise-tasks/audit", "#!/bin/sh\ncargo deny check\n"),
        ],
        "Run `mise run audit`.",
    ),
    make_case(
        "script-body",
        TYPESCRIPT,
        replace_text("tsc -b", "vite build", "package.json"),
        "Run `npm run build`.",
    ),
    make_case(
        "parallel-package",
        MONOREPO,
        RENAME_CODEGEN,
        "Run `pnpm codegen`.",
        None,
        "packages/admin/AGENTS.md",
    ),
    make_case(
        "gradle-delegate",
        JVM,
        replace_text(
            'tasks.register<Test>("integrationTest")',
            "val integrationTest by tasks.registering(Test::class)",
            "build.gradle.kts",
        ),
        "Run `./gradlew integrationTest`.",
    ),
    make_case(
        "subcommand-alias",
        PYTHON,
        replace_text('"reindex"', '"rebuild", aliases=["reindex"]', "src/shop/cli.py"),
        "Run `shopctl reindex`.",
    ),
    make_case("external-flag", PYTHON, RENAME_FLAG, "Preview with `git push --dry-run`."),
    make_case(
        "external-flag-in-makefile",
        PYTHON,
        replace_text(" --maxfail=1", "", "Makefile"),
        "Stop early with `pytest --maxfail=1`.",
    ),
    make_case(
        "flag-from-parameter",
        PYTHON,
        add_file(
            "src/shop/cli.py",
            "import typer\n\n\ndef main(dry_run: bool = False):\n"
            "    print(dry_run)\n\n\ntyper.run(main)\n",
        ),
        "Try `shopctl --dry-run` first.",
    ),
]


@pytest.mark.parametrize("case", BROKEN_CASES)
def test_a_broken_reference_is_likely(tmp_path, case):
    assert_case(tmp_path, case)


@pytest.mark.parametrize("case", VALID_CASES)
def test_a_valid_line_is_not_likely(tmp_path, case):
    assert_case(tmp_path, case)
