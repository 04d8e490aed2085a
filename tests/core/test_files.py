import os
import stat
from pathlib import Path

import pytest

from featreport.core.files import write_whole


@pytest.fixture
def drafts(monkeypatch):
    """The folder and mode of each file at the moment that it is written."""
    seen, write = [], Path.write_bytes

    def noted(path, data):
        written = write(path, data)
        seen.append((path.parent, stat.S_IMODE(path.stat().st_mode)))
        return written

    monkeypatch.setattr(Path, "write_bytes", noted)
    return seen


def test_a_new_file_is_born_in_its_folder_like_any_other(tmp_path, drafts):
    """On Windows a file takes its access from the folder where it is made, and keeps it."""
    (tmp_path / "plain").touch()
    write_whole(tmp_path / "report", "text")
    assert [folder for folder, _ in drafts] == [tmp_path.resolve()]
    assert (tmp_path / "report").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert sorted(os.listdir(tmp_path)) == ["plain", "report"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(mode, tmp_path, drafts):
    target = tmp_path / "report"
    target.touch()
    target.chmod(mode)
    write_whole(target, "new")
    assert drafts[0][1] == 0o600
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", mode)
