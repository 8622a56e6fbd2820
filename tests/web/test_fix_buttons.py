import html
import re

import pytest

from tests.support import get_value


def test_a_button_removes_only_the_disputed_claim(ui, kb):
    kb.set("api.notes", "- Logs go to Loki.\n- The request timeout is 30 seconds.")
    (finding,) = kb.set("api.timeout", "The request timeout is 60 seconds.").findings
    ui.wait_for_check()
    page = ui.request("/review")
    assert "Keep api.notes, archive api.timeout" in page.text
    assert "Keep api.timeout" not in page.text
    arguments = re.search(
        r'name="replace" value="(.*)">Remove this claim from api.notes', page.body
    )
    assert (
        ui.request(f"/resolve/{finding.id}", {"replace": html.unescape(arguments[1])}).status == 303
    )
    assert get_value(kb, "api.notes") == "- Logs go to Loki."


@pytest.mark.parametrize("value", ["x", "[1, 2, 3]", '["a", "b"]'])
def test_malformed_replace_field_is_rejected(ui, value):
    response = ui.request("/resolve/0", {"replace": value})
    assert response.status == 400 and "Invalid replace field" in response.text


def test_pause_keeps_why_and_source(ui, kb):
    saved = kb.set("cache.backend", "Redis", why="1 MB limit", source="review")
    assert (
        ui.request("/status/cache.backend", {"status": "paused", "expect": saved.id}).status == 303
    )
    (memory,) = kb.get("cache.backend").memories
    assert (memory.status, memory.why, memory.source) == ("paused", "1 MB limit", "review")
