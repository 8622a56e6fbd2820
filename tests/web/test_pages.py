import re

import pytest

from keybook import KnowledgeBase
from tests.support import get_value, make_repository, run_git, write_file
from tests.web.serving import serve_dashboard


def extract_keys(response):
    return re.findall(r'<a class="key" href="/memory/([^"?]*)', response.body)


def test_empty_store_shows_instructions(tmp_path):
    KnowledgeBase.init(make_repository(tmp_path / "new"), commit="auto").close()
    with serve_dashboard(tmp_path / "new") as ui:
        ui.wait_for_check()
        assert "kb setup" in ui.request("/").text
        assert "Nothing to review" in ui.request("/review").text
        assert "kb episode start" in ui.request("/activity").text


def test_filters_narrow_lists_and_searches(ui, kb):
    kb.set("fruit.apple", "A sweet crop", tags=["Red"], category="tree", source="cursor")
    kb.set("fruit.berry", "A sweet crop too", tags=["red"], category="bush")
    kb.set("fruit.quince", "A sweet crop once", status="archived")
    kb.set("fruitless", "No sweet crop", tags=["red"])
    for query, keys in {
        "tag=red": ["apple", "berry"],
        "tag=RED&category=bush": ["berry"],
        "source=cursor": ["apple"],
        "status=archived": ["quince"],
    }.items():
        for words in ("", "&q=sweet"):
            response = ui.request(f"/?under=fruit&{query}{words}")
            assert sorted(extract_keys(response)) == [f"fruit.{key}" for key in keys]


def test_page_views_are_not_logged_as_reads(ui, kb):
    kb.set("quiet.note", "Seldom consulted")
    episode = kb.episode_start("Something else")
    for path in ("/", "/?q=seldom", "/memory/quiet.note", "/edit/quiet.note"):
        assert "Seldom" in ui.request(path).text
    assert kb.readers("quiet.note") == () == kb.episode_end(episode.id).read
    kb.as_client("cursor").get("quiet.note")
    assert "cursor, 1 time" in ui.request("/memory/quiet.note").text
    assert "Something else" in ui.request(f"/episode/{episode.id}").text


def test_links_and_backlinks_with_non_ascii_keys(ui, kb):
    kb.set("数据库.引擎", "PostgreSQL")
    kb.set(
        "guide", "See [[数据库.引擎|the engine]], [[Here|数据库.引擎#top]], [[gone]], `[[code]]`"
    )
    body = ui.request("/memory/guide").body
    (url, _), _ = links = re.findall(r'<a href="(/memory/%[^"]*)">(.*?)</a>', body)
    assert [label for _, label in links] == ["the engine", "Here"]
    assert ">[[gone]]</span>" in body and "<code>[[code]]</code>" in body
    assert "Linked from" in (target := ui.request(url)).text and extract_keys(target) == ["guide"]


def test_key_prefix_redirects_to_its_listing(ui, kb):
    kb.set("bare.leaf", "Green")
    assert extract_keys(ui.follow_redirect("/memory/bare")) == ["bare.leaf"]


def test_past_revision_is_read_only(ui, kb):
    kb.set("era.name", "Bronze")
    kb.snapshot("ancient")
    assert "Bronze" in ui.request("/?under=era&at=ancient").text
    kb.set("era.name", "Iron", why="Smelting improved")
    activity = ui.request("/activity")
    assert 'href="/?at=ancient"' in activity.body and "Smelting improved" in activity.text
    assert "Bronze" in ui.request("/?under=era&at=ancient").text
    past_page = ui.request("/memory/era.name?at=ancient").body
    assert "<p>Bronze</p>" in past_page and 'method="post"' not in past_page
    assert "no memories then" in ui.request("/?at=2001-02-03").text


def test_projects_are_isolated(ui, kb):
    kb.in_project("garden").set("soil", "Loam", why="Drains well")
    assert "Loam" not in ui.request("/?q=loam").text
    assert "Drains well" not in ui.request("/activity").text
    assert extract_keys(ui.request("/?project=garden")) == ["project.garden.soil"]
    assert extract_keys(ui.request("/activity?project=garden")) == ["project.garden.soil"]
    ui.request("/new?project=garden", {"key": "sun", "value": "Full"})
    assert get_value(kb, "project.garden.sun") == "Full"


