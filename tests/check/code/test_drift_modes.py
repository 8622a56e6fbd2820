"""The `drift` rule on uncommitted work, sparse checkouts, history and described behavior."""

import pytest

from keybook import check_repository
from tests.drift_cases import (
    add_file,
    commit_changes,
    create_repository,
    delete_file,
    get_drift_findings,
    move_path,
    replace_text,
)
from tests.drift_projects import PYTHON
from tests.support import run_git

BILLING = "src/shop/billing.py"
INVOICES = "src/shop/invoices.py"
SETTINGS = "src/shop/settings.py"
PATH_LINE = f"Totals are in `{BILLING}`.\n"

# Each entry: the line, two successive changes, and the line that is correct after both.
CHAINS = {
    "path": (
        PATH_LINE,
        move_path(BILLING, INVOICES),
        move_path(INVOICES, "src/shop/totals.py"),
        "Totals are in `src/shop/totals.py`.\n",
    ),
    "target": (
        "Run `make typecheck`.\n",
        replace_text("typecheck:", "types:", "Makefile"),
        replace_text("types:", "analyze:", "Makefile"),
        "Run `make analyze`.\n",
    ),
    "symbol": (
        "Use `compute_total`.\n",
        replace_text("compute_total", "sum_prices", BILLING),
        replace_text("sum_prices", "sum_items", BILLING),
        "Use `sum_items`.\n",
    ),
    "version": (
        "Requires Python 3.10+.\n",
        replace_text(">=3.10", ">=3.11", "pyproject.toml"),
        replace_text(">=3.11", ">=3.13", "pyproject.toml"),
        "Requires Python 3.13+.\n",
    ),
    "constant": (
        "`MAX_RETRIES` is 3.\n",
        replace_text("RETRIES = 3", "RETRIES = 5", SETTINGS),
        replace_text("RETRIES = 5", "RETRIES = 8", SETTINGS),
        "`MAX_RETRIES` is 8.\n",
    ),
}


def create_project(repo, text):
    return create_repository(repo, {**PYTHON, "AGENTS.md": text})


@pytest.mark.parametrize("state", ["untracked", "staged"])
def test_an_uncommitted_rename_is_fixed(tmp_path, side, state):
    repo = create_project(tmp_path, PATH_LINE)
    move_path(BILLING, INVOICES)(repo)
    if state == "staged":
        run_git(repo, "add", "-A")
    status = run_git(repo, "status", "--porcelain", "--", "src")
    assert check_repository(repo, "HEAD", fix=True).exit_code == 0
    assert (repo / "AGENTS.md").read_text() == PATH_LINE.replace(BILLING, INVOICES)
    assert run_git(repo, "status", "--porcelain", "--", "src") == status


def test_a_symbol_in_an_untracked_file_exists(tmp_path):
    repo = create_project(tmp_path, "Use `compute_total`.\n")
    move_path(BILLING, INVOICES)(repo)
    assert get_drift_findings(check_repository(repo, "HEAD")) == []


@pytest.mark.parametrize("options", [{"base": "HEAD"}, {"all": True}], ids=["base", "all"])
def test_files_outside_a_sparse_checkout_exist(tmp_path, side, options):
    repo = create_project(tmp_path, f"{PATH_LINE}Use `compute_total`.\n")
    run_git(repo, "sparse-checkout", "set", "docs")
    assert get_drift_findings(check_repository(repo, **options)) == []


def test_a_rename_outside_a_sparse_checkout_is_likely(tmp_path, side):
    repo = create_project(tmp_path, PATH_LINE)
    commit_changes(repo, move_path(BILLING, INVOICES))
    run_git(repo, "sparse-checkout", "set", "docs")
    [finding] = get_drift_findings(check_repository(repo, "HEAD~1"))
    assert "invoices" in finding.replacement.new


@pytest.mark.parametrize("kind", CHAINS)
def test_all_names_the_commit_and_has_the_id_of_base(tmp_path, kind):
    text, change, _, _ = CHAINS[kind]
    repo = create_project(tmp_path, text)
    commit_id = commit_changes(repo, change)
    [base_finding] = get_drift_findings(check_repository(repo, "HEAD~1"))
    commit_changes(repo, add_file("docs/faq.md", "# FAQ\n"))
    [finding] = get_drift_findings(check_repository(repo, all=True))
    assert commit_id[:7] in finding.message
    assert finding.id == base_finding.id
    assert get_drift_findings(check_repository(repo, "HEAD~1")) == []


