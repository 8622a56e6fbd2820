import pytest

from tests.check.helpers import assert_accuracy, list_likely


def change_value(kb, key, old, new, other):
    """Change `key` while `guide` holds `other`, and return the `likely` findings.

    A full check must confirm them.
    """
    kb.set_many({key: old, "guide": other})
    likely_findings = list_likely(kb.set(key, new).findings)
    assert list_likely(kb.check(all=True).findings) == likely_findings, (old, new, other)
    return likely_findings


VALUE_CHANGES = [
    ("RabbitMQ", "Kafka (replaces RabbitMQ)", "Open the RabbitMQ console.", True),
    ("10.4.0.0/16", "10.9.0.0/16", "The firewall admits 10.4.0.0/16.", True),
    ("config/app.yaml", "settings/app.toml", "Edit config/app.yaml and restart.", True),
    ("`make deploy`", "`just ship`", "Then:\n```\nmake deploy\n```", True),
    (
        "The trial lasts 14 days",
        "The trial lasts 7 days",
        "Ads promise a trial of two weeks.",
        True,
    ),
    ("Paper is from Larch Mill Supply", "Paper is from Rowan", "Ring Larch to order.", True),
    ("RabbitMQ", "Kafka", "We moved from RabbitMQ to Kafka.", False),
    ("RabbitMQ", "Kafka", "Do not use RabbitMQ.", False),
    ("The trial lasts 14 days", "The trial lasts 7 days", "Logs stay for 14 days.", False),
    ("Apollo Client with SSR", "Apollo Client", "Pages render with SSR.", False),
    ("NATS", "Kafka", "Restart NATS.", True),
    ("NATS", "Kafka", "Managed NATS.", False),
    ("Mailgun", "Postmark", "We left Mailgun over its bounces.", False),
    ("Ruby", "Elixir", "Release scripts are written in Ruby.", False),
]


def test_mention_of_a_removed_value_is_stale(create_kb):
    results = []
    for old, new, other, is_stale in VALUE_CHANGES:
        actual = change_value(create_kb(), "plan.fact", old, new, other)
        results.append(((old, new, other), actual, [("stale", {"plan.fact", "guide"})] * is_stale))
    code_block_example = ("cache", "Redis", "Memcached", "# Startup\n```\nRedis\n```")
    results.append((code_block_example, change_value(create_kb(), *code_block_example), []))
    assert_accuracy(results, minimum=0.7)


def test_owner_change_affects_only_the_reassigned_role(kb):
    kb.set_many({"owners.invoices": "Ann", "owners.kiosk": "Ann owns the kiosk."})
    kb.set("help", "Ask Ann about invoices.")
    found = kb.set("owners.invoices", "Bob").findings
    assert list_likely(found) == [("stale", {"owners.invoices", "help"})]


@pytest.mark.parametrize(
    ("key", "old", "new", "other"),
    [
        ("index.shards", "6", "9", "Rebalance all 6 shards at night."),
        ("support.channel", "#help-desk", "#triage", "Ask in #help-desk."),
        ("tools.installer", "Poetry", "uv", "First run `poetry install` in the top folder."),
    ],
)
def test_quotation_of_a_changed_setting_is_stale(kb, key, old, new, other):
    assert change_value(kb, key, old, new, other) == [("stale", {key, "guide"})]


def test_move_adds_no_finding_and_preserves_history(kb):
    kb.set_many({"paths.bin": "Apps are linked into ~/.local/bin", "paths.queue": "RabbitMQ"})
    kb.set("runbooks.late", "Check the depth of the orders queue in RabbitMQ.")
    kb.snapshot("before")
    assert not kb.move("paths", "dirs").findings
    assert not kb.check("before").findings
    kb.set("dirs.queue", "Amazon SQS")
    kb.move("dirs", "places")
    (found,) = kb.check("before").findings
    assert (found.confidence, found.keys) == ("likely", ("runbooks.late", "places.queue"))


def test_intermediate_value_on_a_branch_is_checked(kb):
    kb.snapshot("before")
    kb.set("queue.broker", "RabbitMQ")
    kb.set("runbooks.late", "Check the depth of the orders queue in RabbitMQ.")
    (written,) = kb.set("queue.broker", "Amazon SQS").findings
    assert [found.id for found in kb.check("before").findings] == [written.id]


@pytest.mark.parametrize(
    ("old", "new", "other", "is_stale"),
    [
        ("`npm run test-coverage`", "`npm run coverage`", "```\nnpm run test # All\n```", False),
        ("`npm run test-coverage`", "`npm run coverage`", "Run `npm run test` often.", False),
        ("`src/core/security/`", "`src/core/secrets/`", "Run the security audit in core.", False),
        ("`--skip-cache`", "`--fresh`", "The cache is rebuilt for a release.", False),
        ("`sync_billing_jobs`", "`sync_jobs`", "Billing jobs run nightly.", False),
        ("`npm run test-coverage`", "`npm run coverage`", "CI has `npm run test-coverage`.", True),
        ("`src/core/security/`", "`src/core/secrets/`", "Run `core/security/` in CI.", True),
        ("`just ship --fast`", "`just publish --fast`", "Run `just ship` on Fridays.", True),
        ("`yarn build`", "`pnpm build`", "Install Yarn before a release.", True),
    ],
)
def test_words_inside_a_replaced_literal_are_not_removed_terms(kb, old, new, other, is_stale):
    kb.set_many({"release.step": f"Run {old} before a release.", "guide": other})
    written = kb.set("release.step", f"Run {new} before a release.")
    for result in written, kb.check(all=True):
        assert [finding.rule for finding in result.findings] == ["stale"] * is_stale
