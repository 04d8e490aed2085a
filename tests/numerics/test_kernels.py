"""The cache of compiled kernels, tried in new processes on a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import featreport

PACKAGE = Path(featreport.__file__).parent
STRANGER = 65533
IS_ROOT = os.name == "posix" and os.geteuid() == 0
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")

HELPER = """
from featreport.numerics.kernels import helper

@helper
def scaled(x):
    return {factor} * x
"""
KERNEL = """
from featreport.numerics.kernels import kernel
from featreport.numerics.probe_helper import scaled

@kernel
def probe(x):
    return scaled(x) + 1
"""
PROBE = """
from featreport.numerics.probe import probe
print(probe(10), "cached" if probe.stats.cache_hits else "compiled")
"""
ONE_LINE = "; ".join(PROBE.strip().splitlines())
ALONGSIDE = """
import os, sys
from featreport.numerics import kernels, probe as module
kernels._cores = lambda: {threads}
with kernels.compiling_alongside(module.{rehearsal}, module.probe):
    child = module.probe._cache.filler
    {work}
print(child and child.returncode is not None)
"""
REHEARSALS = """
def rehearse():
    probe(1)

def fail():
    raise RuntimeError

def hang():
    import time; time.sleep(60)
"""


class Install:
    def __init__(self, root):
        self.root, self.numerics = root, root / "site/featreport/numerics"
        skipped = shutil.ignore_patterns("__pycache__", "fixtures", "templates")
        shutil.copytree(PACKAGE, self.numerics.parent, ignore=skipped)
        (self.numerics / "probe.py").write_text(KERNEL + REHEARSALS)
        self.upgrade(factor=2)
        self.shared = root / "tmp"
        self.shared.mkdir()
        self.shared.chmod(0o1777)
        self.launcher = []

    def upgrade(self, factor):
        (self.numerics / "probe_helper.py").write_text(HELPER.format(factor=factor))

    def make_read_only(self):
        for path in (self.root / "site").rglob("*"):
            path.chmod(0o555)
        if IS_ROOT:  # permissions bind root only once it gives up its capabilities
            if not shutil.which("setpriv"):
                pytest.skip("as root, this needs setpriv")
            self.launcher = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]

    def run(self, code=PROBE, home=None):
        ignored = ("NUMBA_", "XDG_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(ignored)}
        env |= {"HOME": str(home or self.numerics), "TMPDIR": str(self.shared)}
        env["PYTHONPATH"] = str(self.root / "site")
        command = [*self.launcher, sys.executable, "-B", "-c", code]
        done = subprocess.run(command, env=env, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        self.said = done.stderr
        return done.stdout.strip()


@pytest.fixture
def install():
    with tempfile.TemporaryDirectory() as root:  # it can remove what is read-only
        yield Install(Path(root))


def test_a_change_to_a_helper_alone_gives_the_new_answer(install):
    assert install.run() == "21 compiled"
    assert install.run() == "21 cached"
    install.upgrade(factor=3)
    assert install.run() == "31 compiled"
    assert len(list(install.numerics.rglob("*.nbc"))) == 1


def test_one_line_explains_the_wait_and_only_while_compiling(install):
    two_signatures = f"{PROBE}print(probe(0.5)); import gc; print(gc.isenabled())"
    assert install.run(two_signatures) == "21 compiled\n2.0\nTrue"
    assert install.said.count("\n") == install.said.count("is compiling") == 1
    assert install.run(two_signatures) == "21 cached\n2.0\nTrue"
    assert not install.said
    others = "import featreport.numerics.kernels, numba; print(numba.njit(lambda: 1)())"
    assert install.run(others) == "1"
    assert not install.said


def alongside(rehearsal, work=ONE_LINE, threads=2):
    return ALONGSIDE.format(rehearsal=rehearsal, work=work, threads=threads)


def test_a_child_compiles_only_what_is_not_cached(install):
    assert install.run(alongside("rehearse")) == "21 cached\nTrue"
    assert install.said.count("\n") == install.said.count("is compiling") == 1
    assert install.run(alongside("rehearse")) == "21 cached\nNone"
    assert not install.said


def test_a_child_is_never_needed_and_never_left_running(install):
    assert install.run(alongside("hang", work="pass", threads=1)) == "None"
    assert install.run(alongside("hang", work="pass")) == "True"
    assert install.run(alongside("fail")) == "21 compiled\nTrue"
    assert "RuntimeError" not in install.said


def test_the_rehearsal_of_mrmr_has_the_types_of_a_real_call():
    code = """
import featreport as fr
from featreport.numerics.information import greedy_ranking as ranking
kernels = ranking._cut, ranking._fill, ranking._place
ranking._rehearse()
assert all(len(each.signatures) == 1 for each in kernels)
fr.select("Ozone ~ .", fr.load_dataset("airquality"), methods="mrmr", repeats=1)
assert all(len(each.signatures) == 1 for each in kernels)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@posix
def test_kernels_run_with_a_read_only_install_and_home(install):
    install.make_read_only()
    imports = "import featreport.numerics.subsets.search, featreport.selection.mrmr.mrmr"
    assert install.run(imports + PROBE) == "21 compiled"
    assert not list(install.root.rglob("*.nb?"))


@posix
def test_a_cache_in_a_shared_folder_is_loaded_only_while_it_is_private(install):
    install.make_read_only()
    assert install.run(home=install.shared) == "21 compiled"
    assert install.run(home=install.shared) == "21 cached"
    folder = next(install.shared.rglob("*.nbi")).parent
    for opened, mode in ((folder, 0o1777), (folder.parent, 0o777)):
        opened.chmod(mode)
        assert install.run(home=install.shared) == "21 compiled"
        opened.chmod(0o755)
    if IS_ROOT:
        os.chown(folder.parent, STRANGER, STRANGER)
        assert install.run(home=install.shared) == "21 compiled"


@posix
def test_a_full_disk_does_not_stop_a_kernel(install):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert install.run(limit + PROBE) == "21 compiled"
    assert not list(install.root.rglob("*.nbc"))


def test_all_compiled_code_goes_through_the_decorators():
    sources = {path: path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}
    importers = [
        p for p, text in sources.items() if re.search(r"(?m)^\s*(import|from) numba", text)
    ]
    assert importers == [PACKAGE / "numerics/kernels.py"]
    users = [path for path, text in sources.items() if re.search(r"(?m)^@(kernel|helper)\b", text)]
    assert users and all(path.is_relative_to(PACKAGE / "numerics") for path in users)
