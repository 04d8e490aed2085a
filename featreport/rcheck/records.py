"""R's answers in a file, for checks on machines without R. docs/checking.md gives the format."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from featreport.core.errors import FeatreportError
from featreport.core.files import write_whole
from featreport.rcheck.messages import fingerprint
from featreport.rcheck.questions import Question
from featreport.rcheck.session import Answers

FORMAT, VERSION = "featreport-check", 1


def _data_hash(question: Question) -> str:
    models = (part for part in question.request.values() if isinstance(part, dict))
    return fingerprint([*(model["data"] for model in models), *question.request.get("folds", ())])


def write_record(path: str | os.PathLike[str], questions: Sequence[Question], got: Answers) -> None:
    checks = [
        # Numbers are stored as text, since JSON has no NaN or infinity.
        {
            "title": asked.title,
            "data_sha256": _data_hash(asked),
            "values": {k: repr(v) for k, v in answer.items()},
        }
        for asked, answer in zip(questions, got.answers, strict=True)
    ]
    record = {"format": FORMAT, "version": VERSION, "r_version": got.r_version, "checks": checks}
    try:
        write_whole(path, json.dumps(record, indent=1, ensure_ascii=False) + "\n")
    except OSError as error:
        raise FeatreportError(f"Cannot write {path}: {error.strerror}.") from error


def read_record(path: str | os.PathLike[str], questions: Sequence[Question]) -> Answers:
    try:
        record = json.loads(Path(path).read_bytes())
        if record["format"] != FORMAT:
            raise KeyError("format")
        if record["version"] != VERSION:
            raise FeatreportError(
                f"{path} has format version {record['version']}, and this featreport reads "
                f"version {VERSION}. Upgrade featreport."
            )
        stored = {
            (check["title"], check["data_sha256"]): {
                k: float(v) for k, v in check["values"].items()
            }
            for check in record["checks"]
        }
        version = str(record["r_version"])
    except OSError as error:
        raise FeatreportError(f"Cannot read {path}: {error.strerror}.") from error
    except FeatreportError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FeatreportError(f"{path} is not a file that `check --record` wrote.") from error
    answers = []
    for question in questions:
        key = (question.title, _data_hash(question))
        if key not in stored:
            known = any(title == question.title for title, _ in stored)
            cause = "was recorded on different data for" if known else "holds no answer for"
            raise FeatreportError(f"{path} {cause} {question.title}. Record it again with R.")
        answers.append(stored[key])
    return Answers(version, answers)
