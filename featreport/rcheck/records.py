"""R's answers in a file, for checks on machines without R. docs/checking.md gives the format."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from featreport.core.errors import FeatreportError, spoken
from featreport.core.files import locked, write_whole
from featreport.rcheck.checksums import Checksums, checksums, differences, is_reordered
from featreport.rcheck.live.messages import fingerprint
from featreport.rcheck.live.session import Answer
from featreport.rcheck.questions.fits import Question

FORMAT, VERSION = "featreport-check", 2
_ROW_NUMBERS = re.compile(r"subset = c\([\d:, ]+\)")


@dataclass(frozen=True)
class _Entry:
    """An answer, and what it knows of its data: a hash if version 1 wrote it, or else sums."""

    title: str
    answer: Answer
    about: dict[str, Any]  # the file's fields for the data

    @property
    def is_hashed(self) -> bool:
        return "data" not in self.about


@dataclass(frozen=True)
class _Data:
    """What a question is asked about."""

    request: dict[str, Any]

    @cached_property
    def sha256(self) -> str:
        models = (part for part in self.request.values() if isinstance(part, dict))
        return fingerprint([*(model["data"] for model in models), *self.request.get("folds", ())])

    @cached_property
    def about(self) -> dict[str, Any]:
        tables: list[Checksums] = []
        for table in map(checksums, _tables_in(self.request)):
            tables += [] if table in tables else [table]
        folds = self.request.get("folds")
        return {"data": tables} | ({"folds_sha256": fingerprint(folds)} if folds else {})

    def differences(self, entry: _Entry) -> list[str]:
        if entry.is_hashed:
            return [] if entry.about["data_sha256"] == self.sha256 else [""]
        if len(entry.about["data"]) != len(self.about["data"]):
            return ["the models no longer use the same tables"]
        pairs = zip(entry.about["data"], self.about["data"], strict=True)
        found = list(dict.fromkeys(phrase for pair in pairs for phrase in differences(*pair)))
        has_other_folds = entry.about.get("folds_sha256") != self.about.get("folds_sha256")
        return found or (["the folds differ"] if has_other_folds else [])

    def is_reordered(self, entry: _Entry) -> bool:
        return not entry.is_hashed and any(
            map(is_reordered, entry.about["data"], self.about["data"], strict=False)
        )


def _tables_in(part: object) -> Iterator[dict[str, Any]]:
    if isinstance(part, dict) and "data" in part:
        yield part["data"]
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from _tables_in(inner)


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
    except ValueError, RecursionError:
        return None
    return record if isinstance(record, dict) and record.get("format") == FORMAT else None


def is_record(path: Path) -> bool:
    return path.is_file() and _load(path) is not None


def _stored(path: Path) -> list[_Entry]:
    record: Any = _load(path)
    if record and record.get("version", 1) not in range(1, VERSION + 1):
        raise FeatreportError(
            f"{path} has format version {record['version']}, and this featreport reads "
            f"versions up to {VERSION}. Upgrade featreport."
        )
    try:
        return [_entry(check, record["r_version"]) for check in record["checks"]]
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise FeatreportError(f"{path} is not a file that `check --record` wrote.") from error


def _entry(check: dict[str, Any], r_version: str) -> _Entry:
    answer = Answer(
        {name: float(value) for name, value in check["values"].items()},
        tuple(map(str, check.get("warnings", ()))),
        str(check.get("r_version", r_version)),
    )
    if "data" not in check:
        return _Entry(str(check["title"]), answer, {"data_sha256": check["data_sha256"]})
    for table in check["data"]:  # so that a damaged file fails here, and not in a comparison
        differences(table, table | {"rows": int(table["rows"])})
        is_reordered(table, table)
    about: dict[str, Any] = {
        name: check[name] for name in ("data", "folds_sha256") if name in check
    }
    return _Entry(str(check["title"]), answer, about)


def _renamed(answer: Answer, rename: Callable[[str], str]) -> Answer:
    return replace(answer, values={rename(name): value for name, value in answer.values.items()})


def answers_to_keep(path: str | os.PathLike[str]) -> list[_Entry]:
    """What a record at this path already holds. Any other file there is an error."""
    target = _path(path)
    if not target.parent.is_dir():
        raise FeatreportError(f"Cannot write {target}: there is no folder {target.parent}.")
    if not target.exists() or (target.is_file() and not target.stat().st_size):
        return []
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
    try:
        with locked(_path(path)):  # or another process could add an answer between these two
            write_whole(_path(path), _with_answers(answers_to_keep(path), questions, answers))
    except OSError as error:
        raise FeatreportError(f"Cannot write {path}: {error.strerror}.") from error


def _with_answers(
    entries: list[_Entry], questions: Sequence[Question], answers: Sequence[Answer]
) -> str:
    for question, answer in zip(questions, answers, strict=True):
        data = _Data(question.request)
        same = (
            place
            for place, entry in enumerate(entries)
            if entry.title == question.title and not data.differences(entry)
            if not data.is_reordered(entry)  # folds and lags give each order its own answer
        )
        shared = _renamed(answer, question.ids.numbered)
        place = next(same, len(entries))
        entries[place : place + 1] = [_Entry(question.title, shared, data.about)]
    r_version = entries[0].answer.r_version
    checks = [
        {
            "title": entry.title,
            **entry.about,
            # Numbers are stored as text, since JSON has no NaN or infinity.
            "values": {name: repr(value) for name, value in answer.values.items()},
            **({"warnings": answer.warnings} if answer.warnings else {}),
            **({"r_version": answer.r_version} if answer.r_version != r_version else {}),
        }
        for entry in entries
        for answer in [entry.answer]
    ]
    record = {"format": FORMAT, "version": VERSION, "r_version": r_version, "checks": checks}
    return json.dumps(record, indent=1, ensure_ascii=False) + "\n"


@dataclass(frozen=True)
class Recorded:
    questions: list[Question]  # in the form that the record answers
    answers: list[Answer]
    lacking: list[str]  # a phrase for each optional question that it does not answer
    reordered: set[str]  # the models whose rows have another order than R saw


def read_record(path: str | os.PathLike[str], questions: Sequence[Question]) -> Recorded:
    stored, found = _stored(_path(path)), Recorded([], [], [], set())
    titles, hashed = {entry.title for entry in stored}, set()
    for question in questions:
        if question.title not in titles:
            question = question.as_once_recorded or question
        data = _Data(question.request)
        entries = [entry for entry in stored if _is_about(entry, question, data)]
        fitting = [entry for entry in entries if not data.differences(entry)]
        if not fitting and question.optional:
            # Version 1 had no tables, and its files read as they always did.
            found.lacking.extend([] if question.model in hashed else [question.optional])
            continue
        if not fitting:
            raise FeatreportError(_no_answer(path, question, data, entries))
        entry = min(fitting, key=data.is_reordered)
        found.questions.append(question)
        found.answers.append(_renamed(entry.answer, question.ids.named))
        hashed |= {question.model} if entry.is_hashed else set()
        found.reordered.update([question.model] if data.is_reordered(entry) else [])
    return found


def _is_about(entry: _Entry, question: Question, data: _Data) -> bool:
    """A search lists the rows that it uses, whose numbers change with their order."""
    if entry.title == question.title:
        return True
    bare = (_ROW_NUMBERS.sub("", title) for title in (entry.title, question.title))
    return len(set(bare)) == 1 and not data.differences(entry) and data.is_reordered(entry)


def _no_answer(path: object, question: Question, data: _Data, entries: Sequence[_Entry]) -> str:
    if not entries:
        return f"{path} holds no answer for {question.title}. Record it again with R."
    nearest = min((data.differences(e) for e in entries if not e.is_hashed), key=len, default=[])
    how = f": {spoken(nearest)}" if nearest else ""
    return (
        f"{path} was recorded on different data for {question.title}{how}. If the data is as it "
        "should be, record it again with R."
    )
