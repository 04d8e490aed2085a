"""Writing a file whole or not at all."""

import os
import shutil
from pathlib import Path
from uuid import uuid4


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write beside the file and then rename, so that a failure leaves what was there before."""
    target = Path(path).resolve()
    # Not through tempfile: on Windows, a file keeps the owner-only access of a temporary folder.
    draft = target.with_name(f".featreport-{uuid4().hex[:12]}")
    is_replacing = target.exists()
    draft.touch(0o600 if is_replacing else 0o666, exist_ok=False)  # the old file may be private
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        if is_replacing:
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
