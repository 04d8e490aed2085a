"""Sending requests to R, in a child process."""

import json
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featreport.core.errors import FeatreportError, RUnavailableError

_HOW_TO_GET_R = (
    "Install R 4.5 (for example: micromamba create -n r -c conda-forge r-base=4.5), put it on the "
    "PATH, and then, in featreport's folder, run: pip install '.[r]'\n"
    "Or record R's answers on a machine that has R (--record FILE), and check against them here "
    "(--against FILE)."
)

# Quantities and their values, in R's order.
Answer = dict[str, float]


@dataclass(frozen=True)
class Answers:
    r_version: str
    answers: list[Answer]


def ask_r(requests: Sequence[dict[str, Any]]) -> Answers:
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "requests"), Path(folder, "answers")
        asked.write_bytes(pickle.dumps(list(requests)))
        worker = Path(__file__).with_name("worker.py")
        command = [sys.executable, "-P", str(worker), str(asked), str(answered)]
        run = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
        )
        if not answered.exists():
            cause = (run.stderr.strip().splitlines() or [f"exit code {run.returncode}"])[-1]
            raise RUnavailableError(f"R could not be run through rpy2 ({cause}).\n{_HOW_TO_GET_R}")
        reply = json.loads(answered.read_bytes())
    return Answers(reply["r_version"], [_read(each) for each in reply["replies"]])


def _read(reply: dict[str, Any]) -> Answer:
    match reply["problem"]:
        case ["package", name]:
            raise RUnavailableError(
                f'This check needs the R package {name}. In R, run: install.packages("{name}")'
            )
        case [_, message]:
            raise FeatreportError(f"R could not compute this result: {message}")
    return distinctly_named(list(zip(reply["names"], reply["values"], strict=True)))


def distinctly_named(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """R allows two coefficients the same name. The later ones get primes."""
    named: dict[str, Any] = {}
    for name, value in pairs:
        while name in named:
            name += "'"
        named[name] = value
    return named
