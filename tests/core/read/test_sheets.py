"""What spreadsheets hold besides plain numbers, and files that are too large."""

import tracemalloc
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pytest

from gibbs_core.errors import InputError
from gibbs_core.read.cells import read_cells, split_cells
from gibbs_core.read.data import pieces, read_data
from gibbs_core.read.table import read_table

NA = np.nan


@pytest.fixture
def read(tmp_path):
    def read(text, suffix="csv", encoding="utf-8"):
        (tmp_path / f"d.{suffix}").write_bytes(text.encode(encoding))
        return read_data(tmp_path / f"d.{suffix}")

    return read


@pytest.fixture
def workbook(tmp_path):
    def save(rows, *merged, edit=("", "")):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "first.xlsx")
        with (
            zipfile.ZipFile(tmp_path / "first.xlsx") as first,
            zipfile.ZipFile(tmp_path / "d.xlsx", "w", zipfile.ZIP_DEFLATED) as edited,
        ):
            for name in first.namelist():
                edited.writestr(name, first.read(name).decode().replace("<v></v>", "<v />").replace(*edit))
        return tmp_path / "d.xlsx"

    return save


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("T|F|NA", [1, 0, NA]),
        ("Yes|no|YES", [1, 0, 1]),
        ("WAHR|FALSCH|", [1, 0, NA]),
        ("T|F|G", [3, 1, 2]),
        ("a|N/A|NaN|null|#N/A|None", [1, NA, NA, NA, NA, 2]),
        ("a|a\u200b|一|二", [1, 1, 2, 3]),
        ("Ⅱ|Ⅰ|Ⅹ", [2, 1, 3]),
        ("2_1|1_5", [2, 1]),
        ('$5|"$1,200.50"|-$2|7', [5, 1200.5, -2, 7]),
        ("5 €|‐12 €|\u200b3", [5, -12, 3]),
        ("50%|0.25|", [0.5, 0.25, NA]),
        ("1/9/2020|1/10/2020|1/30/2020|2/1/2020", [0, 1, 21, 23]),
        ("30.01.2020|01.03.2020|", [0, 31, NA]),
        ('"Jan 5, 2020"|"February 1st, 2020"', [0, 27]),
        ("5-Jan-20|01-Feb-20", [0, 27]),
        ("2020/01/02 6:00 PM|2020/01/02 12:00 AM", [0.75, 0]),
        ("2020-01-02T12:00:00Z|2020-01-02T12:00:00+06:00", [0.5, 0.25]),
        ("2020年1月2日|2020年2月2日", [0, 31]),
    ],
)
def test_a_column(read, cells, values):
    file = read("id,x\n" + "".join(f"r{k},{cell}\n" for k, cell in enumerate(cells.split("|"))))
    np.testing.assert_array_equal(file.arrays["x"], values)


