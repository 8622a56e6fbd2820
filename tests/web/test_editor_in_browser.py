"""The editor in Chromium, with the back-forward cache on and off."""

import shutil
from uuid import uuid4

import pytest
from playwright.sync_api import expect, sync_playwright

from keybook import KnowledgeBase
from tests.support import get_value, make_repository, write_file
from tests.web.serving import serve_dashboard
from tests.web.test_browser import CHROMIUM_FLAGS

# The dashboard sends `Cache-Control: no-store`; Chromium caches such pages only with this feature.
CACHE_NO_STORE_PAGES = (
    "--enable-features=CacheControlNoStoreEnterBackForwardCache:level/restore-unless-cookie-change"
)
RECORD_PAGESHOW = "addEventListener('pageshow', (event) => window.wasCached = event.persisted)"


@pytest.fixture(scope="module", params=[True, False], ids=["bfcache", "no-bfcache"])
def has_bfcache(request):
    return request.param


@pytest.fixture(scope="module")
def browser(has_bfcache):
    executables = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (path := next(executables, None)):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path,
            args=[*CHROMIUM_FLAGS.split(), *[CACHE_NO_STORE_PAGES] * has_bfcache],
            ignore_default_args=["--disable-back-forward-cache"] if has_bfcache else [],
        )


@pytest.fixture
def page(browser, ui):
    errors = []
    with browser.new_context(base_url=ui.origin) as context:
        context.add_init_script(RECORD_PAGESHOW)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(ui.url)
        yield page
    assert not errors


@pytest.fixture
def key(kb):
    return kb.set(f"note{uuid4().hex[:8]}", "Original").key


def click_save(page):
    page.get_by_role("button", name="Save").click()


def test_back_then_save_is_rejected(page, kb, key, has_bfcache):
    page.goto(f"/edit/{key}")
    page.get_by_label("Value").fill("Draft")
    page.get_by_role("link", name="Activity").click()
    page.wait_for_url("**/activity")
    kb.set(key, "Agent")
    # A cached page fires no load event, and Playwright's locators do not follow it.
    page.evaluate("history.back()")
    page.wait_for_url(f"**/edit/{key}", wait_until="commit")
    page.wait_for_function("() => window.wasCached !== undefined")
    reasons = "JSON.stringify(performance.getEntriesByType('navigation')[0].notRestoredReasons)"
    assert page.evaluate("window.wasCached") is has_bfcache, page.evaluate(reasons)
    page.evaluate("document.querySelector('.editor button').click()")
    page.wait_for_function("() => document.querySelector('.diff')?.textContent === 'AgentDraft'")
    assert page.evaluate("document.querySelector('textarea').value") == "Draft"
    assert get_value(kb, key) == "Agent"


def test_a_reloaded_draft_keeps_its_version(page, kb, key):
    page.goto(f"/edit/{key}")
    page.get_by_label("Value").fill("Draft")
    kb.set(key, "Agent", tags=["added"])
    for _ in range(2):  # the second reload is of the conflict page
        page.reload()
        expect(page.get_by_label("Value")).to_have_value("Draft")
        click_save(page)
        expect(page.get_by_role("alert")).to_contain_text("tags: added")
        assert get_value(kb, key) == "Agent"
    click_save(page)
    expect(page.locator("article")).to_have_text("Draft")
    page.goto(f"/edit/{key}")
    expect(page.get_by_label("Tags")).to_have_value("added")
    expect(page.locator("#draft-restored")).to_be_hidden()


def test_a_draft_of_a_moved_memory_is_saved_at_the_new_key(page, kb, key):
    page.goto(f"/edit/{key}")
    page.get_by_label("Value").fill("Draft")
    kb.move(key, f"moved.{key}")
    page.reload()
    click_save(page)
    expect(page.get_by_role("alert")).to_contain_text(f"moved to moved.{key} since")
    click_save(page)
    expect(page.locator("article")).to_have_text("Draft")
    assert get_value(kb, f"moved.{key}") == "Draft"


def test_a_double_click_saves_once_and_confirms_no_conflict(page, kb, key):
    kb.set(key, tags=["taken"], category="taken")
    page.goto("/new")
    page.get_by_label("Key", exact=True).fill(key)
    page.get_by_label("Value").fill("Draft")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_role("alert")).to_contain_text("exists already")
    page.get_by_label("Key", exact=True).fill(f"free.{key}")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Saved version 1")
    assert (get_value(kb, key), get_value(kb, f"free.{key}")) == ("Original", "Draft")
    fields = kb.inspect(f"free.{key}").memory.fields
    assert (fields.tags, fields.category) == ((), None)


def test_a_malformed_file_is_repaired(page, kb, key):
    write_file(kb.root / f"{key}.md", "---\ntags: [a, b\n---\nBody\n")
    page.goto(f"/edit/{key}")
    expect(page.locator("[name=tags]")).to_be_hidden()
    page.get_by_label("Value").fill("---\ntags: [a, b]\n---\nBody")
    click_save(page)
    expect(page.get_by_role("status")).to_contain_text("Saved the repaired file.")
    assert (get_value(kb, key), kb.inspect(key).memory.fields.tags) == ("Body", ("a", "b"))


def test_restore_from_an_outdated_page_is_rejected(page, kb, key):
    kb.set(key, "Second")
    page.goto(f"/memory/{key}")
    kb.set(key, "Agent")
    page.locator("summary", has_text="Restore").click()
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    assert get_value(kb, key) == "Agent"


def test_a_draft_survives_a_restart(page, tmp_path):
    repo = make_repository(tmp_path / "restarted")
    with KnowledgeBase.init(repo, commit="auto") as kb:
        kb.set("note", "Original")
        with serve_dashboard(repo) as first:
            page.goto(first.url)
            page.goto(f"{first.origin}/edit/note")
        page.get_by_label("Value").fill("Draft")
        page.evaluate("localStorage.clear()")  # as Cancel in another tab does
        click_save(page)
        expect(page.locator("#unreachable")).to_contain_text(f"--port {first.port}")
        kb.set("note", "Agent")
        with serve_dashboard(repo) as second:
            click_save(page)
            expect(page.locator("#forbidden")).to_be_visible()
            new_tab = page.context.new_page()
            new_tab.goto(second.url)
            new_tab.goto(f"{second.origin}/edit/note")
            for tab in (new_tab, page):
                click_save(tab)
                expect(tab.locator(".diff")).to_have_text("AgentDraft")
            click_save(page)
            expect(page.locator("article")).to_have_text("Draft")
