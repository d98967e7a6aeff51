"""Renew the manual's two pictures from the folder of `make demo`. Needs Chromium."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
demo = Path(sys.argv[1] if len(sys.argv) > 1 else "lcurve-demo").resolve()

shutil.copy(demo / "curves.png", HERE / "demo.png")
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1180, "height": 765})
    page.goto((demo / "report.html").as_uri())
    page.wait_for_selector("body.live")
    page.screenshot(path=HERE / "planner.png")
