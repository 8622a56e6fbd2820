"""The Browse, Review and Activity pages in headless Chromium."""

# ruff: noqa: F811

import re
import time

import pytest
from playwright.sync_api import expect

from keybook import KnowledgeBase
from keybook.search.embeddings.model_files import DEFAULT_MODEL
from tests.support import get_value, make_repository, run_git, write_file
from tests.web.serving import serve_dashboard
from tests.web.test_browser import browser, page  # noqa: F401

MODEL_LOAD_TIMEOUT_SECONDS = 120


def get_row_keys(page):
    return page.locator(".rows a.key")


def get_status(kb, key):
    return kb.inspect(key).memory.status


def open_findings(page, ui, key):
    ui.wait_for_check()
    page.goto(f"/review?key={key}&rule=conflict")


def test_find_and_restore_a_deleted_memory(page, kb):
    kb.set("trash.invoice", "Invoices are numbered by year", tags=["billing"])
    kb.set_many({"trash.other": "Unrelated", "trash.moved": "Only moved"})
    kb.delete("trash.invoice")
    kb.delete("trash.other")
    kb.move("trash.moved", "trash.target")
    page.goto("/?under=trash")
    page.get_by_role("navigation", name="Status").get_by_text("deleted").click()
    expect(get_row_keys(page)).to_have_text(["trash.invoice", "trash.other"])
    page.get_by_role("searchbox").fill("numbered")
    expect(get_row_keys(page)).to_have_text(["trash.invoice"])
    get_row_keys(page).click()
    page.locator("summary", has_text="Restore").click()
    page.get_by_role("button", name="Restore").click()
    expect(page.locator("article")).to_have_text("Invoices are numbered by year")


def test_tag_filter_matches_list(page, kb):
    kb.set_many({"tagged.inline": "Page the lead #Ops/oncall", "tagged.none": "No tag"})
    kb.set("tagged.field", "Rotate weekly", tags=["ops"])
    page.goto("/?tag=%23OPS")
    expect(get_row_keys(page)).to_have_text(["tagged.field", "tagged.inline"])
    assert kb.list(tags=["#OPS"]).keys == ("tagged.field", "tagged.inline")


def test_note_with_only_front_matter_is_shown(page, repo):
    write_file(repo / "kb/people/ada.md", "---\ntitle: Ada\nrole: maintainer\n---\n")
    page.goto("/?under=people")
    expect(page.locator(".rows p")).to_contain_text("maintainer")
    get_row_keys(page).click()
    expect(page.locator("article")).to_contain_text("maintainer")


def test_search_result_shows_the_matching_field(page, repo):
    write_file(repo / "kb/staff/lead.md", "---\nlocation: Reykjavik\n---\nOwns the roadmap.\n")
    page.get_by_role("searchbox").fill("reykj")
    expect(page.locator(".rows p")).to_have_text(["location: Reykjavik Owns the roadmap."])
    expect(page.locator(".rows mark")).to_have_text(["Reykjavik"])


def test_inline_tag_links_from_the_memory_page(page, kb):
    kb.set("inline.note", "Ask the lead #escalation")
    page.goto("/memory/inline.note")
    page.get_by_role("link", name="escalation").click()
    expect(get_row_keys(page)).to_have_text(["inline.note"])


@pytest.mark.parametrize(
    ("name", "button", "status"),
    [
        ("upload", "Leave upload.a and upload.b unchanged", "active"),
        ("export", "Keep export.a, archive export.b", "archived"),
    ],
)
def test_undo_a_resolution(page, kb, ui, name, button, status):
    kb.set(f"{name}.a", f"The {name} timeout is 30 seconds.")
    kb.set(f"{name}.b", f"The {name} timeout is 60 seconds.")
    open_findings(page, ui, f"{name}.a")
    page.get_by_label("Reason").fill("Two services")
    page.get_by_role("button", name=button).click()
    expect(page.locator(".note.good")).to_be_visible()
    assert get_status(kb, f"{name}.b") == status
    page.get_by_role("link", name="Resolutions").click()
    expect(page.locator(".finding")).to_contain_text("Two services")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".note.good")).to_contain_text("Undid")
    assert get_status(kb, f"{name}.b") == "active"
    open_findings(page, ui, f"{name}.a")
    expect(page.locator(".finding")).to_have_count(1)


@pytest.mark.parametrize(
    ("name", "button"),
    [("mail", "Leave"), ("queue", "Keep queue.a"), ("proxy", "Remove this claim from proxy.a")],
)
def test_button_is_refused_after_a_concurrent_write(page, kb, ui, name, button):
    value = f"- The {name} pool size is 5.\n- Ask the {name} team."
    kb.set(f"{name}.a", value)
    kb.set(f"{name}.b", f"The {name} pool size is 9.")
    open_findings(page, ui, f"{name}.a")
    kb.set(f"{name}.b", tags=["verified"])
    page.get_by_role("button", name=button).click()
    expect(page.get_by_role("alert")).to_contain_text(f"{name}.b has changed")
    assert (get_value(kb, f"{name}.a"), get_status(kb, f"{name}.b")) == (value, "active")
    assert not kb.list_resolutions().resolutions


