"""R's answers in a file, for checks on machines without R. docs/checking.md gives the format."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from featreport.core.errors import FeatreportError
from featreport.core.files import write_whole
from featreport.rcheck.messages import fingerprint
from featreport.rcheck.questions import Question
from featreport.rcheck.session import Answer

FORMAT, VERSION = "featreport-check", 1


def _data_hash(question: Question) -> str:
    models = (part for part in question.request.values() if isinstance(part, dict))
    return fingerprint([*(model["data"] for model in models), *question.request.get("folds", ())])


def _path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise FeatreportError(f"A record's path must be text or a Path; got {path!r}.")
    return Path(os.path.expanduser(path))


def _load(path: Path) -> dict[str, Any] | None:
    """The content of a record of any version, or None for another kind of file."""
    try:
        record = json.loads(path.read_bytes())
    except OSError as error:
        raise FeatreportError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and record.get("format") == FORMAT else None


def is_record(path: Path) -> bool:
    return path.is_file() and _load(path) is not None


def _stored(path: Path) -> dict[tuple[str, str], Answer]:
    """A record's answers, by title and hash."""
    record: Any = _load(path)
    if record and record.get("version", VERSION) != VERSION:
        raise FeatreportError(
            f"{path} has format version {record['version']}, and this featreport reads "
            f"version {VERSION}. Upgrade featreport."
        )
    try:
        return {
            (check["title"], check["data_sha256"]): Answer(
                {name: float(value) for name, value in check["values"].items()},
                tuple(map(str, check.get("warnings", ()))),
                str(check.get("r_version", record["r_version"])),
            )
            for check in record["checks"]
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FeatreportError(f"{path} is not a file that `check --record` wrote.") from error


def answers_to_keep(path: str | os.PathLike[str]) -> dict[tuple[str, str], Answer]:
    """What a record at this path already holds. Any other file there is an error."""
    target = _path(path)
    if not target.parent.is_dir():
        raise FeatreportError(f"Cannot write {target}: there is no folder {target.parent}.")
    if not target.exists() or (target.is_file() and not target.stat().st_size):
        return {}
    if not is_record(target):
        raise FeatreportError(
            f"{target} exists and is not a record of R's answers, so it was left as it is. "
            "Choose another name for the record."
        )
    if not os.access(target, os.W_OK):
        raise FeatreportError(f"Cannot write {target}: the file is read-only.")
    return _stored(target)


def write_record(
    path: str | os.PathLike[str], questions: Sequence[Question], answers: Sequence[Answer]
) -> None:
    """Add the answers to the file. Only one to the same question on the same data is replaced."""
    keys = [(question.title, _data_hash(question)) for question in questions]
    stored = answers_to_keep(path) | dict(zip(keys, answers, strict=True))
    r_version = next(iter(stored.values())).r_version
    checks = [
        {
            "title": title,
            "data_sha256": data_hash,
            # Numbers are stored as text, since JSON has no NaN or infinity.
            "values": {name: repr(value) for name, value in answer.values.items()},
            **({"warnings": answer.warnings} if answer.warnings else {}),
            **({"r_version": answer.r_version} if answer.r_version != r_version else {}),
        }
        for (title, data_hash), answer in stored.items()
    ]
    record = {"format": FORMAT, "version": VERSION, "r_version": r_version, "checks": checks}
    try:
        write_whole(_path(path), json.dumps(record, indent=1, ensure_ascii=False) + "\n")
    except OSError as error:
        raise FeatreportError(f"Cannot write {path}: {error.strerror}.") from error


def read_record(
    path: str | os.PathLike[str], questions: Sequence[Question]
) -> tuple[list[Question], list[Answer]]:
    """The questions in the form that the record answers, and its answers."""
    stored, answered, answers = _stored(_path(path)), [], []
    titles = {title for title, _ in stored}
    for question in questions:
        if question.title not in titles:
            question = question.as_once_recorded or question
        key = (question.title, _data_hash(question))
        if key not in stored:
            known = question.title in titles
            cause = "was recorded on different data for" if known else "holds no answer for"
            raise FeatreportError(f"{path} {cause} {question.title}. Record it again with R.")
        answered.append(question)
        answers.append(stored[key])
    return answered, answers
