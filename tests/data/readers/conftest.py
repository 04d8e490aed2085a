import pytest

from featreport import FeatreportError, lm, read_table


@pytest.fixture
def read(tmp_path):
    """Read text as a file that holds exactly it."""

    def read_text(text, /, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read_text


@pytest.fixture
def question():
    """The error that a formula gives for a column that the file leaves in doubt."""

    def ask(table, name="x"):
        with pytest.raises(FeatreportError) as caught:
            lm(f"I(seq_along({name})) ~ {name}", table)
        return str(caught.value)

    return ask
