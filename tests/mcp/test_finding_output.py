"""The CLI and MCP bound the listed findings, never the verdict, and quote both claims."""

import re

import pytest

from tests.mcp.clients import connect_stdio
from tests.support import run_git, write_file

pytestmark = pytest.mark.anyio

OLD_BROKER = "The message broker is RabbitMQ."
NEW_BROKER = "The message broker is SQS.\n\nThe API listens on port 9090."
FINDING_COUNT = 600
TITLE = re.compile(r"^(likely|possible) \w+ [0-9a-f]{8}: (.+)$", re.M)


@pytest.fixture
def broker_memories(kb, repo):
    """Memories that name RabbitMQ, and one with a `likely` conflict whose key sorts last."""
    for index in range(FINDING_COUNT - 1):
        write_file(repo / f"kb/services/s{index}.md", f"Service {index} publishes to RabbitMQ.\n")
    write_file(repo / "kb/web/port.md", "The API listens on port 8080.")
    write_file(repo / "kb/queue/broker.md", OLD_BROKER)
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-qm", "Add the services")


def assert_bounded(text, total, limit):
    confidences = [confidence for confidence, _ in TITLE.findall(text)]
    assert confidences[0] == "likely" and confidences == sorted(confidences)
    assert len(confidences) <= limit
    assert f"{total - len(confidences)} more findings: " in text


def test_cli_bounds_the_text_only(broker_memories, shell):
    reply = shell("set", "queue.broker", NEW_BROKER).out
    findings = shell("check", "--all", "--json").json["findings"]
    assert len(findings) == FINDING_COUNT
    assert_bounded(reply, FINDING_COUNT, 5)
    assert "kb check --all" in reply
    result = shell("check", "--all")
    assert_bounded(result.out, FINDING_COUNT, 20)
    assert result.code == 1 and "--json lists them all" in result.out
    likely_count = sum(finding["confidence"] == "likely" for finding in findings)
    assert f"{likely_count} likely, {FINDING_COUNT - likely_count} possible." in result.out


def test_json_of_a_write_has_every_finding(broker_memories, shell):
    assert len(shell("set", "queue.broker", NEW_BROKER, "--json").json["findings"]) == FINDING_COUNT


async def test_mcp_bounds_replies_and_starts_with_the_verdict(broker_memories, repo):
    async with connect_stdio(repo) as call:
        reply = await call("set", keypath="queue.broker", value=NEW_BROKER)
        page = await call("check", all=True)
        next_page = await call("check", all=True, offset=int(re.findall(r"offset=(\d+)", page)[0]))
    assert_bounded(reply, FINDING_COUNT, 5)
    assert "kb_check" in reply
    counts = re.match(r"Findings: (\d+) likely, (\d+) possible\.", page).groups()
    assert sum(map(int, counts)) == FINDING_COUNT
    assert TITLE.search(page)[1] == "likely"
    assert 0 < len(TITLE.findall(page)) < 40 and TITLE.search(next_page)


@pytest.mark.parametrize("interface", ["cli", "mcp"])
@pytest.mark.parametrize("rule", ["conflict", "stale"])
async def test_write_reply_has_both_claims_and_the_difference(kb, shell, repo, interface, rule):
    old_claim, new_claim = "The API listens on port 8080.", "The API listens on port 9090."
    kb.set("api.notes", f"Logs are JSON.\n\nReleases are weekly.\n\n{old_claim}")
    if rule == "stale":
        kb.set("server.port", old_claim)
    if interface == "cli":
        reply = shell("set", "server.port", new_claim).out
    else:
        async with connect_stdio(repo) as call:
            reply = await call("set", keypath="server.port", value=new_claim)
    assert "8080" in TITLE.search(reply)[2]
    assert f"  api.notes: {old_claim}\n" in reply
    assert f"  server.port: {new_claim}\n" in reply
