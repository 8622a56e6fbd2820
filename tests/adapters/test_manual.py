import subprocess
import sys

import pytest

from tests.test_docs import ADAPTERS_PAGE, collect_examples, run_example


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("code", collect_examples(ADAPTERS_PAGE))
def test_examples(code, tmp_path, monkeypatch):
    run_example(code, tmp_path, monkeypatch)


@pytest.mark.parametrize("extra", ["langgraph", "langchain", "crewai", "dspy"])
def test_a_missing_extra_is_named(extra):
    hidden = dict.fromkeys(["langgraph", "langchain_core", "crewai", "dspy"])
    code = f"import sys; sys.modules.update({hidden}); import keybook.adapters.{extra}"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    last = error.splitlines()[-1]
    assert last.startswith("ImportError") and f"pip install 'keybook[{extra}]'" in last
