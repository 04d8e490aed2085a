"""Sending requests to R, in a child process."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featreport.core.errors import FeatreportError, RUnavailableError

_HOW_TO_GET_R = (
    "Install R 4.5 or 4.6 (for example: micromamba create -n r -c conda-forge r-base=4.5), put it "
    'on the PATH, and then, in featreport\'s folder, run: pip install ".[r]"\n'
    "Or record R's answers on a machine that has R (--record FILE), and check against them here "
    "(--against FILE)."
)


@dataclass(frozen=True)
class Answer:
    values: dict[str, float]  # by quantity, in R's order
    warnings: tuple[str, ...]
    r_version: str


def plain_environment() -> dict[str, str]:
    """Variables under which R has its factory settings, and still finds the user's packages.

    Start-up files can change the contrasts, the handling of NAs or `lm` itself. The locale and
    the time zone change how text sorts and how dates are read.
    """
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in ("R_HOME", "R_ARCH") or not name.startswith(("R_", "_R_", "LC_"))
    }
    files = ("R_PROFILE", "R_PROFILE_USER", "R_ENVIRON", "R_ENVIRON_USER")
    locale = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
    settings = {"LC_ALL": locale, "LANGUAGE": "en", "TZ": "UTC", "R_LIBS": _users_libraries()}
    return kept | dict.fromkeys(files, os.devnull) | settings


def _users_libraries() -> str:
    """Where the user's own R looks for packages, which start-up files often set, as renv's does."""
    home = os.environ.get("R_HOME")
    rscript = shutil.which("Rscript", path=Path(home, "bin") if home else None)
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        listed = Path(folder, "libraries")  # not standard output, where a profile may print
        code = "writeLines(.libPaths(), commandArgs(TRUE))"
        command = [rscript or "Rscript", "--no-restore", "-e", code, str(listed)]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        return os.pathsep.join(map(os.fsdecode, listed.read_bytes().splitlines()))
    return os.environ.get("R_LIBS", "")


def ask_r(requests: Sequence[dict[str, Any]]) -> list[Answer]:
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "requests"), Path(folder, "answers")
        asked.write_bytes(pickle.dumps(list(requests)))
        worker = Path(__file__).with_name("worker.py")
        command = [sys.executable, "-P", str(worker), str(asked), str(answered)]
        run = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=plain_environment(),
            check=False,
        )
        if not answered.exists():
            cause = (run.stderr.strip().splitlines() or [f"exit code {run.returncode}"])[-1]
            raise RUnavailableError(f"R could not be run through rpy2 ({cause}).\n{_HOW_TO_GET_R}")
        reply = json.loads(answered.read_bytes())
    return [_read(each, reply["r_version"]) for each in reply["replies"]]


def _read(reply: dict[str, Any], r_version: str) -> Answer:
    match reply["problem"]:
        case ["package", name]:
            raise RUnavailableError(
                f'This check needs the R package {name}. In R, run: install.packages("{name}")'
            )
        case [_, message]:
            raise FeatreportError(f"R could not compute this result: {message}")
    values = distinctly_named(list(zip(reply["names"], reply["values"], strict=True)))
    return Answer(values, tuple(reply["warnings"]), r_version)


def distinctly_named(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """R allows two coefficients the same name. The later ones get primes."""
    named: dict[str, Any] = {}
    for name, value in pairs:
        while name in named:
            name += "'"
        named[name] = value
    return named
