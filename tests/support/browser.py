"""A real browser on a live server. A console error or a request that leaves the site fails the test."""

import os
import shutil
import subprocess
import tarfile
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.test import Client

from tests.support.needs import missing

CHROMIUM_NAMES = ["chromium", "chromium-browser", "google-chrome"]
AXE_VERSION = "4.14.1"
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def chromium():
    """Playwright keeps an event loop running in this thread, so it lives no longer than a module."""
    from playwright.sync_api import expect, sync_playwright

    executable = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if executable is None:
        missing("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = playwright.chromium.launch(executable_path=executable, chromium_sandbox=False)
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium, live_server, transactional_db):
    """Opens a page as a user, or as a stranger. Options go to Playwright's `new_context`."""
    contexts, faults = [], []

    def note_console(message):
        # Chromium reports every 4xx answer, and a refused form is meant to get one.
        refused = "status of 4" in message.text and "/static/" not in message.location.get("url", "")
        if message.type == "error" and not refused:
            faults.append(f"console: {message.text} ({message.location.get('url')})")

    def keep_on_site(route):
        faults.append(f"request left the site: {route.request.url}")
        route.abort()

    def open_as(user=None, **options):
        options.setdefault("viewport", {"width": 1280, "height": 900})
        context = chromium.new_context(base_url=live_server.url, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: urlsplit(url).netloc != urlsplit(live_server.url).netloc, keep_on_site)
        if user is not None:
            client = Client()
            client.force_login(user)
            name = settings.SESSION_COOKIE_NAME
            context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])
        page = context.new_page()
        page.on("console", note_console)
        page.on("pageerror", lambda error: faults.append(f"script: {error}"))
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_page, admin_user):
    """A page signed in as an administrator."""
    return open_page(admin_user)


@pytest.fixture(scope="session")
def axe_source(request):
    """axe-core, fetched by npm once and kept in pytest's cache."""
    folder = request.config.cache.mkdir("axe-core")
    archive = folder / f"axe-core-{AXE_VERSION}.tgz"
    if not archive.exists():
        if shutil.which("npm") is None:
            missing("npm, which fetches axe-core, is not on PATH")
        command = ["npm", "pack", "--fetch-retries=0", f"axe-core@{AXE_VERSION}"]
        if (done := subprocess.run(command, cwd=folder, capture_output=True, text=True)).returncode:
            missing(f"npm could not fetch axe-core: {done.stderr[-300:]}")
    with tarfile.open(archive) as package:
        return package.extractfile("package/axe.min.js").read().decode()


@pytest.fixture
def serious_faults(axe_source):
    """Lists what axe calls serious or critical on the open page, in the light and the dark."""

    def audit(page):
        page.evaluate(axe_source)
        faults = []
        for scheme, rules in [("dark", {"runOnly": ["color-contrast"]}), ("light", {})]:
            page.emulate_media(color_scheme=scheme)
            options = rules | {"resultTypes": ["violations"], "preload": False}
            faults += [
                f"{page.url} ({scheme}) {fault['id']}: {node['html'][:200]} {node['failureSummary']}"
                for fault in page.evaluate("async options => (await axe.run(options)).violations", options)
                for node in fault["nodes"][:3]
                if fault["impact"] in ("serious", "critical")
            ]
        return faults

    return audit


def save_screenshots(page, stem):
    """Write STEM-light.png, STEM-dark.png and STEM-phone.png of the open page."""
    size = page.viewport_size
    for look, scheme, width in [("dark", "dark", 1280), ("phone", "light", 390), ("light", "light", 1280)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        page.screenshot(path=f"{os.fspath(stem)}-{look}.png", full_page=True)
    page.set_viewport_size(size)
