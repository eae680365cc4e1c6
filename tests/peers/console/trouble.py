"""The console on a large team, through outages and faults: trouble.py BINARY ROOT ISSUER APPROVER_TOKEN."""

import json
import re
import sys
from pathlib import Path

from browser import chromium, go, look
from playwright.sync_api import BrowserContext, Page, expect
from stage import CALLER_TOKEN, TOKEN, Stage, finish

MARKUP = '<b>Hi</b> ![a](/pixel.png) <img src="/pixel.png">'
DROP = """async form => {
    const picture = await new Promise(done => document.createElement("canvas").toBlob(done));
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([picture], "photo.png"));
    form.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def set_up(stage: Stage, issuer: str) -> str:
    settings = f"""[tools]
grant = ["writeFile", "editFile", "shell", "askUser"]
[import]
agents = ["agents"]
[prices."openai/test"]
input = 0.5
output = 0.5
[mcp.notes]
command = "false"
[serve.auth]
issuer = "{issuer}"
audience = "workforce"
approvers = {{ claim = "role", value = "manager" }}
"""
    stage.write("workforce.toml", settings)
    keys = "tools: [writeFile, editFile, shell, askUser]\napprove: [shell]\nbackground: true\ndisable-model-invocation: true"
    stage.write("org/workers/clerk/WORKER.md", f"---\ndescription: Keeps books.\n{keys}\n---\nWork.")
    stage.write("org/workers/noter/WORKER.md", "---\ndescription: Notes.\ntools: [mcp__notes__*]\ndisable-model-invocation: true\n---\nWork.")
    for number in range(300):
        worker = f"---\ndescription: Handles parcels to zone{number}.\n---\nWork."
        stage.write(f"teams/t{number // 10}/workers/w{number}/WORKER.md", worker)
    for number in range(120):
        agent = f"---\nname: a{number}\ndescription: Reviews part{number}.\ntools: Bash(git add:*)\n---\nWork."
        stage.write(f"../agents/a{number}.md", agent)
    stage.write("../list.txt", "milk\nbread\n")
    stage.trust()
    stage.start()
    return settings


def window(profile: BrowserContext, stage: Stage, token: str = TOKEN) -> Page:
    page = profile.new_page()
    page.goto(f"{stage.url}/#token={token}")
    return page


def visit(page: Page, address: str) -> None:
    page.evaluate("address => location.hash = address", address)


def say(page: Page, conversation: str, message: str) -> None:
    visit(page, f"/chat/clerk?conversation={conversation}")
    expect(page.get_by_text("Ask clerk something")).to_be_visible()
    page.get_by_label("Message").fill(message)
    page.keyboard.press("Enter")


def call(tool: str, **arguments) -> str:
    return f"{tool} {json.dumps(arguments)}"


def a_large_team_can_be_read(page: Page) -> None:
    expect(page.get_by_text("1–48 of 422")).to_be_visible()
    page.get_by_placeholder("Show a worker").fill("t3.w31")
    expect(page.locator("figcaption")).to_contain_text("may delegate to t3.w31")
    assert page.locator(".edge[marker-end]").count() == 10
    page.locator(".vertex", has_text="t3.w32").last.click()
    expect(page.locator("text.centre")).to_have_text("t3.w32")
    page.get_by_label("Search workers").fill("t3.w3")
    expect(page.locator(".member")).to_have_count(10)
    page.reload()
    expect(page.locator("text.centre")).to_have_text("t3.w32")
    look(page, "large-team")

    visit(page, "/worker/a7")
    expect(page.get_by_text("Its file gives it no Agent tool")).to_be_visible()
    page.get_by_label("Search its reach").fill("w299")
    page.get_by_text("1 out of reach. Its file gives").click()
    expect(page.get_by_role("link", name="t29.w299")).to_be_visible()

    go(page, "Discover")
    page.get_by_label("Request").fill("parcels")
    page.get_by_label("Worker").fill("t0.w1")
    page.get_by_role("button", name="Next, of 279 more").click()
    expect(page.get_by_role("button", name="Next, of 259 more")).to_be_visible()


def problems_and_services_follow_the_files(page: Page, stage: Stage, settings: str) -> None:
    go(page, "Problems")
    stage.write("org/workers/mine/WORKER.md", "---\ndescription: Mine.\ndelegates: [nobody]\n---\nWork.")
    expect(page.locator("article").first).to_contain_text("mine/WORKER.md")
    page.get_by_role("button", name="tool-pattern (120)").click()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("51–100 of 120")).to_be_visible()
    page.get_by_role("button", name="tool-pattern (120)").click()

    page.get_by_label("Search problems").fill("workers/mine")
    stage.write("org/workers/mine/cases.yaml", "- request: [")
    expect(page.locator("article").first).to_contain_text("cases.yaml")
    stage.write("org/workers/mine/cases.yaml", "- request: Hi\n  answer-contains: Hi")
    expect(page.locator("article", has_text="cases.yaml")).to_have_count(0)
    stage.write("org/workers/mine/WORKER.md", "---\ndescription: 'Mine.\ndelegates: [nobody]\n---\nWork.")
    expect(page.locator("article").first).to_contain_text("the last good version of this file runs")

    page.get_by_label("Search problems").fill("")
    stage.write("workforce.toml", settings + "[broken")
    expect(page.get_by_text("Reloading has stopped")).to_be_visible()
    expect(page.locator("article", has_text="workforce.toml").first).to_contain_text("| [broken")
    stage.write("workforce.toml", settings)
    expect(page.get_by_text("Reloading has stopped")).to_have_count(0)

    visit(page, "/worker/noter")
    expect(page.locator(".notice").first).to_contain_text("the MCP server notes cannot be started")
    go(page, "Services")
    expect(page.locator("tr", has_text="in use")).to_contain_text("down")
    expect(page.locator("tr", has_text="in use").locator("time")).to_be_visible()
    stage.write("../.mcp.json", json.dumps({"mcpServers": {"diary": {"command": "false"}}}))
    expect(page.locator("tr", has_text="diary")).to_be_visible()
    look(page, "services")
    stage.write("workforce.toml", settings.replace('"false"', '"true"'))
    visit(page, "/worker/noter")
    expect(page.locator(".notice", has_text="run workforce trust").first).to_be_visible()
    stage.write("workforce.toml", settings)
    expect(page.locator(".notice", has_text="run workforce trust")).to_have_count(0)


def a_long_chat_is_found_and_read_whole(page: Page, stage: Stage) -> None:
    for number in range(55):
        stage.run(f"Turn {number}.", conversation="long")
    for number in range(52):
        stage.run(f"Other {number} {MARKUP} " + "x" * 200, conversation=f"other{number}")
    go(page, "Runs")
    look(page, "many-runs")
    page.get_by_role("button", name="Earlier").click()
    expect(page.get_by_role("link", name="Turn 54.")).to_be_visible()
    expect(page.locator("tbody tr").first).to_contain_text("cost 0.000006")
    go(page, "Chat")
    expect(page.locator("tbody tr")).to_have_count(20)
    look(page, "conversations")
    page.get_by_label("Search conversations").fill("heard turn 3.")
    page.get_by_role("link", name="Turn 3.").click()
    for count in [20, 40]:
        expect(page.locator(".asked")).to_have_count(count)
        page.get_by_role("button", name="Earlier turns").click()
    expect(page.locator(".asked").first).to_have_text("Turn 0.")
    stage.run("From elsewhere.", conversation="long")
    expect(page.locator(".asked").last).to_have_text("From elsewhere.")


def a_user_sends_a_photo(page: Page, stage: Stage) -> None:
    visit(page, "/chat/clerk")
    page.get_by_label("As user").fill("customer-7")
    page.locator(".composer").evaluate(DROP)
    expect(page.get_by_role("button", name="Remove photo.png")).to_be_visible()
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".markdown")).to_contain_text("image_url")
    visit(page, "/runs?user=customer-7")
    expect(page.locator("tbody tr")).to_have_count(1)


def cards_show_what_will_happen(profile: BrowserContext, page: Page, stage: Stage, approver: str) -> None:
    write = stage.run(call("writeFile", path="list.txt", content="milk\nbeer\n"), user="customer-7")
    stage.run(call("editFile", path="list.txt", old="milk", new="tea"))
    stage.run(call("shell", command="echo \u202eone"))
    stage.run(call("askUser", question=MARKUP, choices=["Red", "Blue"]))
    phone = window(profile, stage, approver)
    expect(phone.get_by_role("navigation").get_by_role("link")).to_have_count(1)
    cards = phone.locator("article")
    expect(cards).to_have_count(3)
    expect(cards.nth(0)).to_contain_text("For customer-7")
    expect(cards.nth(0)).to_contain_text("It replaces list.txt")
    expect(cards.nth(0).locator("del, ins")).to_have_text(["- bread", "+ beer"])
    expect(cards.nth(1).locator("del, ins")).to_have_text(["- milk", "+ tea"])
    expect(cards.nth(2).locator("pre").first).to_have_text("echo U+202Eone")
    look(phone, "approver")

    go(page, "Inbox")
    page.get_by_role("button", name="Blue").click()
    cards.nth(1).get_by_role("button", name="Deny").click()
    expect(page.locator("article").nth(1)).to_contain_text("Denied by manager-1")
    stage.post(f"runs/{write['approvals'][0]['id']}/approve", {})
    expect(cards.nth(0)).to_contain_text("Approved by operator")
    phone.close()

    page.locator("article").nth(2).get_by_role("link").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".timeline")).to_contain_text("not run")
    expect(page.locator(".timeline")).to_contain_text("For a person")
    expect(page.locator(".run .badge", has_text="waiting")).to_have_count(0)


def delegates_show_as_they_run(page: Page) -> None:
    say(page, "failing", call("delegate", worker="t0.w0", task="fail"))
    expect(page.locator(".timeline summary", has_text="t0.w0").first).to_contain_text("error")
    say(page, "background", call("delegate", worker="t0.w0", task="slow", background=True))
    expect(page.locator(".working")).to_contain_text("t0.w0")
    expect(page.locator(".spent")).to_contain_text(re.compile(r"\d\.\d s · [1-9]"))
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".working")).to_have_count(0)


def text_is_right_across_a_restart(profile: BrowserContext, page: Page, stage: Stage) -> None:
    say(page, "restart", "slow")
    expect(page.locator(".draft")).to_have_text("Attempt 2")
    others = [window(profile, stage) for _ in range(3)]
    for other in others:
        expect(other.get_by_role("status")).to_have_text("Live")
        visit(other, "/chat/clerk?conversation=restart")
        expect(other.get_by_role("button", name="Cancel")).to_be_visible()

    stage.kill()
    expect(page.get_by_role("status")).to_contain_text("Offline")
    visit(others[0], "/chat/clerk?conversation=long")
    expect(others[0].get_by_role("alert")).to_contain_text("does not answer")
    stage.start()
    expect(others[0].locator(".asked")).to_have_count(20)
    expect(page.locator(".draft")).not_to_contain_text("Attempt 2")
    finish.set()
    for each in [page, *others[1:]]:
        expect(each.locator(".markdown")).to_have_text("Attempt 3 is whole.")


def a_callers_token_is_told_apart(profile: BrowserContext, stage: Stage) -> None:
    page = window(profile, stage, CALLER_TOKEN)
    expect(page.get_by_role("alert")).to_contain_text("the caller's token opens only the protocol routes")


def main(binary: str, root: str, issuer: str, approver: str) -> None:
    stage = Stage(binary, Path(root))
    settings = set_up(stage, issuer)
    try:
        with chromium(expected_errors=("401", "403", "net::ERR_CONNECTION", "net::ERR_INCOMPLETE")) as profile:
            page = window(profile, stage)
            a_large_team_can_be_read(page)
            problems_and_services_follow_the_files(page, stage, settings)
            a_long_chat_is_found_and_read_whole(page, stage)
            a_user_sends_a_photo(page, stage)
            cards_show_what_will_happen(profile, page, stage, approver)
            delegates_show_as_they_run(page)
            a_callers_token_is_told_apart(profile, stage)
            text_is_right_across_a_restart(profile, page, stage)
    finally:
        stage.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
