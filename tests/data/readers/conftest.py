import pytest

from featreport import read_table


@pytest.fixture
def read(tmp_path):
    """Read text as a file that holds exactly it."""

    def read_text(text, /, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read_text
