"""Every kind of report on a phone, on a desk and on paper, in Chromium and in Firefox."""

import base64
import io
import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from reporting.test_browser import CLIPPED_LABELS, FLAGS

import featreport as fr

pytestmark = pytest.mark.browser

KINDS = ["demo", "study", "fit", "wide", "folds", "searches", "tests", "table"]
NAMES_OUT_OF_VIEW = """() => [...document.querySelectorAll(".fr-table")].filter(box => {
    box.scrollLeft = 9999;
    const name = box.querySelector("th").getBoundingClientRect();
    const outer = box.getBoundingClientRect();
    return name.left < outer.left - 1 || box.scrollLeft && name.width > 0.7 * outer.width;
}).map(box => box.innerText.slice(0, 60))"""
HIDDEN_ERRORS = """() => [...document.querySelectorAll("thead th")].filter(head =>
    head.innerText == "± SE" && head.getBoundingClientRect().right
        > head.closest(".fr-table").getBoundingClientRect().right + 1).length"""


@pytest.fixture(scope="module")
def pages(demo, study, logistic, tmp_path_factory):
    cars, folder = fr.load_dataset("mtcars"), tmp_path_factory.mktemp("pages")
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 71))).add_prefix("x")
    formula, full = "mpg ~ wt + hp + qsec + factor(cyl)", fr.lm("mpg ~ wt + hp * factor(am)", cars)
    searches = (fr.best_subsets, fr.lasso, fr.mrmr, fr.pls_vip)
    reports = {
        "demo": demo,
        "study": fr.report(study),
        "fit": fr.report(logistic, fr.cross_validate(logistic)),
        "wide": fr.report(fr.lm("x0 ~ .", wide)),
        "folds": fr.report(fr.compare(["mpg ~ wt", "mpg ~ wt + hp", formula], cars, folds=5)),
        "searches": fr.report(fr.step(full), *(search(formula, cars) for search in searches)),
        "tests": fr.report(
            fr.anova(full), full.diagnose(), fr.average(fr.best_subsets(formula, cars))
        ),
        "table": fr.table([fr.univariable(logistic), logistic], statistic=["interval", "p_value"]),
    }
    return {name: each.save(folder / f"{name}.html") for name, each in reports.items()}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=FLAGS
        ).new_page()

        def show(path, width):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(path.as_uri())
            return page.evaluate

        def as_pdf(path):
            page.goto(path.as_uri())
            return page.pdf(format="A4")

        yield show, as_pdf


@contextmanager
def firefox():
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = shutil.which("firefox") or ""
    options.set_preference("network.dns.disabled", True)  # it needs nothing but our files
    service = webdriver.FirefoxService(shutil.which("geckodriver") or "geckodriver")
    with webdriver.Firefox(options, service) as driver:

        def show(path, width):
            # Its window cannot be as narrow as a phone, but a frame can.
            host = path.with_suffix(f".{width}.html")
            host.write_text(f'<iframe src="{path.name}" width={width} height=800></iframe>')
            driver.get(host.as_uri())
            driver.switch_to.frame(0)
            return lambda function: driver.execute_script(f"return ({function})()")

        def as_pdf(path):
            driver.get(path.as_uri())
            return base64.b64decode(driver.print_page())

        yield show, as_pdf


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request):
    with request.param() as actions:
        yield actions


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("kind", KINDS)
def test_on_a_screen(browser, pages, kind, width):
    run = browser[0](pages[kind], width)
    run("() => document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert run("() => document.documentElement.scrollWidth") <= width
    assert width < 1280 or run(HIDDEN_ERRORS) == 0
    assert run(CLIPPED_LABELS) == []
    assert run(NAMES_OUT_OF_VIEW) == []


@pytest.mark.parametrize("kind", KINDS)
def test_on_paper(browser, pages, kind):
    from pypdf import PdfReader

    sheets = [page.extract_text() for page in PdfReader(io.BytesIO(browser[1](pages[kind]))).pages]
    text = "".join("".join(sheets).split())
    assert len(sheets[0]) > 300
    wanted = {"wide": [f"x{j}" for j in range(1, 71)], "table": ["Deviance"]}
    assert [each for each in wanted.get(kind, ["summary)"]) if each not in text] == []
    assert kind != "wide" or text.count("x70") >= 3  # in the table, R's summary and the R code
    assert kind != "demo" or "746.188" in "".join(sheets[0].split())
