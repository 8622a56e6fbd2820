from tests.check.helpers import append_settings, list_likely


def test_settings_add_kinds_and_aliases(kb):
    kb.set_many({"a": "Billing runs on zorbdb", "b": "Billing runs on Postgres"})
    kb.set_many({"db.engine": "elephant", "database.engine": "PostgreSQL"})
    assert list_likely(kb.check(all=True).findings) == [
        ("conflict", {"db.engine", "database.engine"})
    ]
    append_settings(
        kb, "check:\n  kinds: {database: [ZorbDB]}\n  aliases: {PostgreSQL: [elephant]}\n"
    )
    assert list_likely(kb.check(all=True).findings) == [("conflict", {"a", "b"})]


def test_settings_add_scopes_and_synonyms(kb):
    kb.set_many({"a": "Desks cost 200 EUR in Berlin", "b": "Desks cost 150 EUR in Lisbon"})
    kb.set_many({"tenant.quota": "5 GB", "workspace.quota": "9 GB"})
    append_settings(
        kb, "check:\n  scopes: {site: [berlin, lisbon]}\n  synonyms: {tenant: [workspace]}\n"
    )
    assert list_likely(kb.check(all=True).findings) == [
        ("conflict", {"tenant.quota", "workspace.quota"})
    ]
