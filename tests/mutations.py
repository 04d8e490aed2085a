"""Breaks a copy of the product on purpose, one place at a time, and sees that tests fail.

    python tests/mutations.py [WORD ...]

Words choose the mutations whose names hold them. It needs no R. It exits with 1 if a mutation
survives, or if its text no longer stands exactly once in the package.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Mutation(NamedTuple):
    name: str
    text: str
    replacement: str
    tests: str  # a pattern for the names of test files or folders


CASES, CHECKS = "test_recorded_cases.py", "rcheck"
MUTATIONS = [
    Mutation(
        "separation warning on every glm",
        "tuple(trouble.warnings_of(response, matrix, outcome))",
        "(*trouble.warnings_of(response, matrix, outcome), 'separation: bogus')",
        CASES,
    ),
    Mutation("no separation warning", '"separation: some rows', '"note: some rows', CASES),
    Mutation(
        "no warning of non-convergence", '"glm.fit: algorithm did not converge")', '"")', CASES
    ),
    Mutation(
        "glm stops early", "change < control.epsilon", "change < 100 * control.epsilon", CASES
    ),
    Mutation(
        "glm uses the final weights",
        "working_weights=used",
        "working_weights=current.working_weights",
        CASES,
    ),
    Mutation(
        "BIC is off in the seventh digit",
        "np.log(nobs) * parameters",
        "np.log(nobs + 1e-3) * parameters",
        CASES,
    ),
    Mutation(
        "capitals sort first",
        "capitals.append(original.isupper())",
        "capitals.append(original.islower())",
        "formula",
    ),
    Mutation(
        "AICc miscounts",
        "2 * parameters * (parameters + 1)",
        "2 * parameters * (parameters - 1)",
        "test_tables.py",
    ),
    Mutation("Cp miscounts", "2 * rank - full.rank", "2 * rank - full.rank + 1", "comparison"),
    Mutation("Akaike weights are too sharp", "np.exp(-delta / 2)", "np.exp(-delta)", "comparison"),
    Mutation(
        "knots see held-out rows",
        "with_training_knots(fit.frame, ~held)",
        "fit.frame",
        "comparison",
    ),
    Mutation(
        "folds ignore strata",
        'np.argsort(strata[order], kind="stable")',
        "np.arange(rows)",
        "comparison",
    ),
    Mutation(
        "step ignores its penalty",
        "misfit + k * ranks",
        "misfit + 2 * ranks",
        "stepwise",
    ),
    Mutation(
        "VIP weighs components alike",
        "(shares / shares.sum())",
        "np.full(len(shares), 1 / len(shares))",
        "test_pls.py",
    ),
    Mutation(
        "HTML is not escaped",
        'jinja2.select_autoescape(["html.j2", "html"])',
        "False",
        "test_labels.py",
    ),
    Mutation(
        "check allows too much",
        "abs(difference) <= allowed",
        "abs(difference) <= 1e3 * allowed",
        CHECKS,
    ),
    Mutation(
        "check counts rounding error", "skipped = noise | outdated", "skipped = outdated", CHECKS
    ),
    Mutation(
        "recording erases answers",
        "_with_answers(answers_to_keep(path),",
        "_with_answers([],",
        CHECKS,
    ),
    Mutation("output may be the input", "and is_input(path):", "and False:", "test_files.py"),
]


def run_tests(copy, tests):
    """pytest's exit code, and the first test function that failed."""
    # Without bytecode, no mutation can outlive its source.
    settings = os.environ | {"PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", *map(str, tests)]
    run = subprocess.run(command, cwd=copy, env=settings, capture_output=True, text=True)
    failed = re.search(r"^FAILED ([^\s[]+)", run.stdout, re.MULTILINE)
    return run.returncode, failed and failed[1]


def outcome(copy, mutation):
    sources = {path: path.read_text("utf-8") for path in (copy / "featreport").rglob("*.py")}
    places = [path for path, source in sources.items() for _ in range(source.count(mutation.text))]
    if len(places) != 1:
        return False, f"STALE: {mutation.text!r} stands {len(places)} times"
    if not (tests := sorted((copy / "tests").rglob(mutation.tests))):
        return False, f"STALE: no tests are named {mutation.tests}"
    path = places[0]
    path.write_text(sources[path].replace(mutation.text, mutation.replacement), "utf-8")
    code, failed = run_tests(copy, tests)
    path.write_text(sources[path], "utf-8")
    if not failed:
        return False, "SURVIVED" if code == 0 else f"BROKEN: pytest exited with {code}"
    return True, failed


def main(words):
    chosen = [each for each in MUTATIONS if not words or any(word in each.name for word in words)]
    if not chosen:
        sys.exit(f"No mutation is named {words}.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy")
        unwanted = shutil.ignore_patterns(".*", "__pycache__", "build", "venv")
        shutil.copytree(ROOT, copy, symlinks=True, ignore=unwanted)
        killers = []
        for mutation in chosen:
            is_caught, detail = outcome(copy, mutation)
            print(f"{mutation.name}: {detail}", flush=True)
            killers += [detail] if is_caught else []
        # A test that fails anyway has caught nothing.
        if killers and (baseline := run_tests(copy, sorted(set(killers))))[0]:
            sys.exit(f"Tests fail without any mutation: {baseline[1]}")
    print(f"Tests caught {len(killers)} of {len(chosen)} mutations.")
    return len(killers) < len(chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
