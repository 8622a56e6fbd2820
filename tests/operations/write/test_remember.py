import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from keybook import InvalidInputError, SecretError
from keybook.extract.metadata import DocumentPath
from keybook.extract.splitter import split_document
from tests.support import get_value, run_git, run_kb_process, write_file


def get_stored_values(kb):
    return {memory.key: memory.value for memory in kb.get(full=True).memories}


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("## Auth\nProvider: SuperTokens", {"auth.provider": "SuperTokens"}),
        (
            "## Session\n- **Store**: Redis\n- __TTL:__ 2h",
            {"session.store": "Redis", "session.ttl": "2h"},
        ),
        ("db.pool.size = 20\n`api.style` = REST", {"db.pool.size": "20", "api.style": "REST"}),
        ("## Cache\n| Setting | Value |\n|--|--|\n| Max size | 2 GB |", {"cache.max_size": "2 GB"}),
        ("# Shop overview\n## 2. 🔐 Shop Auth (new)\n- Method: OTP", {"auth.method": "OTP"}),
        ("# v2\n## Datasets\n- Delete: hard", {"v2.datasets.delete": "hard"}),
        ("# Auth\n## OAuth\n- Flow: PKCE", {"auth.oauth.flow": "PKCE"}),
        ("# Schema\n## Indexes\n- one\n- two", {"schema.indexes": "- one\n- two"}),
        ("## Layout\n- `src/a.py`: parser", {"layout": "- `src/a.py`: parser"}),
        ("## Web\n<!-- Port: 1 -->\n- Tag: `<!-- a -->`", {"web.tag": "`<!-- a -->`"}),
        (
            "## Limits\n- Uploads:\n  - Size: 8 MB\n  - Count: 3",
            {"limits.uploads.size": "8 MB", "limits.uploads.count": "3"},
        ),
        (
            "## Table: tags\n- tag_id: UUID\n- updated_at: DATE",
            {"table.tags.tag_id": "UUID", "table.tags.updated_at": "DATE"},
        ),
        ("## 数据库\n- 引擎：TiDB", {"数据库.引擎": "TiDB"}),
        ("## Next.js\nRouter: App", {"next_js.router": "App"}),
        (
            "## Deploy\n1. Build: make\n2. Ship it\n\n```\na: b\n```",
            {"deploy": "1. Build: make\n2. Ship it\n\n```\na: b\n```"},
        ),
        ("\ufeff## Auth\r\n- Provider: Okta\r\n", {"auth.provider": "Okta"}),
    ],
)
def test_headings_and_labels_give_the_keys(kb, text, facts):
    kb.remember(text)
    assert get_stored_values(kb) == facts


@pytest.mark.parametrize(
    "text",
    [
        "## API style\n- **Before:** REST\n- **After:** GraphQL\n- **Reason:** over-fetching",
        "## What changed\n### api.style\nSUPERSEDED: REST\nNOW: GraphQL\nWhy: over-fetching",
        "| Area | Old | New | Reason |\n|-|-|-|-|\n| API style | REST | GraphQL | over-fetching |",
        "## API\n- Previous style: REST\n- Current style: GraphQL\n- Reason: over-fetching",
        "## Changes\n- API style: REST → GraphQL",
        "- API style: GraphQL (was REST)",
    ],
)
def test_change_stores_the_new_value_and_keeps_the_old_as_why(kb, text):
    kb.set("api.style", "REST")
    kb.remember(text)
    assert get_stored_values(kb) == {"api.style": "GraphQL"}
    why = kb.get("api.style").memories[0].why
    assert "REST" in why
    assert ("over-fetching" in why) == ("over-fetching" in text)


def test_same_name_updates_and_a_similar_one_does_not(kb):
    kb.set_many({"db.connections.max": "10", "auth.session.store": "Redis"})
    result = kb.remember("## Database\n- Connection maximum: 20\n\n## Session\n- Store: Memcached")
    assert get_stored_values(kb) == {
        "db.connections.max": "20",
        "auth.session.store": "Redis",
        "session.store": "Memcached",
    }
    assert any("auth.session.store" in finding.keys for finding in result.findings)


