"""Word and LaTeX, as their own programs read them."""

import subprocess

import docx
import pytest

import featreport as fr


@pytest.fixture(scope="module")
def paper(logistic):
    labels = {"glu": "50% of $5 & {x}_1^2 \\input{y} [a] *b* <c> #", "bmi": "Größe – a×b"}
    models = {"Crude": fr.univariable(logistic), "Adjusted": logistic}
    shown = ["interval", "p_value"]
    return fr.table(
        models, exponentiate=True, labels=labels, stars=True, statistic=shown, title="R&D"
    )


def text_of(pdf):
    from pypdf import PdfReader

    return " ".join(" ".join(page.extract_text() for page in PdfReader(pdf).pages).split())


def test_word_has_real_headings_tables_captions_and_sharp_figures(demo, tmp_path):
    path = demo.save(tmp_path / "demo.docx")
    document = docx.Document(path)
    styles = [paragraph.style.name for paragraph in document.paragraphs]
    assert styles[:3] == ["Title", "Heading 1", "Verdict"] and "Heading 2" in styles
    assert styles.count("Caption") == len(document.tables) + len(document.inline_shapes)
    assert "746.188" in [cell.text for cell in document.tables[0].rows[1].cells]
    images = [part.image for part in document.part.package.image_parts]
    assert len(images) == demo.html().count("<svg") and {image.horz_dpi for image in images} == {
        300
    }
    assert path.read_bytes() == demo.save(tmp_path / "again.docx").read_bytes()


@pytest.mark.filterwarnings("ignore:Glyph")
def test_word_keeps_awkward_text(awkward, tmp_path):
    document = docx.Document(awkward.save(tmp_path / "awkward.docx"))
    assert document.paragraphs[0].text == awkward.title
    assert any(
        "<img src=x>" in cell.text for each in document.tables for cell in each.column_cells(0)
    )


@pytest.mark.typeset
def test_libreoffice_breaks_no_figure_across_lines(demo, paper, tmp_path):
    files = [demo.save(tmp_path / "demo.docx"), paper.save(tmp_path / "paper.docx")]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "pdf",
        "--outdir",
        tmp_path,
        *files,
    ]
    subprocess.run(command, check=True, capture_output=True)
    for file in files:
        text = text_of(file.with_suffix(".pdf"))
        cells = (
            cell.text
            for each in docx.Document(file).tables
            for row in each.rows
            for cell in row.cells
        )
        assert [
            cell for cell in cells if cell[-1:].isdigit() and " " not in cell and cell not in text
        ] == []
    assert "Table 1. R&D" in text


@pytest.mark.typeset
def test_the_latex_compiles(demo, paper, mtcars, tmp_path):
    tiny = fr.table(fr.lm("I(mpg * 1e-12) ~ factor(cyl) * wt", mtcars), statistic="std_error")
    curved = fr.table(fr.glm("am ~ poly(wt, 2)", mtcars, "binomial"), exponentiate=True)
    body = "\n".join(each.latex() for each in (paper, demo, tiny, curved))
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}", "utf-8")
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=batchmode", "paper"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "Overfull" not in (tmp_path / "paper.log").read_text("latin-1")
    text = text_of(tmp_path / "paper.pdf")
    assert "50% of $5 &" in text and "746.188" in text.replace(" ", "").replace(":", ".")
