"""What a report says, apart from any format. Every string in it is plain, unescaped text."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from featreport.core.tables import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from featreport.models.fit import Fit

type RowStyle = Literal["", "chosen", "beneath", "ruled", "heading", "level"]


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"

    text: str
    tone: Literal["plain", "verdict", "aside", "warning"] = "plain"
    formulas: tuple[str, ...] = ()  # parts of the text to set as code


@dataclass(frozen=True)
class Code:
    kind: ClassVar[str] = "code"

    text: str
    language: Literal["text", "r", "formula"] = "text"


@dataclass(frozen=True)
class Tabulation:
    kind: ClassVar[str] = "table"

    table: Table
    note: str = ""
    # By row number. A row "beneath" belongs to the one above, and a "level" to the last "heading".
    # A "ruled" one starts the foot.
    styles: Mapping[int, RowStyle] = frozendict()
    statistics: tuple[str, ...] = ()  # glossary entries that it shows, besides its columns


@dataclass(frozen=True)
class Picture:
    """A chart as each format shows it, apart from the data that it was drawn from."""

    svg: str
    inline_svg: str
    png: bytes


@dataclass(frozen=True)
class Chart:
    """A plot that is yet to be drawn."""

    name: str
    title: str
    reading: str  # how to read it
    finding: str  # what it shows, for those who cannot see it
    draw: Callable[[Axes], None] | Picture
    x_label: str = ""
    y_label: str = ""
    rows: tuple[str, ...] = ()  # labels down the side, at y = 0, 1, ... from the top
    statistics: tuple[str, ...] = ()  # glossary entries that it shows
    headings: Mapping[int, str] = frozendict()  # by row, across those that have no label
    footnote: str = ""  # what it would mislead without, such as that rows are left out

    @property
    def caption(self) -> str:
        return f"{self.reading} {self.footnote.strip()}".strip()


@dataclass(frozen=True)
class Gallery:
    kind: ClassVar[str] = "gallery"

    charts: tuple[Chart, ...]


@dataclass(frozen=True)
class Definitions:
    kind: ClassVar[str] = "definitions"

    entries: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Fold:
    kind: ClassVar[str] = "fold"

    label: str
    blocks: tuple[Block, ...]
    is_overflow: bool = False  # the tail of something long


@dataclass(frozen=True)
class Part:
    kind: ClassVar[str] = "part"

    heading: str
    blocks: tuple[Block, ...]


type Block = Paragraph | Code | Tabulation | Gallery | Definitions | Fold | Part


@dataclass(frozen=True)
class Script:
    """The R code of some fits, and their responses."""

    code: str
    responses: frozenset[str]


@dataclass(frozen=True)
class Section:
    """All that is said of one result."""

    heading: str
    answer: tuple[Block, ...]
    blocks: tuple[Block, ...]
    fits: Mapping[str, Fit] = frozendict()  # for the R code
    seed: int | None = None
    script: Script | None = None  # in place of `fits`, once a pickle has left them behind

    @property
    def verdict(self) -> Paragraph | None:
        paragraphs = (block for block in self.answer if isinstance(block, Paragraph))
        return next((block for block in paragraphs if block.tone == "verdict"), None)


def part(heading: str, *blocks: Block) -> tuple[Part, ...]:
    """The blocks under a heading, or nothing if there are none."""
    return (Part(heading, blocks),) if blocks else ()


def gallery(*charts: Chart) -> tuple[Gallery, ...]:
    return (Gallery(charts),) if charts else ()


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Fold | Part):
            yield from walk(block.blocks)