@pytest.mark.parametrize(
    "template",
    [
        "## Summary\nFixed the login page for {}.",
        "# Task report\n## Summary\nFixed the login page for {}.",
        "# Logging\n## Context\nWe need logs.\n## Decision\nWe use {}.",
        "# {} guide\n## Deployment\n- {} does it\n- nightly with {}",
        "We fixed the login page for {} today.",
    ],
)
def test_narrative_never_replaces_another_documents(kb, template):
    texts = [template.replace("{}", name) for name in ("Safari", "Firefox", "Opera")]
    for text in texts:
        assert {each.action for each in kb.remember(text).writes} == {"created"}
    assert [kb.remember(text).commit for text in texts] == [None] * 3


def test_file_that_is_remembered_again_revises_its_own_sections(kb, repo):
    for tool in ("make", "just"):
        write_file(
            repo / "GUIDE.md", f"# Guide\n## Build\nRun {tool}.\n\nWait.\n## Context\nOf {tool}."
        )
        assert run_kb_process(repo, "remember", "--file", "GUIDE.md").code == 0
    assert "make" not in " ".join(get_stored_values(kb).values())
    assert str(repo) not in run_git(repo, "log", "-p")


def test_one_commit_and_a_dry_run(kb, repo, shell):
    head, text = run_git(repo, "rev-parse", "HEAD"), "- Port: 80\n- Host: alpha"
    reply = shell("remember", text, "--under", "net", "--dry-run")
    assert "net.port: 80" in reply.out
    assert (get_stored_values(kb), run_git(repo, "status", "--porcelain")) == ({}, "")
    result = kb.remember(text, under="net", context="set-up", source="cursor")
    assert run_git(repo, "rev-list", f"{head}..") == result.commit
    memory = kb.get("net.host").memories[0]
    assert (memory.why, memory.source) == ("set-up", "cursor")


def test_rejected_input_changes_nothing(kb):
    for text in ("", "x" * 5_000_001, "a\0b"):
        with pytest.raises(InvalidInputError):
            kb.remember(text)
    with pytest.raises(SecretError):
        kb.remember("- Port: 80\n- Token: ghp_" + "a1B2c3D4e5F6" * 3)
    assert get_stored_values(kb) == {}


def test_section_too_long_for_one_value_is_kept_in_parts(kb):
    lines = [f"Entry {number} " + "x" * 2000 for number in range(600)]
    kb.remember("## Ledger\n" + "\n".join(lines))
    assert sorted("\n".join(get_stored_values(kb).values()).split("\n")) == sorted(lines)
    assert get_value(kb, "ledger").startswith("Entry 0 ")


LINE_TEMPLATES = [
    *("# {}", "## {}", "### {} {}", "## Summary", "## Decision", "## What changed", "## {}.{}", ""),
    *(
        "- {}: {}",
        "  - {}: {}",
        "- {}:",
        "- **{}** {}",
        "1. {}: {}",
        "{} {}",
        "{}: {}",
        "{}.{} = {}",
    ),
    *(
        "- Before: {}",
        "- After: {}",
        "- Reason: {}",
        "- {}: {} → {}",
        "```",
        "---",
        "> {}",
        "[{}]: {}",
    ),
    *(
        "| {} | {} |\n|-|-|\n| {} | {} |",
        "| {} | {} | {} |",
        "| {} | Old | New |\n|-|-|-|\n| {} | {} | {} |",
    ),
]


def build_document(templates):
    names = (f"w{a}{b}x" for a in "bcdfghjklm" for b in "bcdfghjklm")
    return re.sub("{}", lambda _: next(names), "\n".join(templates))


