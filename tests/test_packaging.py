"""What is built holds the whole project, and CI runs what the README says."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]


def test_every_folder_of_source_is_a_listed_package():
    folders = {path.parent.relative_to(ROOT) for path in (ROOT / "featreport").rglob("*.py")}
    found = {".".join(folder.parts) for folder in folders}
    assert set(SETUP["packages"]) == found | set(SETUP["package-dir"])


def test_every_other_file_in_the_source_is_package_data():
    for package in set(SETUP["packages"]) - {"featreport.fixtures"}:  # its data alone ships
        folder = ROOT / SETUP["package-dir"].get(package, package.replace(".", "/"))
        patterns = ["*.py", ".*", *SETUP["package-data"].get(package, ())]
        shipped = {path for pattern in patterns for path in folder.glob(pattern)}
        assert {path for path in folder.iterdir() if path.is_file()} <= shipped


def test_ci_runs_the_readme_s_test_command():
    (command,) = re.findall(r"(?m)^.*&& pytest.*$", (ROOT / "README.md").read_text("utf-8"))
    assert f"{command} || exit" in (ROOT / ".ci/run").read_text("utf-8").splitlines()
