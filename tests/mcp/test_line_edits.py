import pytest

from tests.mcp.clients import connect_stdio
from tests.support import get_value

pytestmark = pytest.mark.anyio


async def test_line_edits_and_an_empty_expect(kb, repo):
    async with connect_stdio(repo) as call:
        await call("set", keypath="steps", value="- Build", expect="")
        assert "exists already" in await call(
            "set", keypath="steps", value="x", expect="", fails=True
        )
        await call("set", keypath="steps", value="- Ship", append=True)
        assert "kb_get" in await call("replace", keypath="steps", old="Tag", new="", fails=True)
        assert "1 line removed" in await call("replace", keypath="steps", old="Build", new="")
        assert (get_value(kb, "steps"), kb.get("steps").memories[0].source) == ("- Ship", "editor")