def test_activity_shows_sources_and_changed_fields(page, kb):
    kb.set("audit.log", "Kept for a year", source="claude")
    kb.set("audit.log", "Kept for two years", source="cursor")
    kb.set("audit.log", tags=["legal"], category="policy")
    page.goto("/activity")
    writes = page.locator(".write", has_text="audit.log")
    expect(writes).to_contain_text(
        ["category", "updated (value) through cursor", "created through claude"]
    )
    expect(writes.first).to_contain_text("tags")
    page.goto("/memory/audit.log")
    expect(page.locator(".timeline > li").first).to_contain_text("tags")


def test_links_of_a_snapshot_stay_in_the_past(page, kb, repo):
    kb.set("plan.old", "Ship in May", tags=["roadmap"], category="plans")
    kb.snapshot("launch")
    kb.set("plan.old", "Ship in June")
    kb.set("plan.new", "Hire in July", tags=["roadmap"], category="plans")
    run_git(repo, "branch", "launch")
    for name in ("roadmap", "plans"):
        page.goto("/memory/plan.old?at=launch")
        expect(page.locator("article")).to_have_text("Ship in May")
        page.get_by_role("link", name=name).click()
        expect(page.locator(".rows p")).to_have_text(["Ship in May"])
    page.get_by_role("link", name="Back to the present").click()
    expect(page.locator(".rows li")).to_have_count(2)


def test_date_input(page):
    page.goto("/activity")
    page.get_by_label("A snapshot, date or revision").fill("15 Dec 1999")
    page.keyboard.press("Enter")
    expect(page.locator("#results")).to_contain_text("There were no memories then")
    page.goto("/?at=nonsense")
    page.get_by_role("link", name="Browse the store").click()
    expect(page.locator("#results")).to_be_visible()


@pytest.mark.parametrize("url", ["/memory/project.api.missing", "/?project=api&at=nonsense"])
def test_error_page_stays_in_the_project(page, kb, url):
    kb.in_project("api").set("port", "8080")
    page.goto(url)
    page.get_by_role("link", name="Browse the store").click()
    expect(get_row_keys(page)).to_have_text(["port"])


def test_older_response_is_discarded(page, kb):
    kb.set_many({"race.first": "Aardvark", "race.second": "Zeppelin"})
    pending_routes = []
    page.route(re.compile("q=aardvark"), lambda route: pending_routes.append(route))
    with page.expect_request(re.compile("q=aardvark")):
        page.get_by_role("searchbox").fill("aardvark")
    with page.expect_event("requestfailed"):
        page.get_by_role("searchbox").fill("zeppelin")
    expect(get_row_keys(page)).to_have_text(["race.second"])
    expect(page.get_by_role("alert")).to_have_count(0)


def test_refused_search_shows_an_error(page):
    cookies = page.context.cookies()
    page.context.clear_cookies()
    page.get_by_role("searchbox").fill("zeppelin")
    expect(page.get_by_role("alert")).to_contain_text("403")
    page.context.add_cookies(cookies)
    page.get_by_role("searchbox").fill("zeppeli")
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("has_embedder", [False, True])
def test_search_while_typing_until_the_server_stops(browser, tmp_path, monkeypatch, has_embedder):
    if has_embedder:
        monkeypatch.setenv("KB_EMBEDDER", DEFAULT_MODEL)
    repo = make_repository(tmp_path / "notes")
    with KnowledgeBase.init(repo, embedder=has_embedder and DEFAULT_MODEL) as kb:
        kb.set("db.layout", "The schema has twelve tables.")
        kb.set("mail.welcome", "Rendered from a Jinja template.")
        kb.set("db.notes", "The db layout, and why the db layout changed: see the layout of db.")
        kb.set("db.legacy", "Oracle until spring.", status="archived")
        if has_embedder:
            assert kb.search("tables").mode == "hybrid"
    with browser.new_context() as context:
        page = context.new_page()
        with serve_dashboard(repo) as ui:
            page.goto(ui.url)
            if has_embedder:
                # No memory has these words. Search is lexical until the model has loaded.
                deadline = time.monotonic() + MODEL_LOAD_TIMEOUT_SECONDS
                while "lexical" in ui.request("/?q=greeting+email").text:
                    assert time.monotonic() < deadline
                    time.sleep(0.2)
                page.get_by_role("searchbox").fill("greeting email")
                expect(page.locator(".rows li").first).to_contain_text(
                    re.compile(r"mail\.welcome.*meaning 0\.\d+", re.DOTALL)
                )
            for query, expected_key in [
                ("sch", "db.layout"),
                ("templ", "mail.welcome"),
                ("db.legacy", "db.legacy"),
                ("db.layout", "db.layout"),
            ]:
                page.get_by_role("searchbox").fill(query)
                expect(page).to_have_url(re.compile(f"q={query}$"))
                assert get_row_keys(page).first.text_content() == expected_key
                expect(page.locator("#results")).not_to_contain_text("lexical")
            assert ("meaning" in page.locator("#results").text_content()) == has_embedder
        page.get_by_role("searchbox").fill("jinja")
        expect(page.get_by_role("alert")).to_contain_text("not reachable")
        expect(get_row_keys(page)).to_have_count(0)
