"""Each suggested fix runs as printed, and changes only the disputed claim."""

import pytest

from keybook import NotFoundError
from keybook.model.suggested_commands import parse_arguments, split_at_commands
from tests.support import get_value, run_git, write_file

CLAIM = "The `/users/{id}` request timeout is 30 seconds, or it's retried."
OTHER_LINES = ["- Logs go to Loki.", "- Releases happen on Tuesdays."]
NOTES = f"{OTHER_LINES[0]}\n- {CLAIM}\n{OTHER_LINES[1]}"


def get_commands(finding):
    return [parse_arguments(command) for command in split_at_commands(finding.fix)[1::2]]


def create_conflict(kb):
    kb.set("api.notes", NOTES)
    (finding,) = kb.set("api.timeout", CLAIM.replace("30", "60")).findings
    return finding


@pytest.mark.parametrize("index", range(3))
def test_each_conflict_fix_keeps_the_other_claims(shell, kb, index):
    finding = create_conflict(kb)
    commands = get_commands(finding)
    assert commands[0] == ["resolve", finding.id, "--accept"]
    assert shell(*commands[index]).code == 0
    (memory,) = kb.get("api.notes").memories
    assert memory.is_live
    assert memory.value == ("\n".join(OTHER_LINES) if commands[index][0] == "replace" else NOTES)
    assert not kb.check(all=True).findings


def test_keep_refuses_to_archive_other_claims(shell, kb):
    reply = shell("resolve", create_conflict(kb).id, "--keep", "api.timeout")
    assert reply.code == 2
    assert kb.get("api.notes").memories[0].is_live
    command = reply.err[reply.err.index("kb replace") :].strip().removesuffix("`")
    assert shell(*parse_arguments(command)).code == 0
    assert get_value(kb, "api.notes") == "\n".join(OTHER_LINES)


@pytest.mark.parametrize("ending", ["", "\n## History\n- Restart the RabbitMQ consumers."])
def test_the_stale_fix_substitutes_the_new_value(shell, kb, ending):
    runbook = f"{OTHER_LINES[0]}\n- Restart the RabbitMQ consumers.\n{OTHER_LINES[1]}{ending}"
    kb.set_many({"queue.broker": "RabbitMQ", "runbook": runbook})
    (finding,) = kb.set("queue.broker", "Amazon SQS").findings
    assert shell(*get_commands(finding)[0]).code == 0
    assert get_value(kb, "runbook") == runbook.replace("RabbitMQ", "Amazon SQS", 1)


def test_the_drift_fix_removes_one_sentence(shell, kb, repo):
    write_file(repo / "src/auth.py", "SESSIONS = {}\n")
    kb.set("layout", "- Logs go to Loki. Sessions are in `src/auth.py`.\n- Deploy on Tuesdays.")
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-m", "Add sessions")
    (repo / "src/auth.py").unlink()
    (finding,) = kb.check("HEAD").findings
    assert shell(*get_commands(finding)[1]).code == 0
    assert get_value(kb, "layout") == "- Logs go to Loki.\n- Deploy on Tuesdays."


def test_the_about_fix_keeps_the_other_entries(shell, kb):
    (finding,) = kb.set("entry", "The entry point", about=["app.py", "no such/*.py"]).findings
    assert shell(*get_commands(finding)[1]).code == 0
    assert kb.get("entry").memories[0].about == ("app.py",)


def test_several_findings_are_resolved_together_or_not_at_all(shell, kb):
    kb.set_many({"db.engine": "Postgres", "database.engine": "MySQL"})
    create_conflict(kb)
    ids = [finding.id for finding in kb.check(all=True).findings]
    with pytest.raises(NotFoundError):
        kb.resolve([*ids, "00000000"], accept=True)
    assert len(kb.check(all=True).findings) == 2
    result = shell("resolve", *ids, "--accept", "--json").json
    assert (result["id"], result["ids"], result["action"]) == (ids[0], ids, "accepted")
    assert not kb.check(all=True).findings


def change_node_versions(kb, repo, text):
    """Raise both Node versions. A nested manifest keeps the old pin, so that one is `possible`."""
    write_file(repo / "web/.tool-versions", "nodejs 26.15.1\n")
    write_file(repo / ".tool-versions", "nodejs 26.15.1\n")
    write_file(repo / "package.json", '{"engines": {"node": ">=22.18.0"}}')
    kb.set("runtime", text)
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-m", "Pin Node")
    write_file(repo / ".tool-versions", "nodejs 26.16.0\n")
    write_file(repo / "package.json", '{"engines": {"node": ">=24.0.0"}}')


def test_a_possible_version_is_reported_beside_a_likely_one_and_substituted(shell, kb, repo):
    text = "We require Node {}. Development uses Node {}."
    change_node_versions(kb, repo, text.format("22.18.0", "26.15.1"))
    likely, possible = kb.check("HEAD").findings
    assert (likely.confidence, possible.confidence) == ("likely", "possible")
    assert shell(*get_commands(possible)[1]).code == 0
    assert get_value(kb, "runtime") == text.format("22.18.0", "26.16.0")


def test_the_drift_fix_does_not_substitute_an_unrelated_occurrence(kb, repo):
    change_node_versions(kb, repo, "Node 26.15.1 builds the image that is tagged 26.15.1 today.")
    (finding,) = kb.check("HEAD").findings
    assert get_commands(finding)[1] == ["edit", "runtime"]
