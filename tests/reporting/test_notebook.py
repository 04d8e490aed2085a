import json
import re
from pathlib import Path

import pytest

import featreport as fr

TOUR = Path(__file__).parents[2] / "docs" / "tour.ipynb"


def test_every_style_in_a_notebook_is_scoped(study):
    for html in (study._repr_html_(), fr.report(study)._repr_html_()):
        (sheet,) = re.findall(r"(?s)<style>(.*?)</style>", html)
        rules = re.findall(r"([^{}]+)\{", re.sub(r"(?s)/\*.*?\*/|\([^()]*\)", "", sheet))
        selectors = [
            re.sub(r"\(.*?\)", "", rule).split(",") for rule in rules if "@media" not in rule
        ]
        assert len(selectors) > 20
        assert all(each.strip().startswith(".featreport") for group in selectors for each in group)


def test_the_tour_is_kept_without_outputs():
    assert not any(cell.get("outputs") for cell in json.loads(TOUR.read_bytes())["cells"])


@pytest.mark.notebook
def test_the_tour_runs_and_shows_each_result(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(TOUR, as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if "Warning" in output.get("text", "")]
    shown = [output["data"] for output in outputs if "data" in output]
    pages = "".join(data.get("text/html", "") for data in shown)
    for phrase in ("This linear model", "Residual standard error", "lowest AIC", "Held-out error"):
        assert phrase in pages
    assert sum("image/png" in data for data in shown) == 3
    assert (tmp_path / "ozone.html").is_file()