@pytest.mark.parametrize("cells", ["1/2/2020|3/4/2020", "1/30/55|1/30/70", "2020-02-30|2020-01-01", "5 mg|10 mg"])
def test_what_is_in_doubt_stays_text(read, cells):
    assert sorted(read("x\n" + cells.replace("|", "\n")).labels["x"]) == sorted(cells.split("|"))


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ("id,y\n# 1,2\n# 2,4\nx,9\n", {"id": [1, 2, 3], "y": [2, 4, 9]}, "were kept: 2 and 3"),
        ("id,y\n# 1,\n# 2,4\n", {"id": [1, 2], "y": [NA, 4]}, "were kept"),
        ("# made, today\nx,y\n1,2\n# odd, this\n3,4\n", {"x": [1, 3], "y": [2, 4]}, "left out: 4"),
        ("y\n1\n\n3\n\n", {"y": [1, NA, 3]}, "missing values: 3"),
        ('y\n\n2\n""\n# remark\n5\n1\n', {"y": [NA, 2, NA, 5, 1]}, "missing values: 2 and 4"),
        ("y\nyes\nno\nNA\nyes\n", {"y": [1, 0, NA, 1]}, "1 for yes"),
        ("Trial\ny\nNA\n2\n", {"y": [NA, 2]}, "headings are in row 2"),
        ("y\n2\n4\n3\nNA\n3\n", {"y": [2, 4, 3, NA, 3]}, ""),
        ("y\n9.811\n9.813\n9.812\n9.812\n", {"y": [9.811, 9.813, 9.812, 9.812]}, ""),
        ("y\n-1.2\n0.4\n1.1\n0.3\n", {"y": [-1.2, 0.4, 1.1, 0.3]}, ""),
        ("x,y\n1,5\n2,5\n3,5\n,5\n", {"x": [1, 2, 3, NA], "y": [5, 5, 5, 5]}, ""),
        ("y\n\n1\n\n3\n", {"y": [1, 3]}, "left out: 2 and 4"),
        (
            "from,to\n2020-01-05,2020-01-20\n2020-01-01,2020-01-11\n",
            {"from": [4, 0], "to": [19, 10]},
            "since 2020-01-01",
        ),
        ("G[,1],G[,2]\nb,c\na,b\n", {"G": [[2, 3], [1, 2]]}, "3 = c"),
        ("x,y\n1,2\n2,4\n3,\n", {"x": [1, 2, 3], "y": [2, 4, NA]}, ""),
        ("x,y\n1,2\n2,4\n3,9\nNA,15\n4,1\n", {"x": [1, 2, 3, NA, 4], "y": [2, 4, 9, 15, 1]}, ""),
        ("x,y\n1,2\n2,4\nNA,6\n", {"x": [1, 2, NA], "y": [2, 4, 6]}, ""),
        ("y\n1\n2\n3\n6\n", {"y": [1, 2, 3, 6]}, ""),
        ("g,y\nPoor,1\nAverage,2\nGood,3\n", {"g": [3, 1, 2], "y": [1, 2, 3]}, "coded"),
        ("g,y\ntotal,5\nhdl,1\ntotal,6\nhdl,2\n", {"g": [2, 1, 2, 1], "y": [5, 1, 6, 2]}, "coded"),
        ("y\n2\n3\n5\n10\n", {"y": [2, 3, 5, 10]}, "Row 5 equals the sum of the others"),
        ("g,y\na,12\nb,3\nc,4\nd,5\n", {"g": [1, 2, 3, 4], "y": [12, 3, 4, 5]}, "Row 2 equals the sum"),
    ],
)
def test_rows(read, text, expected, note):
    file = read(text)
    np.testing.assert_equal(file.arrays, expected)
    assert note in " ".join(file.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n2,4\n3,9\n,15\n", "Row 5 holds the sum"),
        ("x,y\n,15\n1,2\n2,4\n3,9\n", "Row 2 holds the sum"),
        ("x,y\n1,2\n2,4\n3,8\n,4.67\n", "Row 5 holds the mean"),
        ("x,y\n1,2\n2,4\n3,9\n,15\n,5\n", "Row 5 holds the sum"),
        ("x,y\n1,2\n2,4\n,6\n3,9\n4,1\n,10\n5,1\n5,2\n", "Row 4 holds the sum"),
        ("x,y\n1,2\n2,4\n3,9\n6,15\n", "Row 5 holds the sum"),
        ("y\n2\n14\n9\n25\n", "Row 5 holds the sum"),
        ("y\n2\n3\n2\n1\n3\n4\n15\n", "Row 8 holds the sum"),
        ("y\n2\n4\n9\n\n5\n", "Row 6 holds the mean"),
        ("g,y\na,2\nb,14\nc,9\nÖsszeg,25\n", "Row 5 holds the sum"),
        ("x,y\n1,2\n2,4\nSumme:,6\n", "Row 4 is labelled 'Summe:'"),
        (",y\na,2\nb,4\nMean,3\n", "Row 4 is labelled 'Mean'"),
        ("g,y\nTotal,7\na,2\nb,4\n", "Row 2 is labelled 'Total'"),
        ("y,g\n2,a\n5,b\n3.5,Moyenne\n", "Row 4 is labelled 'Moyenne'"),
        ("g,y\na,2\na,4\na Total,6\nb,1\nb,2\nb Total,3\n", "Row 4 is labelled 'a Total'"),
        ("y\n<0.5\n2\n3\n", "Row 2, column 'y' is '<0.5'"),
        ("y\nabout 5\n2\n3\n", "Row 2, column 'y' is 'about 5'"),
        ("y\n2\n4\n8\n4.666667\n", "Row 5 holds the mean"),
        ("x,y\n1,50%\n2,40\n", "Row 3, column 'y' is 40, but other cells are percentages"),
        ("g,y\na,1\n#REF!,2\n", "Row 3, column 'g' is '#REF!'"),
        ("x,y\n1,=A2*2\n2,=A3*2\n", "Row 2, column 'y' is '=A2*2'"),
        ("x,y\n1,2\n# 2,4\n3,5\n", "Row 3, column 'x' is '# 2'"),
        ("G[,1],G[,2]\n1,c\n2,b\n", "Some columns of 'G' are numbers"),
    ],
)
def test_rows_that_are_queried(read, text, message):
    with pytest.raises(InputError) as caught:
        read(text)
    assert message in str(caught.value)


