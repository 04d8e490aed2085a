"""Whole processes: the time to start, and each command beside a script that does its work in R."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench_inference import TERMS, WORK, wages
from harness import RSCRIPT, Timing, print_timings, time_process

FORMULA = f"wage ~ {' + '.join(TERMS)}"
_FEATREPORT = ("python", "-m", "featreport")
# Each command's options, the packages that R needs for it, and R's code.
COMMANDS = {
    "fit": ((), (), "summary(f)"),
    "fit --cluster": (("id",), ("lmtest", "sandwich"), WORK["with_vcov, clustered"].theirs),
    "table": ((), ("broom", "knitr"), WORK["table, with intervals"].theirs),
    "table --crude": ((), ("broom", "knitr"), WORK["table of univariable fits"].theirs),
    "diagnose": ((), ("car", "lmtest"), WORK["diagnose"].theirs),
}


def measure() -> Iterator[Timing]:
    peer = "import statsmodels.formula.api"
    seconds, _ = time_process("python", "-c", peer)
    starts = {
        "featreport fit, whole process": (*_FEATREPORT, "fit", "airquality", "Temp ~ Ozone + Wind"),
        "featreport --help": (*_FEATREPORT, "--help"),
        "import featreport": ("python", "-c", "import featreport"),
    }
    for (work, command), target in zip(starts.items(), (0.83, 4, 4), strict=True):
        yield Timing(work, peer, seconds, time_process(*command)[0], target)
    with tempfile.TemporaryDirectory() as folder:
        yield from _commands(Path(folder))


def _commands(folder: Path) -> Iterator[Timing]:
    data, printed = folder / "wages.csv", folder / "summary.txt"
    wages().to_csv(data, index=False)

    def ours(command: str, *options: str) -> float:
        name, *flags = command.split()
        return time_process(*_FEATREPORT, name, str(data), FORMULA, *flags, *options)[0]

    for command, (options, packages, code) in COMMANDS.items():
        loading = "".join(f"suppressMessages(library({name})); " for name in packages)
        script = f'{loading}d <- read.csv("{data.as_posix()}"); f <- lm({FORMULA}, d); {code}'
        seconds, output = time_process(RSCRIPT, "-e", script)
        if command == "fit":
            printed.write_text(output, "utf-8")
        yield Timing(f"featreport {command}, 534 x 8", "Rscript", seconds, ours(command, *options))
    word = str(folder / "out.docx")
    for work, command, file in (
        ("check of R's printed summary", "check --against", str(printed)),
        ("table, in Word", "table -o", word),
        ("fit, with a report in Word", "fit -o", word),
    ):
        yield Timing(f"featreport {work}, 534 x 8", "", None, ours(command, file))


if __name__ == "__main__":
    print_timings(measure())
