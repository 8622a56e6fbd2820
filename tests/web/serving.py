"""A real `kb ui` process, and a plain HTTP client for it."""

import html
import json
import re
import subprocess
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from tests.support import KB_COMMAND


class HttpResponse(NamedTuple):
    status: int
    headers: object
    body: str

    @property
    def text(self):
        """The body without HTML tags, with whitespace collapsed."""
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.body)).split())


class DashboardClient:
    def __init__(self, url):
        self.url, self.port = url, urlsplit(url).port
        self.origin, self.cookie = f"http://127.0.0.1:{self.port}", ""
        self.login_response = self.request(url.removeprefix(self.origin))
        self.cookie = self.login_response.headers["Set-Cookie"].partition(";")[0]

    def request(self, path, form=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        request_headers = {"Cookie": self.cookie} | {
            n.replace("_", "-"): v for n, v in headers.items()
        }
        body = None if form is None else urlencode(form)
        connection.request(
            "GET" if form is None else "POST", quote(path, "/?&=%+"), body, request_headers
        )
        response = connection.getresponse()
        result = HttpResponse(response.status, response.headers, response.read().decode())
        connection.close()
        return result

    def follow_redirect(self, path, form=None):
        response = self.request(path, form)
        return self.request(response.headers["Location"]) if response.status == 303 else response

    def wait_for_check(self):
        while json.loads(self.request("/checking").body)["running"]:
            time.sleep(0.05)


@contextmanager
def serve_dashboard(directory, *options):
    command = [*KB_COMMAND, "ui", "--no-browser", *options]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield DashboardClient(process.stdout.readline().split()[-1])
        finally:
            process.terminate()
