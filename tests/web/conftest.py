import pytest

from keybook import KnowledgeBase
from tests.support import make_repository
from tests.web.serving import serve_dashboard


# A server takes a second to start, so a module's tests share one, each with keys of its own.
@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_repository(tmp_path_factory.mktemp("web") / "shop")


@pytest.fixture(scope="module")
def kb(repo):
    with KnowledgeBase.init(repo, commit="auto") as opened:
        yield opened


@pytest.fixture(scope="module")
def ui(kb, repo):
    with serve_dashboard(repo) as dashboard:
        yield dashboard
