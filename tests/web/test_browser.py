"""The dashboard in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import get_value, run_git

CHROMIUM_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'><b id=injected>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    executables = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (path := next(executables, None)):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS.split())


@pytest.fixture
def page(browser, ui):
    """Yield a page; fail on a script error, dialog, CSP violation or external request."""
    errors = []
    with browser.new_context(base_url=ui.origin) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on(
            "console",
            lambda message: "Security Policy" in message.text and errors.append(message.text),
        )
        page.on(
            "request",
            lambda request: request.url.startswith(ui.origin) or errors.append(request.url),
        )
        page.goto(ui.url)
        yield page
    assert not errors


def get_last_commit_message(repo):
    return run_git(repo, "log", "-1", "--format=%s: %b")


def submit_action(page, label, why):
    page.locator("summary", has_text=label).first.click()
    page.locator(".menu[open]").get_by_label("Reason").fill(why)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_be_visible()


def test_browse_the_tree(page, kb, ui):
    kb.set_many({"zoo.cats.lion": "Roars", "zoo.birds.owl": "Hoots"})
    assert page.url == f"{ui.origin}/"
    page.reload()
    for segment in ("zoo", "birds"):
        page.get_by_role("navigation", name="Keys").get_by_text(segment).click()
    expect(page.locator(".rows li")).to_have_count(1)
    page.get_by_role("link", name="owl").click()
    expect(page.locator("article")).to_have_text("Hoots")


def test_search_as_you_type_by_keyboard_alone(page, kb):
    kb.set("queue.broker", "RabbitMQ carries the jobs")
    page.keyboard.press("/")
    page.keyboard.type("rabbitmq")
    expect(page.locator(".score").first).to_contain_text("words")
    expect(page.locator(".rows mark")).to_have_text("RabbitMQ")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_contain_text("carries the jobs")


def test_edit_and_restore(page, kb, repo):
    kb.set("cache.life", "Entries live for 5 minutes", tags=["speed"])
    page.goto("/memory/cache.life")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Value").fill("Entries live for 9 minutes")
    page.get_by_label("Reason").fill("Fewer misses")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("del")).to_have_text("5")
    expect(page.locator("ins")).to_have_text("9")
    assert get_last_commit_message(repo) == "kb: update cache.life: Fewer misses"
    assert kb.get("cache.life").memories[0].tags == ("speed",)
    submit_action(page, "Restore", "Too stale")
    expect(page.locator("article")).to_have_text("Entries live for 5 minutes")
    assert get_last_commit_message(repo).startswith("kb: restore cache.life@")
    assert get_last_commit_message(repo).endswith("Too stale")


def test_saving_untouched_text_is_no_change(page, kb, repo):
    kb.set("poem", "  One &amp; </textarea>\n\n\ttwo \u202e\x1b  \nthree", tags=["a", "b"])
    head = run_git(repo, "rev-parse", "HEAD")
    page.goto("/edit/poem")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("Nothing changed")
    assert run_git(repo, "rev-parse", "HEAD") == head


def test_outdated_edit_is_rejected_and_input_is_preserved(page, kb):
    kb.set("race.winner", "Hare")
    page.goto("/edit/race.winner")
    page.get_by_label("Value").fill("Tortoise,\nby a nose")
    kb.set("race.winner", "Fox")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Fox")
    expect(page.get_by_label("Value")).to_have_value("Tortoise,\nby a nose")
    assert get_value(kb, "race.winner") == "Fox"
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved version 3")


def test_pause_archive_delete_and_restore(page, kb, repo):
    kb.set("лампа.цвет", "Amber")
    for label, status in (("Pause", "paused"), ("Archive", "archived"), ("Activate", "active")):
        page.goto("/memory/лампа.цвет")
        submit_action(page, label, f"Now {status}")
        assert kb.get("лампа.цвет").memories[0].status == status
        verb = "update" if status == "active" else label.lower()
        assert get_last_commit_message(repo) == f"kb: {verb} лампа.цвет: Now {status}"
    page.reload()
    submit_action(page, "Delete", "Unused")
    assert get_last_commit_message(repo) == "kb: delete лампа.цвет: Unused"
    page.reload()
    submit_action(page, "Restore", "Used after all")
    assert get_value(kb, "лампа.цвет") == "Amber"


def test_resolve_a_finding(page, kb, repo):
    kb.set("api.rate_limit", "The public API allows 100 requests per minute.")
    kb.set("gateway.rate_limit", "The public API allows 600 requests per minute.")
    page.goto("/review?rule=conflict&key=api.rate_limit")
    finding = page.locator(".finding")
    expect(finding.locator("mark")).to_contain_text(["600", "100"])
    left, right = (side.bounding_box() for side in finding.locator(".claims > div").all())
    assert left["y"] == right["y"]
    finding.get_by_label("Reason").fill("Raised in March")
    page.keyboard.press("Enter")  # must not choose a side
    finding.get_by_role("button", name="Keep gateway.rate_limit").click()
    expect(page.locator(".note")).to_contain_text("archived api.rate_limit")
    expect(finding).to_have_count(0)
    assert get_last_commit_message(repo).startswith("kb: resolve conflict")
    assert get_last_commit_message(repo).endswith("Raised in March")


def test_markup_is_escaped_and_pages_fit_a_narrow_viewport(page, kb, ui):
    text = (
        f"{MARKUP} [[missing]]\n\n[a](javascript:alert(3)) [b](JaVaScRiPt&#58;alert(4))"
        f" <javascript:alert(5)> ![c](http://127.0.0.1:1/c.png) [[inert.note|{MARKUP}]]\n\n"
        f"| x |\n|--:|\n| {'wide' * 60} |\n\n```{MARKUP}\n{'code ' * 60}\n```"
    )
    kb.set("inert.note", "<i>Plain</i>")
    kb.set("inert.note", text, why=MARKUP, tags=[MARKUP], category=MARKUP, source=MARKUP)
    episode = kb.as_client(MARKUP).episode_start(MARKUP)
    kb.as_client(MARKUP).get("inert.note")
    ui.wait_for_check()
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (
        "/?under=inert",
        f"/?tag={MARKUP}&q=alert",
        "/memory/inert.note",
        f"/memory/{MARKUP}",
        "/review?key=inert.note",
        "/activity",
        f"/episode/{episode.id}",
        "/edit/inert.note",
    ):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("<img src=x")
        assert not page.locator("main :is(img, script, #injected, [style], [onerror])").count()
        assert not page.locator("a[href^='javascript' i]").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