@pytest.mark.parametrize(
    ("path", "status", "expected_text"),
    [
        ("/memory/not a key", 400, "Try not_a_key"),
        ("/memory/absent", 404, "no memory at absent"),
        ("/?at=someday", 400, "not a revision"),
        ("/?project=!", 400, "not a project id"),
        ("/episode/0", 404, "no episode"),
        ("/elsewhere", 404, "no such page"),
        ("/?page=x&tree=-1&q=%00", 200, "Browse"),
        ("/activity?page=99999999&episodes=0", 200, "Activity"),
    ],
)
def test_invalid_url_shows_an_error(ui, path, status, expected_text):
    response = ui.request(path)
    assert response.status == status and expected_text in response.text


def test_rejected_write_preserves_form_input(ui, repo):
    head = run_git(repo, "rev-parse", "HEAD")
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    secret = ui.request("/new", {"key": "ci", "value": f"Use {token}"})
    assert secret.status == 400 and "Nothing was saved" in secret.text
    bad_key = ui.request("/new", {"key": "a b", "value": "Careful words"})
    assert "Try a_b" in bad_key.text and "Careful words" in bad_key.text
    assert run_git(repo, "rev-parse", "HEAD") == head


def test_a_new_memory_does_not_replace_one(ui, kb):
    kb.set("taken", "First")
    assert ui.request("/new", {"key": "taken", "value": "Second"}).status == 409
    assert get_value(kb, "taken") == "First"


def test_manual_edit_and_malformed_file_appear_immediately(ui, kb):
    write_file(kb.root / "hand.md", "\ufeffTyped\r\nby hand\r\n")
    write_file(kb.root / "broken.md", "---\ntags: [\n---\nText")
    assert "uncommitted" in ui.request("/memory/hand").text
    assert extract_keys(ui.request("/?status=malformed")) == ["broken"]
    assert "cannot be read" in ui.request("/memory/broken").text


def test_finding_is_removed_when_its_claim_changes(ui, kb):
    kb.set("dead.end", "See [[nowhere.at_all]]")
    ui.wait_for_check()
    assert extract_keys(ui.request("/review?key=dead.end")) == ["dead.end"]
    kb.set("dead.end", "Unlinked")
    assert extract_keys(ui.request("/review?key=dead.end")) == []


def test_pagination_omits_nothing(ui, kb):
    keys = [f"wide.b{index:03}.leaf" for index in range(130)]
    kb.set_many(dict.fromkeys(keys, "A leaf"), tags=[f"t{index}" for index in range(300)])
    pages = [ui.request(f"/?under=wide&page={index}") for index in range(1, 5)]
    assert [key for page in pages for key in extract_keys(page)] == keys
    assert "b129" in ui.request("/?under=wide&tree=7").text and "b129" not in pages[0].text
    words = [f"word{index}" for index in range(5000)]
    kb.set("long", "Short")
    kb.set("long", " ".join(words))
    parts = [ui.request(f"/memory/long?part={index}") for index in range(1, 5)]
    displayed = (re.search(r"<article.*?<p>(.*?)</p>", part.body)[1] for part in parts)
    assert " ".join(displayed).split() == words
    for index in range(1, 24):
        kb.set("often", f"Take {index}")
    assert re.findall(r"<b>Version (\d+)", ui.request("/memory/often?page=3").body) == list("321")
    assert max(len(response.body) for response in (*pages, *parts)) < 40_000


def test_arbitrary_query_parameters_are_accepted(ui):
    for page in ("/", "/review"):
        assert ui.request(f"{page}?path=a&self=b").status == 200


def test_review_points_to_findings_in_other_projects(ui, kb):
    kb.in_project("garden").set("soil", "See [[compost]].")
    ui.wait_for_check()
    assert "1 in project garden" in ui.request("/review").text
    assert "compost" in ui.request("/review?project=garden").text


def test_an_outdated_page_deletes_nothing(ui, kb):
    version_id = kb.set("door.code", "1234").id
    assert (
        f'name="expect" value="{version_id}"'
        in ui.request("/memory/door.code").body.split("/delete/")[1]
    )
    kb.set("door.code", "9876")
    assert ui.request("/delete/door.code", {"expect": version_id}).status == 409
    assert get_value(kb, "door.code") == "9876"


def test_pin_and_unpin(ui, kb):
    badge = '<span class="badge active">pinned</span>'
    saved = kb.set("standing.rule", "Never use pip")
    page = ui.follow_redirect("/pin/standing.rule", {"pinned": "true", "expect": saved.id})
    assert badge in page.body and "Unpin" in page.text
    assert badge in ui.request("/?under=standing").body
    page = ui.follow_redirect(
        "/pin/standing.rule", {"pinned": "", "expect": kb.inspect("standing.rule").memory.id}
    )
    assert badge not in page.body and not kb.get("standing.rule").memories[0].pinned
