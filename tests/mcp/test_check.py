import pytest

from tests.drift_support import add_code, commit_rename_on_branch
from tests.mcp.clients import connect_stdio

pytestmark = pytest.mark.anyio


async def test_check_without_a_store(repo):
    add_code(repo)
    commit_rename_on_branch(repo)
    async with connect_stdio(repo) as call:
        reply = await call("check", base="main")
    assert "AGENTS.md:3" in reply
    assert "`kb check --base main --fix` in a shell" in reply
    assert "kb_resolve" not in reply
    assert not (repo / "kb").exists()
