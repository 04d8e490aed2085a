"""The progress bar of long runs."""

from typing import Any

lazy from tqdm import tqdm


def progress_bar(description: str, total: float | None, **options: Any) -> Any:
    """A tqdm bar on stderr. It shows only at a terminal, and only once a run proves slow."""
    return tqdm(desc=description, total=total, delay=2, leave=False, disable=None, **options)
