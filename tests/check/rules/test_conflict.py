import pytest

from tests.check.helpers import assert_accuracy, list_likely


def write_pair(kb, first, second):
    """Write two memories and return the `likely` findings, which a full check must confirm."""
    kb.set(*first)
    likely_findings = list_likely(kb.set(*second).findings)
    assert list_likely(kb.check(all=True).findings) == likely_findings, (first, second)
    return likely_findings


@pytest.mark.parametrize(
    "keys",
    [("n1", "n2", "n3", "n4"), ("billing.db", "search.cache", "billing.mail", "billing.store")],
)
def test_only_claims_with_the_same_subject_conflict(kb, keys):
    texts = ("Billing uses Postgres", "Search uses Redis", "Billing sends mail through SES")
    for key, text in zip(keys, texts, strict=False):
        assert list_likely(kb.set(key, text).findings) == []
    findings = kb.set(keys[3], "Billing uses MySQL").findings
    assert [set(finding.keys) for finding in findings] == [{keys[0], keys[3]}]
    assert list_likely(findings) == list_likely(kb.check(all=True).findings) != []
    assert len(kb.list().keys) == 4


CONTRADICTING_PAIRS = [
    (("db.engine", "Postgres"), ("database.engine", "MySQL")),
    (("db.version", "PostgreSQL 15"), ("database.version", "Postgres 16.2")),
    (("auth.session.timeout", "15 min"), ("faq.login", "Sessions time out after 1 hour.")),
    (("http.timeout_ms", "500"), ("notes.http", "The HTTP timeout is 2 seconds.")),
    (
        ("api.cors", "CORS is enabled for the API."),
        ("notes.web", "CORS is disabled for the API."),
    ),
    (("git.push", "Force pushes are allowed."), ("rules.git", "Force pushes are not allowed.")),
    (
        ("release.date", "The shop opens on 3 March 2031."),
        ("plan", "The shop opens on 2031-04-03."),
    ),
    (("backup.time", "Backups run at 02:00."), ("ops.nightly", "Backups run at 4 am.")),
    (("signup.enabled", "true"), ("notes.users", "Signup is disabled.")),
    (("signup.disabled", "true"), ("notes.users", "Signup is enabled.")),
    (("auth.mfa.required", "false"), ("security", "MFA is required.")),
    (("deploy.friday", "Never deploy on Fridays."), ("process", "We deploy on Fridays.")),
    (("items.sku", "CHAR(12) UNIQUE NOT NULL"), ("db.items.sku", "CHAR(80) UNIQUE NOT NULL")),
    (("log.level", "debug"), ("logging.level", "info")),
    (
        ("jobs.queue", "Jobs are queued in NATS JetStream."),
        ("dispatch.broker", "Workers pull all their work from Amazon SQS."),
    ),
    (("tooling.package_manager", "pnpm"), ("setup", "We use yarn as the package manager.")),
    (
        ("limits", "| Plan | Seats |\n|---|---|\n| Free | 3 |\n| Pro | 20 |"),
        ("pricing.free", "The Free plan has 5 seats."),
    ),
    (("日志.保留", "日志保存30天"), ("运维.说明", "日志保存90天")),
    (("база.порт", "Порт базы данных 5432"), ("заметки.сеть", "Порт базы данных 6432")),
]


def test_contradicting_claims_are_a_likely_conflict(create_kb):
    results = []
    for first, second in CONTRADICTING_PAIRS:
        actual = write_pair(create_kb(), first, second)
        results.append(((first, second), actual, [("conflict", {first[0], second[0]})]))
    assert_accuracy(results, minimum=0.8)


COMPATIBLE_PAIRS = [
    (
        ("auth.session.timeout", "900 s"),
        ("faq", "Sessions time out after a quarter of an hour."),
    ),
    (("db.version", "PostgreSQL 16"), ("database.version", "Postgres 16.2")),
    (("env.prod.replicas", "6"), ("env.staging.replicas", "1")),
    (
        ("a", "The v1 API allows 100 requests a minute."),
        ("b", "The v2 API allows 600 requests a minute."),
    ),
    (("orders.db", "Postgres"), ("search.db", "MySQL")),
    (("db.engine", "We use Postgres."), ("why", "We used MySQL until 2022.")),
    (("db.engine", "Postgres (replaces MySQL)"), ("database.engine", "PostgreSQL, not MySQL")),
    (("api.style", "The API is REST."), ("api.idea", "GraphQL for the API was rejected.")),
    (("auth.access_token.ttl", "15 minutes"), ("auth.refresh_token.ttl", "7 days")),
    (
        ("f1", "Worker 1 listens for its jobs on port 7001"),
        ("f2", "Worker 2 listens for its jobs on port 7002"),
    ),
    (("a", "Alice prefers Vim."), ("b", "Bob prefers Emacs.")),
    (("a", "Access logs are kept for 30 days."), ("b", "Audit logs are kept for 7 years.")),
    (("a", "The billing service uses Postgres."), ("b", "The search service uses MongoDB.")),
    (("a", "Die Produktion hat 6 Server."), ("b", "Die Testumgebung hat 2 Server.")),
    (("a", "Passwords have at least 12 letters."), ("b", "Passwords have at most 64 letters.")),
    (("db", "The database is Postgres."), ("plan", "We might move the database to MySQL.")),
    (("a", "Signup is not enabled."), ("signup.enabled", "false")),
    (("a", "Full-time staff get 30 days of leave."), ("b", "Part-time staff get 15 days.")),
    (("a", "Front-end builds take 5 minutes."), ("b", "Back-end builds take 9 minutes.")),
    (("a", "The desk opens at 9 am, Lyon time."), ("b", "Desk opens 09:00 French time.")),
    (("items.sku", "CHAR(12) UNIQUE NOT NULL"), ("db.items.label", "CHAR(80) UNIQUE NOT NULL")),
    (("node.1.port", "7001"), ("node.2.port", "7002")),
]


