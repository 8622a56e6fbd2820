"""Disable the frameworks' telemetry, and fail any test that attempts network access."""

import os
import sys
import tempfile

import pytest

from tests.support import run_git

# The frameworks read these as they are imported, which is before any fixture runs.
_data_directory = tempfile.TemporaryDirectory()
os.environ.update(
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_DISABLE_TRACKING="true",
    CREWAI_DISABLE_VERSION_CHECK="true",
    CREWAI_TRACING_ENABLED="false",
    CREWAI_TESTING="true",
    CREWAI_STORAGE_DIR=_data_directory.name,
    DSPY_CACHEDIR=_data_directory.name,
    XDG_DATA_HOME=_data_directory.name,
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    LANGCHAIN_TRACING_V2="false",
    LITELLM_LOCAL_MODEL_COST_MAP="true",
    OTEL_SDK_DISABLED="true",
)

_attempts = []


def _block_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        _attempts.append((event, arguments))
        raise OSError("These tests have no network.")


sys.addaudithook(_block_network)


@pytest.fixture(autouse=True)
def _assert_no_network_access():
    """Telemetry swallows its errors, so blocking alone would not fail the test."""
    yield
    attempts, _attempts[:] = _attempts[:], []
    assert attempts == []


@pytest.fixture
def count_commits(repo):
    return lambda: int(run_git(repo, "rev-list", "--count", "HEAD"))
