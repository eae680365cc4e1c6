"""Chromium on the console, and the checks that every page must pass."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import BrowserContext, ConsoleMessage, Page, expect, sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
AXE = Path(sys.prefix) / "node_modules/axe-core/axe.min.js"


@contextmanager
def chromium(expected_errors: tuple[str, ...] = ("401",)) -> Iterator[BrowserContext]:
    """A profile that fails on an error in its log, and on a request for anything but the server's own files."""
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH; .ci/install-browser installs it"
    faults: list[str] = []

    def logged(message: ConsoleMessage) -> None:
        # Chromium logs a CSP violation as an error, and each request that is refused too.
        if message.type == "error" and not any(text in message.text for text in expected_errors):
            faults.append(f"{message.text} {message.location['url']}")

    def is_foreign(request) -> bool:
        return request.resource_type == "image" and not request.url.endswith("/console/icon.svg")

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        profile = playwright.chromium.launch(executable_path=program, args=FLAGS).new_context()
        profile.on("console", logged)
        profile.on("weberror", lambda error: faults.append(str(error.error)))
        profile.on("request", lambda request: is_foreign(request) and faults.append(request.url))
        yield profile
    assert not faults, faults


def go(page: Page, name: str) -> None:
    page.get_by_role("navigation").get_by_role("link", name=name).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def look(page: Page, name: str) -> None:
    """Checks the page as a dark phone and as a light desktop. With WORKFORCE_SCREENSHOTS, it keeps a picture of each."""
    expect(page.get_by_text("Loading…")).to_have_count(0)
    expect(page.locator("main img, main script, main b")).to_have_count(0)
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    for width, scheme in [(390, "dark"), (1280, "light")]:
        page.set_viewport_size({"width": width, "height": 720})
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("WORKFORCE_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=True)
        assert page.locator("html").evaluate("root => root.scrollWidth") <= width, name
        found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
        serious = [(it["id"], it["nodes"][0]) for it in found if it["impact"] in ("serious", "critical")]
        assert not serious, (name, scheme, serious)