def test_compatible_claims_are_not_a_likely_conflict(create_kb):
    results = [(pair, write_pair(create_kb(), *pair), []) for pair in COMPATIBLE_PAIRS]
    assert_accuracy(results, minimum=0.9)


SETTING_PAIRS = [
    (("cache.size", "4 GB"), ("uploads.max_size", "10 MB"), False),
    (("queue.prefetch", "20"), ("queue.staging.prefetch", "10"), False),
    (("item_fields.itemname", "CHAR(40)"), ("table.items.code", "CHAR(12)"), False),
    (("workers.min", "3"), ("http.min_version", "HTTP 1.1"), False),
    (("kiosk.toolkit", "Slint"), ("owners.kiosk", "Ann"), False),
    (("server.language", "Scala"), ("setup.server", "Set JAVA_HOME first."), False),
    (("ftp.guest", "Guest FTP is disabled."), ("notes.guest", "Guest FTP is enabled."), True),
    (("k8s.version", "1.31"), ("notes.k8s", "We run Kubernetes 1.28."), True),
]


def test_new_setting_conflicts_only_with_the_same_setting(create_kb):
    results = [
        ((first, second), bool(write_pair(create_kb(), first, second)), is_conflict)
        for first, second, is_conflict in SETTING_PAIRS
    ]
    assert_accuracy(results, minimum=0.7)


def test_finding_shows_both_claims_and_the_disputed_words(kb):
    kb.set("runbook", "Check the disk.\nSessions time out after 15 minutes.", why="drill")
    (finding,) = kb.set("auth.session.timeout", "1 hour").findings
    assert [(p.path, p.line, p.words) for p in finding.places] == [
        ("kb/auth/session/timeout.md", 1, ("1 hour",)),
        ("kb/runbook.md", 5, ("15 minutes",)),
    ]
    assert f"kb resolve {finding.id}" in finding.fix


def test_message_names_the_negating_memory(kb):
    kb.set("security", "MFA is not required.")
    (finding,) = kb.set("auth.mfa.required", "true").findings
    assert finding.message == "security rules out what auth.mfa.required states"


@pytest.mark.parametrize(
    ("kept", "text"),
    [("tone", "Friendly and brief"), ("tone.conflict-0a1b2c3d", "Write as a colleague would")],
)
def test_sync_conflict_copy_is_a_conflict(kb, kept, text):
    kb.set("tone", "Friendly and brief")
    (found,) = kb.set("tone.conflict-0a1b2c3d", "Write as a colleague would").findings
    assert (found.rule, found.confidence) == ("conflict", "likely")
    kb.resolve(found.id, keep=kept)
    assert [(m.key, m.value) for m in kb.get(full=True).memories] == [("tone", text)]
    assert kb.check(all=True).passed


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The build cache lasts 14 days", "To skip the build cache pass --no-cache"),
        ("Apps are symlinked into the bin folder", "On Windows apps are copied, not symlinked"),
    ],
)
def test_option_name_or_exception_is_not_a_negation(kb, first, second):
    kb.set("one.rule", first)
    assert not list_likely(kb.set("other.advice", second).findings)


def test_key_category_marks_an_ordinary_word_as_a_name(kb):
    kb.set("style.formatter", "We format code with black")
    kb.set("lint.formatter", "We format code with ruff")
    assert [found.rule for found in kb.check(all=True).findings] == ["conflict"]


def test_name_mismatch_takes_precedence_over_version_mismatch(kb):
    kb.set("db.engine", "PostgreSQL 16")
    (finding,) = kb.set("database.engine", "MySQL 8").findings
    assert [place.words for place in finding.places] == [("MySQL",), ("PostgreSQL",)]