def test_the_encoding_is_named(read):
    assert "read as Windows-1251" in read("город,y\nМосква,1\nКазань,2\n", encoding="cp1251").notes[0]
    assert not read("x <- 1 # größer", "R").notes


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), ("\t", "."), (";", ","), (" ", ".")])
def test_a_long_sheet_is_the_same_piece_by_piece(read, monkeypatch, separator, decimal):
    monkeypatch.setattr(pieces, "_PIECE", 500)
    x = np.random.default_rng(1).normal(size=6000) * 100
    x[::7], x[3::500] = NA, 1.234
    labels = np.array(['"a"'] * len(x), object)
    labels[5::300], labels[6::300], labels[7::300] = f'"b{separator}\nb"', '"c ""c"""', "a"
    rows = (
        f"{g}{separator}{str(v).replace('.', decimal).replace('nan', 'NA')}\n" for g, v in zip(labels, x, strict=True)
    )
    file = read(f"g{separator}x\n" + "".join(rows))
    np.testing.assert_array_equal(file.arrays["x"], x)
    assert file.labels["g"] == ("a", f"b{separator.strip(' ')}\nb", 'c "c"')
    assert np.flatnonzero(file.arrays["g"] == 3).tolist() == list(range(6, 6000, 300))


def test_a_workbook_with_merged_cells_and_dates(workbook):
    rows = [
        ["Trial"],
        ["site", "day", "y"],
        ["b", date(2020, 1, 1), 1],
        [None, datetime(2020, 1, 9, 12), 2],
        ["a", None, 7],
    ]
    file = read_data(workbook(rows, "A1:C1", "A3:A4"))
    np.testing.assert_equal(file.arrays, {"site": [2, 2, 1], "day": [0, 8.5, NA], "y": [1, 2, 7]})
    assert "A3:A4" in file.notes[0]
    rows = [["a", "b", "n"], ["u", "x", 1], [None, "y", 2], ["v", "x", 3], [None, "y", 4]]
    assert read_table(read_cells(workbook(rows, "A2:A3", "A4:A5"))).weights.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("reader", [read_data, read_cells])
@pytest.mark.parametrize(
    ("cell", "stored", "message"),
    [("=A3*2", "<v />", "no stored value"), ("=A3*2", "<v>0</v>", "no stored value"), ("#DIV/0!", "", "#DIV/0!")],
)
def test_a_cell_with_no_value_is_named(workbook, reader, cell, stored, message):
    with pytest.raises(InputError, match=f"Cell B3 of 'Sheet' .*{message}"):
        reader(workbook([["x", "y"], [1, 2], [2, cell]], edit=("<v />", stored)))


