"""Writing a file whole or not at all."""

import os
import uuid
from pathlib import Path

from featreport.errors import FeatreportError


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside the file and then rename, so that a failure leaves what was there before."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FeatreportError(f"Cannot write {path}: {error.strerror}.") from error