@pytest.mark.parametrize("kind", CHAINS)
def test_all_follows_a_chain_to_the_present_value(tmp_path, kind):
    text, first_change, second_change, expected_text = CHAINS[kind]
    repo = create_project(tmp_path, text)
    commit_changes(repo, first_change)
    commit_changes(repo, second_change)
    result = check_repository(repo, all=True, fix=True)
    assert ((repo / "AGENTS.md").read_text(), result.exit_code) == (expected_text, 0)


def test_all_has_no_replacement_after_a_rename_and_a_deletion(tmp_path):
    repo = create_project(tmp_path, PATH_LINE)
    commit_changes(repo, move_path(BILLING, INVOICES))
    commit_changes(repo, delete_file(INVOICES))
    [finding] = get_drift_findings(check_repository(repo, all=True))
    assert finding.replacement is None


def test_all_accepts_a_reverted_rename(tmp_path):
    repo = create_project(tmp_path, PATH_LINE)
    commit_changes(repo, move_path(BILLING, INVOICES))
    commit_changes(repo, move_path(INVOICES, BILLING))
    assert get_drift_findings(check_repository(repo, all=True)) == []


def test_all_accepts_references_that_never_held(tmp_path):
    text = (
        "Copy `src/shop/example.py`.\nSee `dist/shop.whl`.\nRun `make deploy`.\nUse `my_handler`.\n"
    )
    repo = create_project(tmp_path, text)
    commit_changes(repo, move_path(BILLING, INVOICES))
    assert get_drift_findings(check_repository(repo, all=True)) == []


def test_changed_behaviour_is_possible(tmp_path):
    repo = create_project(tmp_path, "`purge_expired` clears all rows of the session store.\n")
    new_body = "self.rows = {k: v for k, v in self.rows.items() if v.is_active}"
    commit_changes(repo, replace_text("self.rows.clear()", new_body, "src/shop/auth/session.py"))
    result = check_repository(repo, "HEAD~1")
    assert [f.places[0].line for f in get_drift_findings(result, "possible")] == [1]
    assert result.exit_code == 0


def test_editing_a_mentioned_file_gives_no_finding(tmp_path):
    repo = create_project(tmp_path, PATH_LINE)
    commit_changes(repo, replace_text("Invoice {", "Receipt {", BILLING))
    assert check_repository(repo, "HEAD~1").findings == ()


def test_fix_applies_several_replacements_to_one_line(tmp_path):
    repo = create_project(
        tmp_path, f"On Python 3.10, run `make typecheck` after editing `{BILLING}`.\n"
    )
    commit_changes(repo, *(CHAINS[kind][1] for kind in ("path", "target", "version")))
    assert check_repository(repo, "HEAD~1", fix=True).exit_code == 0
    expected_text = f"On Python 3.11, run `make types` after editing `{INVOICES}`.\n"
    assert (repo / "AGENTS.md").read_text() == expected_text
    assert check_repository(repo, "HEAD~1", fix=True).diff == ""


@pytest.mark.parametrize("is_committed", [False, True])
def test_history_of_a_repository_without_code_finds_a_deleted_document(tmp_path, is_committed):
    files = {"AGENTS.md": "Read `docs/release.md` first.\n", "docs/release.md": "Tag it.\n"}
    repo = create_repository(tmp_path / "notes", files)
    assert not check_repository(repo, all=True).findings
    delete_file("docs/release.md")(repo)
    if is_committed:
        commit_changes(repo)
    (finding,) = get_drift_findings(check_repository(repo, all=True))
    assert ("not committed yet" in finding.message) != is_committed


def test_history_finds_an_uncommitted_edit_after_the_first_commit(tmp_path):
    repo = create_project(tmp_path / "shop", "Use `compute_total`.\n")
    replace_text("compute_total", "sum_prices", BILLING)(repo)
    (finding,) = get_drift_findings(check_repository(repo, all=True))
    assert finding.replacement.new == "sum_prices"
