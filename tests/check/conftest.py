from contextlib import ExitStack
from itertools import count

import pytest

from keybook import KnowledgeBase
from tests.support import make_repository


@pytest.fixture
def create_kb(tmp_path):
    """A factory of empty stores in `auto` mode, each in its own repository."""
    indexes = count()
    with ExitStack() as stack:

        def create_store():
            repository = make_repository(tmp_path / f"store{next(indexes)}" / "shop")
            return stack.enter_context(KnowledgeBase.init(repository, commit="auto"))

        yield create_store


@pytest.fixture
def conflict(kb):
    """A likely conflict between `db.engine` and `database.engine`."""
    kb.set("db.engine", "Postgres")
    return kb.set("database.engine", "MySQL").findings[0]
