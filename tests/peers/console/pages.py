"""Drives the console of `workforce dev` in Chromium: pages.py URL TOKEN ROOT, where ROOT holds the example team."""

import re
import sys
from pathlib import Path

from browser import chromium, go, look
from playwright.sync_api import Page, Route, expect

MARKUP = '<img src="x" onerror="alert(1)"><b>Wraps</b> gifts.'
QUESTION = "How long does a refund take?"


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
    expect(page.locator(".member")).to_have_count(6)
    look(page, "team")
    save(root, "")
    expect(page.locator(".member")).to_have_count(7)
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
    look(page, "problems")
    save(root, "approve: [delegate]\ndelegates: [billing.refunds]", "Pass it on.")
    expect(page.get_by_text("No problems")).to_be_visible()

    go(page, "Inventory")
    page.locator("summary", has_text="changed").first.click()
    expect(page.locator(".diff del")).to_have_text(["- Wrap gifts."])
    expect(page.locator(".diff ins").last).to_have_text("+ Pass it on.")
    look(page, "inventory")


def reach_and_rankings_are_explained(page: Page) -> None:
    go(page, "Team")
    page.locator(".member").get_by_role("link", name="wrapper").click()
    expect(page.get_by_text("5 out of reach. Not named by delegates.")).to_be_visible()
    page.get_by_label("A request, to see").fill(QUESTION)
    expect(page.locator("pre", has_text=QUESTION)).to_be_visible()
    page.locator("summary", has_text="changed").first.click()
    expect(page.locator(".diff ins").last).to_have_text("+ Pass it on.")
    look(page, "worker")
    page.get_by_role("link", name="Discover as").click()
    page.get_by_label("Request").fill("refund")
    expect(page.locator(".results li").first).to_contain_text("refund in id, description")
    look(page, "discover")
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
    page.locator("summary", has_text="offline").first.click()
    expect(page.locator("details[open] details[open]")).to_contain_text("What it was sent")
    expect(page.locator("details[open] details[open] pre").nth(1)).to_contain_text(QUESTION)
    page.get_by_text("As a case").click()
    expect(page.locator("pre").last).to_contain_text(f'- request: "{QUESTION}"')
    look(page, "run")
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


def the_inbox_shows_what_will_happen_and_keeps_a_reason(page: Page) -> None:
    for message in ["First.", "Second."]:
        say(page, "wrapper", message)
        expect(page.locator(".approval")).to_have_count(1)
    go(page, "Inbox")
    expect(page).to_have_title("(2) Inbox · Workforce")
    first, second = page.locator("article").nth(0), page.locator("article").nth(1)
    expect(first.locator("mark")).to_have_text("U+202E")
    look(page, "inbox")
    second.get_by_label("Reason").fill("Not today.")
    place = second.bounding_box()
    first.get_by_role("button", name="Approve").click()
    expect(first).to_contain_text("Approved")
    assert second.bounding_box() == place
    page.get_by_role("link", name="Second.").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Run")
    expect(page.get_by_label("Reason")).to_have_value("Not today.")
    page.get_by_label("Reason").press("Enter")
    expect(page.locator(".run")).to_contain_text("Not today.")
    expect(page.locator("#inbox-count")).to_be_hidden()


def a_lost_reply_starts_one_run_and_its_conversation_is_found_again(page: Page) -> None:
    def lose(route: Route) -> None:
        route.fetch()
        route.fulfill(status=200, body="cut")

    page.route("**/v1/runs", lose, times=1)
    say(page, "front-desk", "When are you open on Saturday?")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_label("Message")).to_have_value("")
    page.get_by_label("Message").fill("Half a thought")
    go(page, "Chat")
    page.get_by_label("Search conversations").fill("on saturday?")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("tbody").get_by_role("link").click()
    expect(page.locator(".asked")).to_have_count(1)
    expect(page.get_by_label("Message")).to_have_value("Half a thought")
    look(page, "chat")
    go(page, "Runs")
    page.get_by_label("Worker").fill("front-desk")
    expect(page.locator("tbody tr")).to_have_count(2)
    look(page, "runs")


def the_library_triggers_and_insights_show_the_team(page: Page, root: Path) -> None:
    go(page, "Library")
    page.get_by_label("Search the library").fill("opening hours")
    expect(page.locator("article", has_text="opening-hours")).to_contain_text(re.compile(r"[1-9]\d* uses? in 30 days"))
    look(page, "library")
    page.get_by_role("link", name="opening-hours").click()
    expect(page.locator("main")).to_contain_text("resources/opening-hours.md")
    expect(page.locator("main").get_by_role("link", name="front-desk")).to_be_visible()
    look(page, "resource")

    go(page, "Triggers")
    save(root, "triggers: [{name: daily, schedule: '0 8 * * *', task: Wrap.}]")
    page.get_by_role("button", name="Fire now").click()
    expect(page.locator("article")).to_contain_text("started")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("article")).to_contain_text("paused")
    look(page, "triggers")
    go(page, "Runs")
    page.get_by_label("Trigger").fill("daily")
    expect(page.locator("tbody tr")).to_have_count(1)

    go(page, "Insights")
    expect(page.locator("tbody").first).to_contain_text("billing.refunds")
    expect(page.get_by_text("Never used")).to_be_visible()
    expect(page.locator(".chart", has_text="Tokens").locator("rect").first).to_be_visible()
    page.get_by_text("What they change").click()
    expect(page.locator("details .card", has_text="+ delegate wrapper").first).to_be_visible()
    look(page, "insights")
    page.get_by_label("Group by").select_option("model")
    expect(page.locator("tbody").first).to_contain_text("openai/test")
    page.get_by_role("button", name="Lock").click()
    expect(page.get_by_label("Token")).to_be_visible()
    look(page, "locked")


def the_link_signs_in(page: Page, url: str, token: str) -> None:
    page.goto(f"{url}/#token={token}")
    expect(page.get_by_role("status")).to_have_text("Live")
    assert token not in page.url


def main(url: str, token: str, root: str) -> None:
    loads: list[Page] = []
    with chromium() as profile:
        page = profile.new_page()
        page.on("load", lambda loaded: loads.append(loaded))
        page.goto(url)
        the_token_is_asked_for(page, token)
        saves_change_the_pages(page, Path(root))
        reach_and_rankings_are_explained(page)
        a_chat_delegates(page)
        a_person_decides(page)
        a_double_click_decides_one_call(page, Path(root))
        the_inbox_shows_what_will_happen_and_keeps_a_reason(page)
        a_lost_reply_starts_one_run_and_its_conversation_is_found_again(page)
        the_library_triggers_and_insights_show_the_team(page, Path(root))
        the_link_signs_in(profile.new_page(), url, token)
    assert len(loads) == 1, "the page was loaded again"


if __name__ == "__main__":
    main(*sys.argv[1:])
