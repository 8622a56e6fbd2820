"""Dependencies, package managers, versions and constants, after a code change."""

import pytest

from tests.drift_cases import (
    add_file,
    assert_case,
    delete_file,
    make_case,
    replace_text,
)
from tests.drift_projects import GO, JVM, MONOREPO, PYTHON, RUBY, RUST, TYPESCRIPT

SETTINGS = "src/shop/settings.py"
DELETE_MOMENT = replace_text('    "moment": "^2.30.0",\n', "", "package.json")
RAISE_PYTHON = replace_text(">=3.10", ">=3.12", "pyproject.toml")
RAISE_RETRIES = replace_text("RETRIES = 3", "RETRIES = 5", SETTINGS)
SWITCH_TO_PNPM = [
    replace_text("npm@10.2.0", "pnpm@9.1.0", "package.json"),
    delete_file("package-lock.json"),
    add_file("pnpm-lock.yaml", "lockfileVersion: '9.0'\n"),
]

BROKEN_CASES = [
    make_case(
        "npm-dependency", TYPESCRIPT, DELETE_MOMENT, "Format dates with `moment`.", {1: None}
    ),
    make_case(
        "python-tool",
        PYTHON,
        [
            replace_text('"mypy>=1.8", ', "", "pyproject.toml"),
            replace_text("mypy src", "true", "Makefile"),
        ],
        "We check types with mypy.",
        {1: None},
    ),
    make_case(
        "go-dependency",
        GO,
        replace_text("\tgithub.com/sirupsen/logrus v1.9.3\n", "", "go.mod"),
        "Log with logrus.",
        {1: None},
    ),
    make_case(
        "rust-dependency",
        RUST,
        replace_text('anyhow = "1"\n', "", "crates/core/Cargo.toml"),
        "Use `anyhow` for errors.",
        {1: None},
    ),
    make_case(
        "ruby-dependency",
        RUBY,
        replace_text('gem "sidekiq"\n', "", "Gemfile"),
        "Background jobs run on Sidekiq.",
        {1: None},
    ),
    make_case(
        "package-manager",
        TYPESCRIPT,
        SWITCH_TO_PNPM,
        "Run `npm install` first.",
        {1: ("npm", "pnpm")},
    ),
    make_case(
        "python-version", PYTHON, RAISE_PYTHON, "Requires Python 3.10+.", {1: ("3.10", "3.12")}
    ),
    make_case(
        "node-version",
        TYPESCRIPT,
        add_file(".nvmrc", "22\n"),
        "Use Node.js 20 and React 18.",
        {1: ("20", "22")},
    ),
    make_case(
        "react-version",
        TYPESCRIPT,
        replace_text("^18.2.0", "^19.0.0", "package.json"),
        "| Layer | Stack |\n|---|---|\n| UI | **React** 18 |",
        {3: ("18", "19")},
    ),
    make_case(
        "go-version",
        GO,
        replace_text("go 1.22", "go 1.24", "go.mod"),
        "- **Go**: 1.22 or later",
        {1: ("1.22", "1.24")},
    ),
    make_case(
        "rust-version",
        RUST,
        replace_text("1.78.0", "1.82.0", "rust-toolchain.toml"),
        "The toolchain is Rust 1.78.",
        {1: ("78", "82")},
    ),
    make_case(
        "ruby-version",
        RUBY,
        add_file(".ruby-version", "3.3.5\n"),
        "Ruby 3.2.2, Rails 7.1",
        {1: ("3.2.2", "3.3.5")},
    ),
    make_case(
        "java-version",
        JVM,
        replace_text("of(17)", "of(21)", "build.gradle.kts"),
        "Build with JDK 17.",
        {1: ("17", "21")},
    ),
    make_case(
        "vite-port",
        TYPESCRIPT,
        replace_text("5173", "3000", "vite.config.ts"),
        "The dev server is at http://localhost:5173.",
        {1: ("5173", "3000")},
    ),
    make_case(
        "spring-port",
        JVM,
        replace_text("8081", "9090", "src/main/resources/application.properties"),
        "The API listens on port 8081.",
        {1: ("8081", "9090")},
    ),
    make_case("named-constant", PYTHON, RAISE_RETRIES, "`MAX_RETRIES` is 3.", {1: ("3", "5")}),
    make_case(
        "timeout-in-minutes",
        PYTHON,
        replace_text("= 120", "= 300", SETTINGS),
        "The request timeout is 2 minutes.",
        {1: ("2", "5")},
    ),
    make_case(
        "interval-in-seconds",
        TYPESCRIPT,
        replace_text("5000", "15000", "src/server.ts"),
        "The poll interval is 5 seconds.",
        {1: ("5", "15")},
    ),
    make_case(
        "limit-in-megabytes",
        PYTHON,
        replace_text("10 * 1024", "25 * 1024", SETTINGS),
        "The max upload size is 10 MB.",
        {1: ("10", "25")},
    ),
    make_case(
        "go-duration",
        GO,
        replace_text("30 *", "45 *", "internal/queue/queue.go"),
        "The shutdown timeout is 30s.",
        {1: ("30", "45")},
    ),
]

