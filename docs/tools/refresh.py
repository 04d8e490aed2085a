"""Renew whatever the manual takes from the code: `python docs/tools/refresh.py [PAGE...]`."""

import sys
from pathlib import Path

from commands import with_help
from examples import with_outputs
from reference import with_docstrings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WRITERS = {"reference.md": with_docstrings, "commands.md": with_help}


def refreshed(page: Path) -> str:
    text = with_outputs(page.read_text("utf-8"))
    return WRITERS[page.name](text) if page.name in WRITERS else text


if __name__ == "__main__":
    for page in [Path(name) for name in sys.argv[1:]] or PAGES:
        text = refreshed(page)
        if text != page.read_text("utf-8"):
            page.write_text(text, "utf-8")
            print("Renewed", page.name)