def test_a_formula_gives_its_stored_value(workbook):
    path = workbook([["x", "y"], [1, "#N/A"], [2, "=A3*2"]], edit=("<v />", "<v>4</v>"))
    np.testing.assert_array_equal(read_data(path).arrays["y"], [NA, 4])


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("a/b,c,d\nTotal,4,6\ne,1,2\nf,3,4", "Total"),
        ("a/b,Gesamt,c,d\ne,3,1,2\nf,7,3,4", "Gesamt"),
        ("a/b,c,d\ne,1,2\nf,3,4\nAll,4,6", "All"),
        ("a/b,c,d\ne,1,2\nf,3,4\nAverage,2,3", "Average"),
        ("a/b,c,d\ne,1,2\nf,3,4\nSubtotal,4,6\ng,9,9", "Subtotal"),
        ("a/b,c,d\ne,1,2\nf,3,4\ng,1,1\nÖsszeg,5,7", "Összeg"),
        ("a,b,n\ne,c,1\ne,d,2\ne,total,3\nf,c,3\nf,d,4\nf,total,7", "total"),
    ],
)
def test_totals_inside_a_table_are_queried(text, label):
    with pytest.raises(InputError, match=f"is '{label}' look like"):
        read_table(split_cells(text))


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("a/b,c,d\n# 1,1,2\n# remark\n# 2,3,4\ne,1,1", ("# 1", "# 2", "e")),
        ("loss,n\nnone,8\ntotal,1\npartial,3", ("none", "total", "partial")),
        ("a/b,c,d\ne,1,2\nf,2,4\ng,2,4\nh,5,10", ("e", "f", "g", "h")),
        ("a/b,c,d\nlow,1,3\naverage,2,2\nhigh,3,1", ("low", "average", "high")),
    ],
)
def test_labels_that_only_look_like_comments_or_totals(text, labels):
    assert read_table(split_cells(text)).labels[0] == labels


@pytest.mark.parametrize(
    ("suffix", "opening", "item", "count"),
    [
        ("csv", "y\n", "1\n", 20_000_000),
        ("csv", "y", ",1", 20_000_000),
        ("txt", "y[]\n", "1 ", 11_000_000),
        ("R", "y <- c(", "1,", 11_000_000),
        ("json", '{"y": [', "1,", 11_000_000),
    ],
)
def test_a_huge_file_is_refused_in_little_memory(tmp_path, suffix, opening, item, count):
    path = tmp_path / f"d.{suffix}"
    path.write_text(opening + item * count)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="at most"):
            read_data(path)
        assert tracemalloc.get_traced_memory()[1] < 4 * path.stat().st_size
    finally:
        tracemalloc.stop()


def test_a_workbook_that_swells_is_refused_unopened(workbook, monkeypatch):
    path = workbook([["y"], [1]], edit=("<sheetData>", "<sheetData>" + "<row><c><v>1</v></c></row>" * 1_000_000))
    monkeypatch.setattr(openpyxl, "load_workbook", None)
    with pytest.raises(InputError, match="may unpack to at most"):
        read_data(path)


@pytest.mark.parametrize("odd", ["0042", "12345", "-7", "2.5", "1e3", "NA", "", '"8"'])
def test_a_long_sheet_of_counts_is_read_with_an_odd_cell_among_them(tmp_path, odd):
    rng = np.random.default_rng(0)
    counts = rng.integers(10 ** rng.integers(1, 5, (30_000, 3))).astype(float)
    cells = counts.astype(int).astype(str).astype(object)
    cells[15_000, 1], counts[15_000, 1] = odd, np.nan if odd in ("NA", "") else float(odd.strip('"'))
    (path := tmp_path / "counts.csv").write_text("a,b,c\n" + "".join(",".join(row) + "\n" for row in cells))
    np.testing.assert_array_equal(np.transpose(list(read_data(path).arrays.values())), counts)