@settings(derandomize=True, deadline=None, max_examples=600)
@given(st.lists(st.sampled_from(LINE_TEMPLATES), min_size=1, max_size=14).map(build_document))
def test_no_word_of_a_value_is_dropped(text):
    extraction = split_document(text, DocumentPath(), [], lambda key: False)
    kept = extraction.title + " ".join(f"{p.path} {p.value} {p.why}" for p in extraction.fragments)
    body = re.sub(r"(?m)^#.*|^.*\n(?=---|\|-)", "", text)
    assert [word for word in re.findall("w..x", body) if word not in kept] == []


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from(LINE_TEMPLATES), min_size=1, max_size=14)
    .map(build_document)
    .filter(str.strip)
)
def test_same_input_again_changes_nothing(kb, text):
    kb.remember(text)
    assert kb.remember(text).commit is None


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("- TTL: changed from 30s to 5m", {"ttl": "5m"}),
        ("- Payments: was Braintree, now Stripe", {"payments": "Stripe"}),
        ("## Search\n### Before\n- Shards: 2\n### After\n- Shards: 8", {"search.shards": "8"}),
        ("## API style\n### Before\nREST\n### After\nGraphQL", {"api_style": "GraphQL"}),
        ("1. Backups\n----------\nSchedule: nightly", {"backups.schedule": "nightly"}),
        ("## 2.1 Monitoring\nTool: Grafana", {"monitoring.tool": "Grafana"}),
        ("##\xa0Auth\n-\xa0Provider:\xa0Okta", {"auth.provider": "Okta"}),
        ("\x1b[1m## Auth\x1b[0m\nProvider: Okta", {"auth.provider": "Okta"}),
        ("## Updated tooling\n- Run linter: `ruff`", {"tooling.run_linter": "`ruff`"}),
        ("## Web\n- Idle (ms): 250", {"web.idle": "250 ms"}),
        ("## Web\n- **Proxy** — Caddy", {"web.proxy": "Caddy"}),
        ("## Web\n**Host:** a | **Port:** 81", {"web.host": "a", "web.port": "81"}),
        (
            "## Web\n- Proxy: Caddy (migrated from nginx) — less to configure",
            {"web.proxy": "Caddy"},
        ),
        (
            "## Web\n| Name | Value | Notes |\n|-|-|-|\n| Port | 81 | no TLS |\n| Host | a | |",
            {"web.port": "81 (no TLS)", "web.host": "a"},
        ),
        ("LOG_LEVEL=debug", {"log_level": "debug"}),
        ("## Style\n- NEVER: commit lockfiles", {"style": "- NEVER: commit lockfiles"}),
        ("## Languages\n- C++: 20\n- C#: 12", {"languages.cpp": "20", "languages.csharp": "12"}),
    ],
)
def test_alternative_fact_syntaxes(kb, text, facts):
    kb.remember(text)
    assert get_stored_values(kb) == facts


@pytest.mark.parametrize(
    "text",
    [
        "## [1.0.0] - 2023-01-01\n### Added\n- Port: 8080",
        "# Changelog\n## May\n- Port: 8080",
        "## Old setup\n- Port: 8080",
        "## Server (deprecated)\n- Port: 8080",
        "## Before\n- Port: 8080",
    ],
)
def test_historical_text_is_stored_without_extracting_facts(kb, text):
    kb.remember(text)
    assert not any(key.endswith("port") for key in get_stored_values(kb))
    assert "Port: 8080" in " ".join(get_stored_values(kb).values())


@pytest.mark.parametrize(
    "texts",
    [
        ("## Deploy\nNever on Fridays.", "## Deploy\nRoll back with helm."),
        ("## Deploy\n- Never on Fridays\n- Ask first", "Deploy: helm"),
        ("# Team guide\n## Deploy\nNever on Fridays.", "# Team guide\n## Deploy\nAsk for helm."),
    ],
)
def test_prose_is_not_replaced_by_another_text_on_its_subject(kb, texts):
    for text in texts:
        kb.remember(text)
    assert all(word in " ".join(get_stored_values(kb).values()) for word in ("Fridays", "helm"))
    assert [kb.remember(text).commit for text in texts] == [None, None]


def test_section_with_a_colliding_key_is_updated_by_its_file(kb):
    kb.remember("# Ours\n## Deploy\nNever on Fridays.", file="a.md")
    for text in ("Roll back with helm.", "Flux does it all."):
        kb.remember(f"# Theirs\n## Deploy\n{text}", file="b.md")
    assert len(get_stored_values(kb)) == 2
    assert "helm" not in " ".join(get_stored_values(kb).values())


def test_oversized_list_is_stored_as_one_memory(kb):
    text = "\n".join(f"- k{number}: v" for number in range(20_001))
    assert len(kb.remember(text, dry_run=True).writes) == 1


