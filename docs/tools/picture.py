"""Draw docs/report.png, the top of a report. It needs Playwright and Chromium."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import featreport as fr

WIDTH = 940

if __name__ == "__main__":
    report = fr.report(fr.select("Ozone ~ .", fr.load_dataset("airquality")))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
        page.set_content(report.html())
        end = page.get_by_role("heading", name="The recommended model").bounding_box()["y"]
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": end - 20}
        page.screenshot(path=Path(__file__).parents[1] / "report.png", clip=clip, full_page=True)
