"""Writers in different processes."""

from functools import partial

import pytest

from keybook import KnowledgeBase
from keybook.cli.main import run_cli
from tests.git.tools import posix_only, start_forked, wait_for_exit_code
from tests.support import get_value

pytestmark = [pytest.mark.usefixtures("side"), posix_only]


def test_only_one_of_two_writers_with_the_same_expected_id_succeeds(repo, capsys):
    with KnowledgeBase.init(repo, commit="auto") as kb:
        expected_id = kb.set("a", "start").id

    def update_value(text):
        return run_cli(["set", "a", text, "--expect", expected_id, "--root", str(repo)])

    children = {text: start_forked(partial(update_value, text)) for text in ("left", "right")}
    codes = {wait_for_exit_code(child): text for text, child in children.items()}
    assert sorted(codes) == [0, 4]
    with KnowledgeBase.open(repo) as kb:
        assert get_value(kb, "a") == codes[0]
    assert update_value("late") == 4 and codes[0] in capsys.readouterr().err
