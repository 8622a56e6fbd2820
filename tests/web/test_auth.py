import subprocess
import sys

import pytest

from tests.support import KB_COMMAND, get_value, run_git, run_kb_process
from tests.web.serving import DashboardClient, serve_dashboard

PAGES = ["/", "/memory/plan", "/edit/plan", "/review", "/activity", "/static/style.css", "/nope"]


@pytest.fixture(autouse=True)
def _create_memory(kb):
    kb.set("plan", "Launch in spring")


def test_token_is_moved_from_the_url_to_a_cookie(ui):
    assert (ui.login_response.status, ui.login_response.headers["Location"]) == (303, "/")
    cookie = ui.login_response.headers["Set-Cookie"]
    assert cookie.startswith(f"kb_{ui.port}=")
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    token = ui.url.partition("token=")[2]
    deep = ui.request(f"/memory/plan?part=1&token={token}", Cookie="")
    assert deep.headers["Location"] == "/memory/plan?part=1"


@pytest.mark.parametrize("path", PAGES)
def test_request_without_the_token_is_forbidden(ui, path):
    responses = [
        ui.request(path, Cookie=""),
        ui.request(path, Cookie=ui.cookie[:-1]),
        ui.request(f"{path}?token=é", Cookie=""),
    ]
    assert {(response.status, "kb ui" in response.body) for response in responses} == {(403, True)}
    assert not any("spring" in response.body or "shop" in response.body for response in responses)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_cross_origin_request_is_forbidden(ui, kb, headers):
    read = ui.request("/memory/plan", **headers)
    assert read.status == 403 and "spring" not in read.body
    assert ui.request("/delete/plan", {}, **headers).status == 403
    assert get_value(kb, "plan") == "Launch in spring"


def test_a_get_changes_nothing(ui, repo):
    head = run_git(repo, "rev-parse", "HEAD")
    for path in ("/delete/plan", "/status/plan?status=paused", "/edit/plan?value=x"):
        ui.request(path)
    assert run_git(repo, "rev-parse", "HEAD") == head


@pytest.mark.parametrize("path", PAGES)
def test_every_response_has_a_content_security_policy(ui, path):
    policy = ui.request(path).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_a_second_dashboard_has_its_own_token_and_starts_in_its_project(ui, kb, repo):
    kb.in_project("mobile").set("kit", "SwiftUI")
    with serve_dashboard(repo, "--project", "mobile") as other:
        assert other.request("/", Cookie=ui.cookie).status == 403
        first = other.request(other.login_response.headers["Location"]).text
    assert "SwiftUI" in first and "spring" not in first


def test_a_port_in_use_is_an_error(ui, repo):
    response = run_kb_process(repo, "ui", "--no-browser", "--port", str(ui.port))
    assert response.code == 2 and "--port 0" in response.err


@pytest.mark.skipif(sys.platform != "linux", reason="`echo` stands in for the browser")
def test_launch_url_is_single_use(repo, monkeypatch):
    monkeypatch.setenv("BROWSER", "echo launched %s")
    with subprocess.Popen(
        [*KB_COMMAND, "ui"], cwd=repo, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = next(line for line in process.stdout if line.startswith("launched")).split()[1]
            dashboard = DashboardClient(url)
            assert dashboard.request("/").status == 200
            assert dashboard.request(url.removeprefix(dashboard.origin), Cookie="").status == 403
        finally:
            process.terminate()