def test_generic_title_creates_no_memory(kb):
    text = "# Project notes\n\n## Changelog\nWe use towncrier. Every PR needs a news file."
    (write,) = kb.remember(text).writes
    assert "towncrier" in kb.get(write.key).memories[0].value


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        (
            "## Workers\n- Count (staging): 2\n- Count (in production): 9\n- Kind (for now): spot",
            {"workers.count.staging": "2", "workers.count.production": "9", "workers.kind": "spot"},
        ),
        (
            "## Feed (v1)\n- Page: 20\n## Feed (v2)\n- Page: 50",
            {"feed.v1.page": "20", "feed.v2.page": "50"},
        ),
        ("## Pool\n- Before (ios): 1\n- After (ios): 2", {"pool.ios": "2"}),
        ("- db.pool (staging): 5", {"db.pool.staging": "5"}),
        (
            "## Mail\n- Remind before: 2h\n- Remind after: 1d\n- Option A: text\n- Opt-in list: no",
            {
                "mail.remind_before": "2h",
                "mail.remind_after": "1d",
                "mail.option_a": "text",
                "mail.opt_in_list": "no",
            },
        ),
        ("## Shop limits\n- Tills per shop: 4", {"limits.tills_per_shop": "4"}),
        (
            "## Gate (Elm Street)\n- Code: 12\n## Gate (Dock)\n- Code: 34",
            {"gate.elm_street.code": "12", "gate.dock.code": "34"},
        ),
        (
            "## Mail\nRelay: Postfix\nWe sign each message.",
            {"mail.relay": "Postfix", "mail": "We sign each message."},
        ),
    ],
)
def test_distinguishing_qualifiers_are_preserved(kb, text, facts):
    kb.remember(text)
    assert {key: value for key, value in get_stored_values(kb).items() if key in facts} == facts
    assert len(get_stored_values(kb)) == len(facts)


@pytest.mark.parametrize(
    "template",
    [
        "# Report\n\n**Root cause:** {0}.\n\n## Files changed\n- {0}.py",
        "## Parking\n- Daily rate, {} permit: 5",
        "## Workers\n- Count ({}): 5",
    ],
)
def test_parallel_text_replaces_nothing(kb, template):
    for word in ("staging", "production"):
        assert {each.action for each in kb.remember(template.format(word)).writes} == {"created"}


@pytest.mark.parametrize(
    "texts",
    [
        ("# Mailer\n## Settings\n- Region: eu", "# Thumbnails\n## Settings\n- Region: us"),
        ("**Vouchers**\n\n- Expiry: 1 year", "**Invitations**\n\n- Expiry: 2 days"),
        ("## Action items\n- Ann: book a room", "## Action items\n- Ann: order chairs"),
        ("# Mail job\n## Settings\n- Region: eu", "# Image job\n## Settings\n- Region: us"),
        ("## Redis (cache)\n- Port: 1", "## Redis (job queue)\n- Port: 2"),
        ("## Queue\n- Prefetch: 10", "## Queue\n- Prefetch: ✅ same as before"),
        ("## CI\n- Lint: ruff", "## CI\n- Lint: ✅ passed"),
        ("Port: 5432", "Port: 6379"),
        (
            "# Billing service\n## Database\n- Engine: Postgres",
            "# Search service\n## Database\n- Engine: SQLite",
        ),
        (
            "# Nightly data export job for sales\n- Hour: 2",
            "# Nightly data export job for support\n- Hour: 4",
        ),
        ("Gotcha: the linter is slow", "Gotcha: clocks drift"),
        ("## Queue\n- Broker: NATS", "# RFC\n\nStatus: Proposed\n\n## Queue\n- Broker: Kafka"),
        ("## Queue\n- Prefetch: 10", "## Queue\nI tried this:\n- Prefetch: 50"),
        ("## Queue\n- Prefetch: 10", "## Queue\nFor tests only:\n- Prefetch: 1"),
        ("## Queue\n- Prefetch: 10", "## Queue\n- Prefetch (proposed): 50"),
        ("## Queue\n- Prefetch: 10", "## Queue\n- Prefetch: unchanged"),
        ("## Queue\n- Prefetch (slow jobs): 1", "## Queue\n- Prefetch (mail): 9"),
        (
            "## Sync\nPulls from Okta run each hour in batches.",
            "## Sync\nPulls from Xero run each hour in batches.",
        ),
    ],
)
def test_unrelated_or_proposed_value_replaces_nothing(kb, texts):
    for text in texts:
        assert {each.action for each in kb.remember(text).writes} == {"created"}
    assert [kb.remember(text).commit for text in texts] == [None, None]


def test_nested_instruction_file_is_keyed_by_its_directory(kb):
    for directory, tool in (("web", "vitest"), ("api", "pytest"), ("web", "jest"), ("api", "tox")):
        kb.remember(f"# AGENTS.md\n## Commands\n- Test: {tool}", file=f"{directory}/AGENTS.md")
    assert get_stored_values(kb) == {"web.commands.test": "jest", "api.commands.test": "tox"}
    assert kb.get("web.commands.test").memories[0].about == ("web/",)


