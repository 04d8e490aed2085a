"""The manual shows what the code gives, its links lead somewhere, and it leaves nothing out."""

import re

import pytest
from examples import with_outputs
from reference import entries
from refresh import PAGES, ROOT, refreshed

import featreport as fr

NEEDS_R = {"checking.md"}
REFERENCE = (ROOT / "docs/reference.md").read_text("utf-8")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=pytest.mark.live_r if page.name in NEEDS_R else ())
        for page in PAGES
    ],
)
def test_a_page_shows_what_the_code_gives(page):
    advice = f"Run python docs/tools/refresh.py {page.relative_to(ROOT)}, and read the page again."
    assert page.read_text("utf-8") == refreshed(page), advice


@pytest.mark.parametrize(
    ("stale", "right"), [("", "1\n2\n"), ("1\n3\n", "1\n2\n"), ("0\n...\n", "1\n...\n")]
)
def test_a_stale_output_is_noticed(stale, right):
    page = "```python\nprint(1)\nprint(2)\n```\n\n```text\n{}```\n"
    assert with_outputs(page.format(stale)) == page.format(right)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", prose(ROOT / "README.md")))
    assert {page.name for page in PAGES} - linked == {"README.md"}


def test_the_reference_has_every_public_name():
    assert set(fr.__all__) - {name for _, name in entries(REFERENCE)} == set()
