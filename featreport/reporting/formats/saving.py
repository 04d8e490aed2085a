"""Writing a report to disk, whole or not at all."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from featreport.core.errors import FeatreportError
from featreport.core.files import is_input, refuse_input, write_whole
from featreport.rcheck.records import is_record

SUFFIXES = (".html", ".docx", ".md", ".json", ".tex")
# A figure is named for its content, so an earlier report's links hold until it is replaced.
_FIGURE_NAME = re.compile(r"[a-z_]+-[0-9a-f]{10}\.svg")


def check_report_path(path: str | os.PathLike[str], suffixes: Sequence[str] = SUFFIXES) -> Path:
    """The path, if a report can be saved there."""
    if not isinstance(path, str | os.PathLike):
        raise FeatreportError(f"A report's path must be text or a Path; got {path!r}.")
    refuse_input(path)
    target = Path(os.path.expanduser(path))
    if target.suffix.lower() not in suffixes:
        cause = f"the name must end in {', '.join(suffixes[:-1])} or {suffixes[-1]}"
    elif not os.path.isdir(target.parent):
        cause = f"there is no folder {target.parent}"
    elif os.path.isdir(target):
        cause = "it is a folder"
    elif not os.access(target.parent, os.W_OK):
        cause = f"the folder {target.parent} is not writable"
    elif os.path.exists(target) and not os.access(target, os.W_OK):
        cause = "the file is read-only"
    elif is_record(target):
        cause = "it holds R's recorded answers"
    else:
        return target
    raise FeatreportError(f"Cannot save the report as {target}: {cause}.")


def figure_folder(target: Path) -> Path:
    return target.with_name(f"{target.stem}_figures")


def write_report(target: Path, text: str | bytes, figures: Mapping[str, str] | None = None) -> None:
    """Write the text, and any figures by file name. A failure leaves the disk as it was."""
    folder = figure_folder(target)
    try:
        with ExitStack() as undo:
            if figures and not folder.is_dir():
                folder.mkdir()
                undo.callback(folder.rmdir)
            for name, drawing in (figures or {}).items():
                if not (folder / name).exists():
                    undo.callback((folder / name).unlink, missing_ok=True)
                write_whole(folder / name, drawing)
            write_whole(target, text)
            undo.pop_all()
    except OSError as error:
        raise FeatreportError(f"Cannot save the report as {target}: {error}.") from error
    if figures is not None:
        with suppress(OSError):  # the report is saved, whether or not old figures can be cleared
            for old in folder.iterdir():
                if (
                    old.name not in figures
                    and _FIGURE_NAME.fullmatch(old.name)
                    and not is_input(old)
                ):
                    old.unlink()
