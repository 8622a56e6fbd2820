import pytest

from keybook.mcp.hints import HintTranslator
from keybook.model.findings import Finding
from keybook.model.hints import join_hints, suggest_bare_command, suggest_command, suggest_option

TRANSLATOR = HintTranslator(
    "m", ["get", "set", "replace", "history", "delete", "check", "resolve", "episode_list"]
)
ACCEPT = '; if it is fine, m_resolve(id="ab12")'


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        (
            "See " + suggest_command("history", "a.b", all=True) + ".",
            'See m_history(keypath="a.b", all=true).',
        ),
        (
            suggest_command("set", "a", status="active"),
            'm_set(keypath="a", status="active", value=…)',
        ),
        (suggest_command("get") + " shows it.", "m_get shows it."),
        (suggest_command("restore", "a", recursive=True), "`kb restore a --recursive` in a shell"),
        (suggest_command("set", allow_secret=True), "`kb set --allow-secret` in a shell"),
        (suggest_command("episode list") + " shows them.", "m_episode_list shows them."),
        (suggest_command("episode end", "ab12"), "`kb episode end ab12` in a shell"),
        ("Add " + suggest_option(recursive=True) + ".", "Add recursive=true."),
        ("Another kb is writing.", "Another kb is writing."),
        ("The text is `kb get a`.", "The text is `kb get a`."),
    ],
)
def test_translate_hint(hint, expected):
    assert TRANSLATOR.translate_hint(hint) == expected


@pytest.mark.parametrize(
    ("fix", "expected"),
    [
        (suggest_bare_command("edit", "a.b"), f'm_replace(keypath="a.b", old=…, new=…){ACCEPT}'),
        (
            suggest_bare_command("replace", "a", "--x, or `kb get`", ""),
            f'm_replace(keypath="a", old="--x, or `kb get`", new=""){ACCEPT}',
        ),
        (
            "Then: " + suggest_bare_command("delete", "a", purge=True),
            f"Then: `kb delete a --purge` in a shell{ACCEPT}",
        ),
        (
            join_hints(
                " or ",
                [
                    suggest_bare_command("resolve", "ab12", keep="a"),
                    suggest_bare_command("resolve", "ab12", accept=True),
                ],
            ),
            'm_resolve(id="ab12", keep="a") or m_resolve(id="ab12")',
        ),
    ],
)
def test_translate_finding(fix, expected):
    finding = Finding("ab12", "stale", "likely", (), "", (), fix)
    assert TRANSLATOR.translate_finding(finding).fix == expected
