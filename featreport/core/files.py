"""Writing a file: whole or not at all, never over an input, and one process at a time.

Every reader notes its files here, and every writer goes through `write_whole`. The list is the
process's rather than a table's, since pandas forgets a table's origin in a join or a copy by hand.
"""

import errno
import glob
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from featreport.core.errors import FeatreportError

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

# Each input's marks, and its name. Marks are hashes, so that a pickle can carry them.
_INPUTS: dict[str, str] = {}


def _marks(file: Path | int) -> list[str]:
    """Its place, which outlasts an edit, and its identity, which outlasts a move or a link."""
    try:
        about = os.stat(file)
    except OSError, ValueError:
        return []
    # With the time, since a new file may get the number of a deleted one.
    texts = [repr((about.st_dev, about.st_ino, about.st_mtime_ns))]
    texts += [] if isinstance(file, int) else [os.path.normcase(file.resolve())]
    return [sha256(os.fsencode(text)).hexdigest()[:24] for text in texts]


def note_input(*sources: str | os.PathLike[str]) -> None:
    """Keep outputs off these: each a file, a folder, a pattern, or "-" for standard input."""
    for source in sources:
        if source == "-":
            with suppress(OSError, ValueError, AttributeError):  # it need not be a file
                _note_marks(_marks(sys.stdin.fileno()))
            continue
        path = os.path.expanduser(source)
        for found in map(Path, [path] if os.path.exists(path) else glob.glob(path, recursive=True)):
            for file in found.rglob("*") if os.path.isdir(found) else [found]:
                _INPUTS.update(dict.fromkeys(_marks(file), file.name))


def marks_of(names: Iterable[str]) -> tuple[str, ...]:
    """Those of the inputs that have these names."""
    wanted = set(names)
    return tuple(mark for mark, name in _INPUTS.copy().items() if name in wanted) if wanted else ()


def _note_marks(marks: Iterable[str]) -> None:
    for mark in marks:
        _INPUTS.setdefault(mark, "")


@dataclass(frozen=True)
class InputMarks:
    """Whatever process loads this from a pickle keeps its outputs off those files too."""

    marks: tuple[str, ...]

    def __reduce__(self) -> tuple[object, ...]:
        return _loaded, (self.marks,)


def _loaded(marks: tuple[str, ...]) -> InputMarks:
    _note_marks(marks)
    return InputMarks(marks)


def is_input(path: Path) -> bool:
    return any(mark in _INPUTS for mark in _marks(path))


def refuse_input(output: str | os.PathLike[str]) -> None:
    path = Path(os.path.expanduser(output))
    if os.path.isfile(path) and is_input(path):
        raise FeatreportError(
            f"{os.fspath(output)} is the input file, or one of them, so it was left as it is. "
            "Choose another name for the output."
        )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process or thread is changing this file. A crash frees the lock."""
    target = path.resolve()
    lock = target.with_name(f".{target.name}.lock")
    while True:
        with lock.open("ab") as file:
            if _has_lock(file.fileno(), lock):
                try:
                    yield
                finally:
                    with suppress(OSError):  # Windows keeps a file that is open
                        lock.unlink()
                return


def _has_lock(descriptor: int, lock: Path) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        return os.path.samestat(os.fstat(descriptor), lock.stat())  # its last holder removes it
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EDEADLK):  # Windows waits ten seconds at most
            raise
        return False


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write beside the file and then rename, so that a failure leaves what was there before."""
    refuse_input(path)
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
        for mark in _marks(target):  # where an input was, until the user removed it
            _INPUTS.pop(mark, None)
    finally:
        draft.unlink(missing_ok=True)
