"""The names of a table's columns."""

from collections.abc import Sequence
from itertools import count

from featreport.core.errors import FeatreportError, suggestion
from featreport.data.readers.settings import Settings, option


def checked_names(
    names: list[str], settings: Settings, positions: Sequence[int], where: str = ""
) -> list[str]:
    """Distinct names, among which are all that the `text` option gives."""
    taken, first_use, unique = set(names), dict[str, int](), []
    for position, name in zip(positions, names, strict=True):
        if first_use.setdefault(name, position) != position:
            if not settings.make_unique:
                raise FeatreportError(
                    f"Columns {first_use[name] + 1} and {position + 1} are both named {name!r}"
                    f"{where}. Rename one, or give {option('make_unique', True)} to call the "
                    f"second {name + '.1'!r}."
                )
            name = next(f"{name}.{k}" for k in count(1) if f"{name}.{k}" not in taken)
            taken.add(name)
        unique.append(name)
    for name in set(settings.text) - taken:
        raise FeatreportError(f"{option('text', name)} names no column.{suggestion(name, unique)}")
    return unique