def test_comment_is_not_parsed_as_a_new_or_old_value(kb):
    kb.remember("## Pool\n| Name | Old | New |\n|-|-|-|\n| Size | 8 | same |\n| Idle | 1 | 2 |")
    kb.remember("## Pool\n- Cap (default): 9 (was agreed by ops)")
    assert get_stored_values(kb) == {
        "pool.size": "8",
        "pool.idle": "2",
        "pool.cap": "9 (was agreed by ops)",
    }


def test_unrelated_notes_do_not_propagate_search_scores(kb):
    for text in ("The office closes at six.", "Invoices are sent monthly.", "The logo is blue."):
        kb.remember(text)
    assert [hit.value for hit in kb.search("blue logo").results] == ["The logo is blue."]


def test_long_labeled_line_updates_its_key(kb):
    kb.set("justification", "Cheap")
    sentence = "It needs no server, " * 15 + "and is fast."
    kb.remember(f"Engine: SQLite\nJustification: {sentence}\nOwner: data team")
    assert get_value(kb, "justification") == sentence


def test_contradicting_sentences_conflict(kb):
    kb.remember("Staging is reset every Sunday.")
    findings = kb.remember("Staging is reset every Friday.").findings
    assert [finding.rule for finding in findings] == ["conflict"]


def test_block_of_kb_setup_is_skipped(kb):
    text = "## Web\n- Port: 80\n\n<!-- kb:begin -->\n## Memory\nUse `kb`.\n<!-- kb:end -->\n"
    kb.remember(text, file="AGENTS.md")
    assert get_stored_values(kb) == {"web.port": "80"}


def test_unclosed_inline_comment_is_text(kb):
    kb.remember("## Syntax\nComments start with <!-- in HTML.\n\n## Flow\nA --> B <!-- x --> ends.")
    text = " ".join(get_stored_values(kb).values())
    assert "<!-- in HTML." in text and "A --> B" in text and "<!-- x" not in text


def test_directory_omits_ignored_and_personal_files(kb, repo, shell):
    write_file(repo / ".gitignore", "draft.md\n")
    for name in ("shared", "draft", "CLAUDE.local"):
        write_file(repo / f"notes/{name}.md", f"# {name}\n- Origin: {name} file")
    assert shell("remember", "--file", str(repo / "notes")).code == 0
    assert list(get_stored_values(kb).values()) == ["shared file"]


def test_directory_and_repeated_file_are_one_write(kb, repo, shell):
    for path, title in (("adr/1.md", "Postgres nutzen"), ("adr/2.md", "Kafka"), ("a.md", "Redis")):
        write_file(
            repo / path, f"# {title}\n## Entscheidung\nWir haben uns für {title} entschieden."
        )
    head = run_git(repo, "rev-parse", "HEAD")
    assert shell("remember", "--file", str(repo / "adr"), "--file", str(repo / "a.md")).code == 0
    assert run_git(repo, "rev-list", "--count", f"{head}..") == "1"
    assert set(get_stored_values(kb)) == {
        "decisions.postgres_nutzen.entscheidung",
        "decisions.kafka.entscheidung",
        "redis.entscheidung",
    }


def test_files_with_equal_keys_both_live(kb):
    documents = [("## Tests\n- Runner: tox", "AGENTS.md"), ("## Tests\n- Runner: nox", "CLAUDE.md")]
    kb.remember_many(documents)
    assert get_stored_values(kb) == {"tests.runner": "tox", "claude.tests.runner": "nox"}
    assert kb.remember_many(documents[::-1]).commit is None


@pytest.mark.parametrize(
    "header",
    [
        "---\nstatus: rejected\n---\n# Queueing\n",
        '---\nstatus: "superseded by ADR-6"\n---\n# Queueing\n',
        "---\nstatus: deprecated\n---\n# Queueing\n",
        "# Queueing\n## Status\n\nSuperceded by [6](0006.md)\n",
        "# Queueing\n## Status\n\nAccepted\n\nSuperseded by [6](0006.md)\n",
        "# Queueing\n## Status\n\n~~Accepted~~ Rejected\n",
        "# Queueing\n| Field | Value |\n|---|---|\n| Status | Deprecated |\n\n",
    ],
)
def test_obsolete_decision_is_archived_and_marked(kb, header):
    for each in ("# Queueing\n", header):
        kb.remember(f"{each}## Decision\nWe use NATS.", file="adr/3.md")
    memory = kb.get("decisions.queueing.decision").memories[0]
    assert (memory.value, memory.status) == ("We use NATS.", "archived")
    assert memory.why.startswith("Status: ")
    assert not kb.search("NATS").results