VALID_CASES = [
    make_case("forbidden-dependency", TYPESCRIPT, DELETE_MOMENT, "Use `Intl`, not `moment`."),
    make_case(
        "dependency-as-english-word",
        TYPESCRIPT,
        DELETE_MOMENT,
        "At the moment, the cart has no tests.",
    ),
    make_case(
        "requests-as-english-word",
        PYTHON,
        replace_text('"requests>=2.31", ', "", "pyproject.toml"),
        "Keep pull requests small.",
    ),
    make_case(
        "dependency-moved",
        PYTHON,
        [
            replace_text('"mypy>=1.8", ', "", "pyproject.toml"),
            add_file("requirements-dev.txt", "mypy>=1.8\n"),
        ],
        "We check types with `mypy`.",
    ),
    make_case(
        "global-install", TYPESCRIPT, SWITCH_TO_PNPM, "Bootstrap with `npm install -g pnpm`."
    ),
    make_case(
        "minor-version",
        TYPESCRIPT,
        replace_text("^18.2.0", "^18.3.1", "package.json"),
        "The UI uses React 18.",
    ),
    make_case("past-version", PYTHON, RAISE_PYTHON, "We dropped Python 3.10."),
    make_case(
        "version-as-language-fact",
        PYTHON,
        RAISE_PYTHON,
        "Prefer `match`, which was added in Python 3.10.",
    ),
    make_case("section-number", PYTHON, RAISE_PYTHON, "Follow section 3.10 of the style guide."),
    make_case(
        "parallel-version",
        MONOREPO,
        replace_text("^18.2.0", "^19.0.0", "packages/web/package.json"),
        "This app uses React 18.",
        None,
        "packages/admin/AGENTS.md",
    ),
    make_case("coincidental-count", PYTHON, RAISE_RETRIES, "Use a max of 3 levels of nesting."),
    make_case(
        "coincidental-width",
        PYTHON,
        replace_text("= 120", "= 300", SETTINGS),
        "Lines have at most 120 characters.",
    ),
    make_case(
        "list-number",
        PYTHON,
        RAISE_RETRIES,
        "3. Log retries at the warning level; see `MAX_RETRIES`.",
    ),
    make_case(
        "same-duration",
        PYTHON,
        replace_text("SECONDS = 120", "SECONDS = 2 * 60", SETTINGS),
        "The request timeout is 120 seconds.",
    ),
    make_case(
        "port-as-default",
        TYPESCRIPT,
        replace_text("5173", "Number(process.env.PORT ?? 5173)", "vite.config.ts"),
        "The dev server uses port 5173.",
    ),
]


@pytest.mark.parametrize("case", BROKEN_CASES)
def test_a_broken_reference_is_likely(tmp_path, case):
    assert_case(tmp_path, case)


@pytest.mark.parametrize("case", VALID_CASES)
def test_a_valid_line_is_not_likely(tmp_path, case):
    assert_case(tmp_path, case)
