"""Take the manual's screenshots again, from a demo that this starts. It needs Chromium.

.venv/bin/python scripts/screenshots.py
"""

import shutil
import signal
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
WIDTH = 1_100
#: The address after the project's → the image's name and height.
PAGES = {
    "": ("overview", 790),
    "annotator?name=simulated-2@example.com": ("annotator", 760),
    "items?text=tribal": ("items", 640),
    # The first of those items.
    "review?id={item}": ("review", 748),
    "score": ("score", 1_010),
}


def take_screenshots(welcome: str) -> None:
    """`welcome` is what the demo printed."""
    printed = dict(line.split() for line in welcome.splitlines() if len(line.split()) == 2)
    email, password = printed["E-mail:"], printed["Password:"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page = browser.new_page(http_credentials={"username": email, "password": password})
        item = ""
        for address, (name, height) in PAGES.items():
            page.goto(printed["Pages:"] + address.format(item=item))
            save(page, name, height)
            if name == "items":
                item = page.locator("a[href*='item?']").first.inner_text().split()[-1]

        # This request would make Label Studio call GitHub.
        page.route("**/heidi-tips*", lambda route: route.abort())
        page.goto(printed["Address:"])
        page.fill("#email", email)
        page.fill("#password", password)
        page.keyboard.press("Enter")
        page.get_by_text("Label All Tasks").click()
        page.locator("input:checked").first.wait_for(state="attached")
        save(page, "labelling", 560)


def save(page: Page, name: str, height: int) -> None:
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.wait_for_load_state("networkidle")
    page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    command = [sys.executable, "-m", "lewidi_plugin", "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            lines = takewhile(lambda line: "Ctrl-C stops" not in line, demo.stdout or ())
            take_screenshots("".join(lines))
        finally:
            demo.send_signal(signal.SIGINT)
