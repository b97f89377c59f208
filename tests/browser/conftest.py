"""Opens the pages of the binary that HIL names in the system's Chromium.

A test fails if one of its pages logs an error, or asks for anything from another origin.
"""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

CUSTOMERS = Path(__file__).parents[2] / "rules" / "customers"

expect.set_options(timeout=20_000)


class Hil:
    def __init__(self, folder, servers):
        self.folder = folder
        self.servers = servers
        self.binary = Path(os.environ["HIL"]).resolve()

    def write(self, name, content):
        (self.folder / name).write_text(content, encoding="utf-8")

    def copy_customers(self):
        """Gives the names of two invented files, which have different columns."""
        return [Path(shutil.copy(CUSTOMERS / name, self.folder)).name for name in ["crm.csv", "billing.csv"]]

    def command(self, *arguments, status=0):
        ran = subprocess.run(
            [self.binary, *arguments], cwd=self.folder, capture_output=True, encoding="utf-8", check=False, timeout=900
        )
        assert ran.returncode == status, ran.stderr
        return ran

    def serve(self, name, *options, **variables):
        """Gives the URL of a server that runs until the test ends."""
        command = [self.binary, "serve", name, "--port", "0", "--json", *options]
        server = subprocess.Popen(command, cwd=self.folder, env=os.environ | variables, stderr=subprocess.PIPE)
        self.servers.enter_context(server)
        self.servers.callback(server.kill)
        return json.loads(server.stderr.readline())["url"]


@pytest.fixture
def hil(tmp_path):
    with contextlib.ExitStack() as servers:
        yield Hil(tmp_path, servers)


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    """Opens a page that shares nothing with the others. `refusals` are the failed requests that it may log."""
    pages, faults = [], []

    def open_page(refusals=()):
        def check_message(message):
            is_expected = message.text.startswith("Failed to load") and any(str(r) in message.text for r in refusals)
            if message.type == "error" and not is_expected:
                faults.append(message.text)

        def check_request(request):
            if not request.is_navigation_request() and urlsplit(request.url)[:2] != urlsplit(page.url)[:2]:
                faults.append(f"a request for {request.url}")

        pages.append(page := browser.new_page(viewport={"width": 1280, "height": 800}))
        page.on("console", check_message)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", check_request)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def folder(hil):
    hil.command("dedup", *hil.copy_customers(), "-o", "out")
    return hil.serve("out")


@pytest.fixture
def store(hil):
    hil.command("dedup", *hil.copy_customers(), "-o", "out")
    hil.command("store", "init", "store", "out/rules.hil")
    return hil.serve("store")


@pytest.fixture(params=["folder", "store"])
def either(request):
    return request.getfixturevalue(request.param)
