"""Drives the console of `workforce dev` in Chromium: console.py URL TOKEN ROOT, where ROOT holds the example team."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import ConsoleMessage, Page, expect, sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '<img src="x" onerror="alert(1)"><b>Wraps</b> gifts.'
QUESTION = "How long does a refund take?"


def go(page: Page, name: str) -> None:
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def save(root: Path, keys: str, body: str = "Wrap gifts.") -> None:
    file = root / "org/workers/wrapper/WORKER.md"
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"---\ndescription: '{MARKUP}'\n{keys}\n---\n{body}\n")


def say(page: Page, worker: str, message: str) -> None:
    go(page, "Chat")
    page.locator(".members").get_by_role("link", name=worker, exact=True).click()
    page.get_by_label("Message").fill(message)
    page.keyboard.press("Enter")


def the_token_is_asked_for(page: Page, token: str) -> None:
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That token was refused.")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Live")


def saves_change_the_pages(page: Page, root: Path) -> None:
    expect(page.locator(".vertex")).to_have_count(6)
    save(root, "")
    expect(page.locator(".vertex")).to_have_count(7)
    expect(page.locator(".member", has_text="wrapper")).to_contain_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)
    page.keyboard.press("/")
    page.keyboard.type("wrapper")
    expect(page.locator(".member")).to_have_count(1)

    go(page, "Problems")
    expect(page.get_by_text("No problems")).to_be_visible()
    save(root, "delegates: {not: a list}")
    expect(page.locator(".source")).to_contain_text("3 | delegates: {not: a list}")
    expect(page.locator("#problem-count")).to_have_text("1")
    save(root, "approve: [delegate]\ndelegates: [billing.refunds]", "Pass it on.")
    expect(page.get_by_text("No problems")).to_be_visible()

    go(page, "Inventory")
    page.locator("summary", has_text="changed").first.click()
    expect(page.locator(".diff del")).to_have_text(["- Wrap gifts."])
    expect(page.locator(".diff ins").last).to_have_text("+ Pass it on.")


def reach_and_rankings_are_explained(page: Page) -> None:
    go(page, "Team")
    page.locator(".member").get_by_role("link", name="wrapper").click()
    expect(page.get_by_text("5 out of reach. Not named by delegates.")).to_be_visible()
    page.get_by_role("link", name="Discover as").click()
    page.get_by_label("Request").fill("refund")
    expect(page.locator(".results li").first).to_contain_text("refund in id, description")
    go(page, "Services")
    expect(page.get_by_text("Loading…")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)


def a_chat_delegates(page: Page) -> None:
    say(page, "front-desk", QUESTION)
    expect(page.locator(".markdown")).to_contain_text("5 to 7 business days")
    expect(page.locator(".timeline .timeline")).to_contain_text("billing.refunds")


def a_person_decides(page: Page) -> None:
    for action, shown in [("Approve", "5 to 7 business days"), ("Deny", "denied"), ("Cancel", "cancelled")]:
        say(page, "wrapper", QUESTION)
        expect(page.locator(".approval")).to_contain_text("wrapper wants to call delegate")
        page.get_by_role("button", name=action).click()
        expect(page.locator(".run")).to_contain_text(shown, use_inner_text=True)
        expect(page.locator(".approval")).to_have_count(0)
    go(page, "Runs")
    expect(page.locator("tbody tr")).to_have_count(4)
    page.get_by_role("link", name=QUESTION).last.click()
    page.get_by_role("link", name="Conversation").click()
    expect(page.get_by_role("log")).to_contain_text("5 to 7 business days", use_inner_text=True)


def a_double_click_decides_one_call(page: Page, root: Path) -> None:
    save(root, "approve: [readResource]\nmodel: openai/test", "Read twice.")
    go(page, "Inventory")
    expect(page.locator("summary", has_text="changed")).to_have_count(2)
    say(page, "wrapper", "Read both.")
    approve = page.get_by_role("button", name="Approve")
    expect(page.locator(".approval")).to_contain_text("resource://contact")
    approve.click(click_count=2, delay=150)
    expect(page.locator(".approval")).to_contain_text("resource://opening-hours")
    expect(approve).to_be_enabled()
    expect(page.locator(".approval")).to_contain_text("resource://opening-hours")
    approve.click()
    expect(page.locator(".markdown")).to_contain_text("Both are read.")


def the_link_signs_in(page: Page, url: str, token: str) -> None:
    page.goto(f"{url}/#token={token}")
    expect(page.get_by_role("status")).to_have_text("Live")
    assert token not in page.url


def main(url: str, token: str, root: str) -> None:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH; .ci/install-browser installs it"
    faults: list[str] = []
    loads: list[Page] = []

    def logged(message: ConsoleMessage) -> None:
        # Chromium logs a CSP violation as an error, and the refusals that ask for the token too.
        if message.type == "error" and "401" not in message.text:
            faults.append(message.text)

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page()
        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("load", lambda loaded: loads.append(loaded))
        page.goto(url)
        the_token_is_asked_for(page, token)
        saves_change_the_pages(page, Path(root))
        reach_and_rankings_are_explained(page)
        a_chat_delegates(page)
        a_person_decides(page)
        a_double_click_decides_one_call(page, Path(root))
        the_link_signs_in(browser.new_page(), url, token)
    assert not faults, faults
    assert len(loads) == 1, "the page was loaded again"


if __name__ == "__main__":
    main(*sys.argv[1:])
