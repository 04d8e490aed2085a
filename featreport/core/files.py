"""Writing a file whole or not at all."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """Write beside the file and then rename, so that a failure leaves what was there before."""
    target = Path(path).resolve()
    with TemporaryDirectory(dir=target.parent, prefix=".featreport-") as staging:
        draft = Path(staging, "draft")
        draft.write_bytes(text.encode(errors="replace"))
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
