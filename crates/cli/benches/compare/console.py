"""Opens each page of a console: console.py URL TOKEN. Prints the milliseconds until it is drawn, and its largest answer."""

import json
import shutil
import sys
import time

from playwright.sync_api import Response, sync_playwright

PAGES = {
    "inbox": ".empty",
    "team": ".member",
    "worker/t0.w0": ".chip",
    "library": "article",
    "discover": ".results",
    "chat": ".member",
    "runs": "tbody",
    "triggers": ".empty",
    "insights": ".chart",
    "problems": "article, .empty",
    "inventory": ".results",
    "services": ".empty, tbody",
}


def main(url: str, token: str) -> None:
    figures: dict[str, tuple[float, int]] = {}
    answers: list[Response] = []
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.on("response", lambda answer: answers.append(answer))
        page.goto(f"{url}/#token={token}")
        for address, content in PAGES.items():
            page.goto(f"{url}/#/nowhere")
            page.wait_for_timeout(3000)
            answers.clear()
            start = time.perf_counter()
            page.goto(f"{url}/#/{address}")
            page.wait_for_function("content => document.querySelector(`main :is(${content})`)", arg=content)
            millis = (time.perf_counter() - start) * 1000
            page.get_by_text("Loading…").first.wait_for(state="detached")
            figures[address] = (millis, max(len(answer.body()) for answer in list(answers)))
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
