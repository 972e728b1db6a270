"""The quick ways through a piece of text give what the csv module and `float` give."""

import csv
import io

import numpy as np
import pytest

from gibbs_core.read.data import pieces, read_data
from gibbs_core.read.data.grid import Grid, text_grid

HARD = [
    "9007199254740993",  # halfway between two floats
    "9007199254740993.0000000001",
    "18446744073709553665",
    "1.00000000000000011102230246251565404236316680908203126",
    "2.2250738585072011e-308",
    "4.9e-324",
    "1.7976931348623157e308",
    "-0",
]
ODD = [
    *["", "NA", "007", ".5", "5.", "+1", "1e999", "-", "2020-01-02", "1é1", " 1", "1 ", "true", "null", "[1]", "1_0"],
    *['"1"', '""', '"1,5"', '"1;5"', '"1],[2"', '"a\nb"', '"a""b"', 'a"b', '"a"b', ' "2"'],
]


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_numbers_are_rounded_correctly(tmp_path, separator, decimal):
    rng = np.random.default_rng(0)
    cells = [f"{x:.17g}" for x in rng.normal(size=30_000) * 10.0 ** rng.integers(-20, 20, 30_000)]
    cells[5000:25_000:2500] = HARD
    rows = "".join(f"{k}{separator}{cell.replace('.', decimal)}\n" for k, cell in enumerate(cells))
    (path := tmp_path / "d.csv").write_text(f"k{separator}x\n{rows}")
    assert read_data(path).arrays["x"].tobytes() == np.array(list(map(float, cells))).tobytes()


@pytest.mark.parametrize("odd", ODD)
@pytest.mark.parametrize("plain", ["7", "-12345", "9007199254740993", "0.25", '"3"'])
def test_an_odd_cell_is_read_as_the_csv_module_reads_it(monkeypatch, plain, odd):
    monkeypatch.setattr(pieces, "_PIECE", 40)
    text = "".join(f"{plain},{odd if k % 7 == 3 else k},{plain}\n" for k in range(30))
    rows = list(csv.reader(io.StringIO(text), skipinitialspace=True))
    found, expected = text_grid(text, ","), Grid.of([pieces.Block.of(rows)], ".")
    assert list(map(found.row, range(len(found.codes)))) == list(map(expected.row, range(30)))


def test_only_words_become_strings_beside_dates_and_quoted_commas(monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE", 200)
    _, second, *_ = pieces.blocks('1.5,2020-01-02,"Smith, J",-3,4e-7\n' * 20, ",", ".")
    assert set(second.texts) == {"2020-01-02", "Smith, J"}