@pytest.mark.parametrize(
    ("path", "header", "about", "pinned"),
    [
        (
            ".cursor/rules/py.mdc",
            "description: Rule: lock first\nglobs: **/*.py",
            ("**/*.py",),
            False,
        ),
        (
            ".cursor/rules/py.mdc",
            "globs: *.{c,h}, a/*\nalwaysApply: false",
            ("*.{c,h}", "a/*"),
            False,
        ),
        (".cursor/rules/py.mdc", "globs:\nalwaysApply: true", (), True),
        ("web/.cursor/rules/py.mdc", 'globs: ["*.ts", "a/*"]', ("web/**/*.ts", "web/a/*"), False),
        (".claude/rules/py.md", 'paths:\n  - "a/**"\n  - b/*', ("a/**", "b/*"), False),
        (".github/instructions/py.instructions.md", 'applyTo: "a/*,b/*"', ("a/*", "b/*"), False),
        (".github/instructions/py.instructions.md", "applyTo: '**'", (), True),
        (".windsurf/rules/py.md", "trigger: always_on", (), True),
    ],
)
def test_rule_scope_becomes_about_or_pinned(kb, path, header, about, pinned):
    (write,) = kb.remember(f"---\n{header}\n---\nLock before you install.", file=path).writes
    memory = kb.get(write.key).memories[0]
    assert write.key.removeprefix("web.") == "py"
    assert (memory.value, memory.about, memory.pinned) == (
        "Lock before you install.",
        about,
        pinned,
    )


def test_directive_heading_stays_with_its_text(kb):
    kb.remember("## Do not\n- use mocks\n## Build\nRun make.")
    assert "## Do not\n- use mocks" in get_stored_values(kb).values()


def test_status_section_does_not_archive_an_instruction_file(kb):
    kb.remember("## Status\nDeprecated APIs are in old/.\n## Test\nRun tox.", file="AGENTS.md")
    assert get_stored_values(kb)["test"] == "Run tox."


@pytest.mark.parametrize(
    "body",
    [
        "- Before: drain the queue\n- After: purge the CDN",
        "- Before: run migrations\n- After: smoke tests",
        "- Before rollout: Announce the window\n- After rollout: an hour on call",
        "- After: restart nginx",
        "1. Database\n   - Before: take a dump\n   - After: verify row counts",
    ],
)
def test_before_and_after_steps_stay_in_their_section(kb, body):
    kb.remember(f"## Deploy\n{body}")
    assert get_stored_values(kb) == {"deploy": body}


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        (
            "## Release\n### Before\n- Freeze the branch\n### After\n- Tag the commit",
            {"release.before": "- Freeze the branch", "release.after": "- Tag the commit"},
        ),
        (
            "## Quota\n- New users: 5 GB\n- Old users: 10 GB",
            {"quota.new_users": "5 GB", "quota.old_users": "10 GB"},
        ),
        ("## Web\n- Old ports: 80, 81\n- New ports: 443", {"web.ports": "443"}),
        ("## Tests\n- Before: make test\n- After: just test", {"tests": "just test"}),
        ("## Jobs\n- Before: run by cron\n- After: polls the queue", {"jobs": "polls the queue"}),
        ("## API\n- Before: REST (the v1 API)\n- After: gRPC", {"api": "gRPC"}),
    ],
)
def test_steps_and_groups_are_distinguished_from_changes(kb, text, facts):
    kb.remember(text)
    assert get_stored_values(kb) == facts


def test_truncated_segment_does_not_end_with_a_preposition(kb):
    kb.remember("## Copy large files across regions\n- Tool: rclone\n## Roll over\n- Day: Monday")
    assert {"copy_large_files.tool", "roll_over.day"} <= set(get_stored_values(kb))


@pytest.mark.parametrize("path", ["architecture-decisions/1.md", "decision-log/1.md", "ADR 1.md"])
def test_each_imported_adr_path_is_keyed_as_a_decision(kb, path):
    kb.remember("# Kafka\n## Entscheidung\nWir nutzen Kafka.", file=path)
    assert list(get_stored_values(kb)) == ["decisions.kafka.entscheidung"]
