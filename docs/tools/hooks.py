"""What MkDocs needs beyond the pages in docs/, which are written to be read in the repository."""

import inspect
import re
from collections import defaultdict
from pathlib import Path

from mkdocs.structure.files import File
from reference import ROW, described, entries

import featreport as fr

ROOT = Path(__file__).parents[2]
FROM_ROOT = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
MODULES = {"reference.md": "featreport", "scikit-learn.md": "featreport.sklearn"}


def on_files(files, config):
    """Add the README and the changelog, and a page of mkdocstrings for each public name."""
    pages = {name: _read(source).replace("](docs/", "](") for name, source in FROM_ROOT.items()}
    members = defaultdict(list)
    for _, path in entries(_read("docs/reference.md")):
        owner, _, name = (path or "").rpartition(".")
        if owner and _has_entry(path):
            members[owner].append(name)
    for name in fr.__all__:
        # In two folders, since not every file system tells `lasso` from `Lasso`.
        folder = "classes" if inspect.isclass(getattr(fr, name)) else "functions"
        options = f"    options:\n      heading_level: 1\n      members: {members[name]}\n"
        pages[f"{folder}/{name}.md"] = f"---\ntitle: {name}\n---\n::: featreport.{name}\n{options}"
    selectors = [name for _, name in entries(_read("docs/scikit-learn.md")) if name]
    pages["classes/selectors.md"] = "# scikit-learn selectors\n" + "".join(
        f"\n::: featreport.sklearn.{name}\n    options:\n      members: [fit, transform]\n"
        for name in selectors
    )
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown, page, **_):
    if module := MODULES.get(page.file.src_uri):
        markdown = "\n".join(_linked(line, module, path) for line, path in entries(markdown))
    markdown = re.sub(r"\]\((\.\./)?CHANGELOG\.md", "](changelog.md", markdown)
    # The site holds no source code, so a link to some becomes its path.
    return re.sub(r"\[([^]]+)\]\(\.\./([^)]+)\)", r"`\2`", markdown)


def on_page_content(html, **_):
    return html.replace("array - like", "array-like")  # mkdocstrings takes it for a subtraction


def _linked(line: str, module: str, path: str | None) -> str:
    """A row of names leads to the name's full entry, or else to its class's."""
    if not (path and ROW.match(line)):
        return line
    target = path if _has_entry(path) else path.partition(".")[0]
    return re.sub(r"`.*?`", lambda call: f"[{call[0]}][{module}.{target}]", line, count=1)


def _has_entry(path: str) -> bool:
    owner, _, name = path.rpartition(".")
    return not owner or described(getattr(fr, owner), name)[1]


def _read(path: str) -> str:
    return (ROOT / path).read_text("utf-8")
