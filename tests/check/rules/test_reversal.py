from tests.check.helpers import list_rule_names


def test_reversal_shows_the_original_reason(kb):
    kb.set("auth.method", "JWT")
    assert kb.set("auth.method", "Sessions", why="JWTs could not be revoked").findings == ()
    (finding,) = kb.set("auth.method", "JWT").findings
    assert finding.rule == "reversal"
    assert "could not be revoked" in finding.message
    assert list_rule_names(kb.check(base="HEAD~1").findings) == ["reversal"]


def test_restore_is_a_reversal_only_if_the_deletion_had_a_reason(kb):
    kb.set_many({"docs.host": "Netlify", "docs.theme": "Furo"})
    kb.delete("docs.host")
    kb.delete("docs.theme", why="Unmaintained")
    assert not kb.restore("docs.host").findings
    assert not kb.check(base="HEAD~1").findings
    assert not kb.restore("docs.theme").findings
    (found,) = kb.check(base="HEAD~1").findings
    assert "Unmaintained" in found.message and found.fix.endswith(", or kb delete docs.theme")


def test_restore_reports_other_findings_but_not_its_own_reversal(kb):
    kb.set("queue.broker", "RabbitMQ")
    kb.set("queue.broker", "Kafka", why="Replay")
    kb.set("runbook", "Open the Kafka console.")
    assert list_rule_names(kb.restore("queue.broker@1").findings) == ["stale"]
