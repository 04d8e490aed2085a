"""Reports as Chromium lays them out."""

import shutil

import pytest

import featreport as fr

pytestmark = pytest.mark.browser

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CLIPPED_LABELS = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.closest("svg").getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1
        || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
}).map(text => text.textContent)"""
STYLES = """nodes => nodes.map(node => getComputedStyle(node))
    .map(style => [...style].map(name => style.getPropertyValue(name)))"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "The browser tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def addresses(demo, study, logistic, awkward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    reports = {"demo": demo, "study": fr.report(study), "awkward": awkward}
    reports["logistic"] = fr.report(logistic, fr.cross_validate(logistic), fr.anova(logistic))
    return {name: each.save(folder / f"{name}.html").as_uri() for name, each in reports.items()}


@pytest.mark.parametrize("width", [320, 768, 1280])
@pytest.mark.parametrize("name", ["demo", "study", "logistic", "awkward"])
def test_nothing_overflows_and_nothing_is_fetched(name, width, browser, addresses):
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(addresses[name])
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("svg text").count() > 20 and page.evaluate(CLIPPED_LABELS) == []
        assert page.locator("script").count() == 0
        assert fetched == [addresses[name]]


def test_a_phone_shows_the_answer_at_once_and_folds_work_without_scripts(browser, addresses, study):
    with browser.new_page(
        viewport={"width": 375, "height": 667}, java_script_enabled=False
    ) as page:
        page.goto(addresses["study"])
        verdict = page.get_by_text(study.verdict).bounding_box()
        assert verdict["y"] + verdict["height"] < 667
        folded = page.get_by_text("Terms that were never chosen")
        assert not folded.is_visible()
        page.get_by_text("Stability as a table").click()
        assert folded.is_visible()


def test_numbers_are_right_aligned(browser, addresses):
    with browser.new_page() as page:
        page.goto(addresses["demo"])
        cell = page.get_by_role("cell", name="-106.994")
        assert cell.evaluate("cell => getComputedStyle(cell).textAlign") == "right"


@pytest.mark.parametrize(
    ("scheme", "media", "is_dark"),
    [("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)],
)
def test_plots_follow_the_page_s_colours(scheme, media, is_dark, browser, addresses):
    with browser.new_page() as page:
        page.emulate_media(color_scheme=scheme, media=media)
        page.goto(addresses["study"])
        paper, ink = (
            page.evaluate(f"getComputedStyle(document.body).{name}.match(/\\d+/g).map(Number)")
            for name in ("backgroundColor", "color")
        )
        light, dark = (ink, paper) if is_dark else (paper, ink)
        assert min(light) > 200 and max(dark) < 60
        title = page.locator("svg text", has_text="Stability across folds")
        assert title.evaluate("text => getComputedStyle(text).fill") in (
            "currentcolor",
            f"rgb{tuple(ink)}",
        )


def test_a_result_leaves_the_notebook_around_it_alone(browser, study):
    host = (
        "<div id=host><h1>a</h1><p>b <code>c</code></p><pre>d</pre><table><tr><td>e</table>"
        "<details><summary>f</summary></details><svg><path d='M0 0h9'/></svg></div>"
    )
    with browser.new_page() as page:
        page.set_content(host)
        before = page.locator("#host *").evaluate_all(STYLES)
        page.set_content(host + study._repr_html_() + fr.report(study)._repr_html_())
        assert page.locator("#host *").evaluate_all(STYLES) == before
