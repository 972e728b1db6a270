import json

import numpy as np
import openpyxl
import pytest

from gibbs_core.errors import InputError
from gibbs_core.read.data import DataFile, merge, read_data, read_inits

NA = np.nan
BY_ROWS = [[1, 2], [3, 4], [5, 6]]
BY_COLUMNS = [[1, 4], [2, 5], [3, 6]]


@pytest.fixture
def saved(tmp_path):
    def save(text, suffix="txt"):
        path = tmp_path / f"data.{suffix}"
        path.write_text(text, encoding="utf-8")
        return path

    return save


def check(file, expected):
    assert list(file.arrays) == list(expected)
    for name, value in expected.items():
        np.testing.assert_allclose(file.arrays[name], np.array(value, float), rtol=1e-14, strict=True)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("5L", 5),
        ("-1.5e-3", -0.0015),
        ("-1:2", [-1, 0, 1, 2]),
        ("3:1", [3, 2, 1]),
        ("c(1:3, 7)", [1, 2, 3, 7]),
        ("c(NA, NA_real_, NA_integer_, TRUE, F, -Inf)", [NA, NA, NA, 1, 0, -np.inf]),
        ("c(1L, -2, .5, NA, TRUE, FALSE, 1e2, 8, 9, 10:11, # end\n 1)", [1, -2, 0.5, NA, 1, 0, 100, 8, 9, 10, 11, 1]),
        ("c(a = 1, `b c` = 2)", [1, 2]),
        ("integer(0)", []),
        ("structure(1:6, .Dim = as.integer(c(3, 2)))", BY_COLUMNS),
        ("structure(1:6, .Dim = c(3, 2))", BY_COLUMNS),
        ("structure(.Data = 1:6, .Dim = c(3, 2))", BY_COLUMNS),
        ('structure(1:6, dim = 3:2, .Dimnames = list(NULL, c("a", "b")))', BY_COLUMNS),
        ('structure(c(2L, 1L), levels = c("a", "b"), class = "factor")', [2, 1]),
        ('c("b", NA, "a")', [2, NA, 1]),
        ('c("10", "9")', [10, 9]),
        ("rep(1:2, 2)", [1, 2, 1, 2]),
        ("rep(1:2, each = 2)", [1, 1, 2, 2]),
        ("rep(1:2, c(1, 2))", [1, 2, 2]),
        ("rep(1:2, length = 3)", [1, 2, 1]),
        ("seq(0, 0.3, by = 0.1)", [0, 0.1, 0.2, 0.3]),
        ("seq(0, 1, length.out = 3)", [0, 0.5, 1]),
        ("seq(3)", [1, 2, 3]),
        ("matrix(1:6, ncol = 2)", BY_COLUMNS),
        ("matrix(1:6, 3, byrow = TRUE)", BY_ROWS),
        ("array(0, c(1, 2, 1))", [[[0], [0]]]),
    ],
)
def test_r_values(saved, text, value):
    check(read_data(saved(f"x <- {text}")), {"x": value})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('# note\n"a" <-\n1; `b.c` = 2\nT <- 3', {"a": 1, "b.c": 2, "T": 3}),
        ('d <- structure(list(a = 1:2), class = "data.frame", row.names = c(NA, -2L))', {"a": [1, 2]}),
        ('structure(list(1, 2), .Names = c("a", "b"))', {"a": 1, "b": 2}),
        ("d <- data.frame(a = 1:2, b = 0)", {"a": [1, 2], "b": [0, 0]}),
        ("list(N = 3, Y = structure(.Data = c(1,2,3,4,5,6), .Dim = c(3, 2)))", {"N": 3, "Y": BY_ROWS}),
        ("list(Y = structure(.Data = 1:4, .Dim = c(2, 1, 2)))", {"Y": [[[1, 2]], [[3, 4]]]}),
        ("list(Y = structure(1:6, .Dim = c(3L, 2L)))", {"Y": BY_COLUMNS}),
        ("list(Y = structure(1:6, .Dim = 3:2))", {"Y": BY_COLUMNS}),
        ("list(Y = structure(1:6, dim = c(3, 2)))", {"Y": BY_COLUMNS}),
        ("d <- list(Y = structure(1:6, .Dim = c(3, 2)))", {"Y": BY_COLUMNS}),
        ("list(R = structure(c(1, 0, 0, 1), .Dim = c(2, 2)))", {"R": np.eye(2)}),
        ("x[] Y[,1] Y[ ,2]\n-1 1 2\nNA 3 4\n.5 5\n6\nEND\n", {"x": [-1, NA, 0.5], "Y": BY_ROWS}),
        ("list(N = 2)\nx[]\n1\n2\nEND\nA[,1,1] A[,1,2]\n1 2\nEND", {"N": 2, "x": [1, 2], "A": [[[1, 2]]]}),
        ('{"N": 3, "Y": [[1,2],[3,4],[5,6]], "z": [true, null, "NA"]}', {"N": 3, "Y": BY_ROWS, "z": [1, NA, NA]}),
        ('{"N": "3"}', {"N": 3}),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', {"x": [5, 7], "y": [6, 8]}),
    ],
)
def test_formats_told_by_content(saved, text, expected):
    check(read_data(saved(text)), expected)


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ("x,y\n-1,TRUE\n,FALSE\nNA,\n", {"x": [-1, NA, NA], "y": [1, 0, NA]}, ""),
        ('"Y[,2]","Y[,1]"\n2,1\n4,3\n6,5\n', {"Y": BY_ROWS}, ""),
        ("Y[,1],Y[,2]\n1,2\n3,4\n5,6\n", {"Y": BY_ROWS}, ""),
        ("N,y\n3,1\n,2\n,3\n", {"N": 3, "y": [1, 2, 3]}, "single number"),
        ("z,y\n3,1\nNA,2\nNA,3\n", {"z": [3, NA, NA], "y": [1, 2, 3]}, ""),
        ("Trial\nYear,2024\n\nx,y\n1,2\n\n3,4\n\nSource: us\n", {"x": [1, 3], "y": [2, 4]}, "row 4"),
        ("x;y\n1,5;1.234\n-2,125;3\n", {"x": [1.5, -2.125], "y": [1234, 3]}, "read as 1234"),
        ('x,y\n"1,234",0.5\n', {"x": [1234], "y": [0.5]}, "read as 1234"),
        ("x,y\n1.234,5\n", {"x": [1.234], "y": [5]}, ""),
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}, ""),
        ('"","x"\n"1",5\n"2",6\n', {"x": [5, 6]}, "row names"),
        ("g,y\nb,1\nA,2\na,3\nNA,4\n", {"g": [3, 2, 1, NA], "y": [1, 2, 3, 4]}, "1 = a, 2 = A and 3 = b"),
        ("g,y\nBern,1\nbern.,2\n", {"g": [1, 2], "y": [1, 2]}, "spell them alike"),
        ("g,y\nb,1\nc,2\nThe end\n", {"g": [1, 2, 3], "y": [1, 2, NA]}, "Row 4 has only text"),
        ("```csv\ng,y\na,1\n```\n", {"g": [1], "y": [1]}, "coded"),
        ("body mass\n1\n2\n", {"body.mass": [1, 2]}, "body.mass"),
        ("2nd,p (%)\n1,50%\n", {"X2nd": [1], "p....": [0.5]}, "divided by 100"),
    ],
)
def test_columns(saved, text, expected, note):
    file = read_data(saved(text, "csv"))
    check(file, expected)
    assert note in " ".join(file.notes) if note else not file.notes


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Trial"], [], ["x", "ok", "N"], [1.234, True, 3], [-2, False], [None, True]]:
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    check(read_data(tmp_path / "d.xlsx"), {"x": [1.234, -2, NA], "ok": [1, 0, 1], "N": 3})


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("R", "", "empty"),
        ("R", "# nothing", "only comments"),
        ("R", "model { y ~ dnorm(0, 1) }", "is a model"),
        ("R", "x <- 1\ny <- c(1 2)", "line 2, column 10: Expected ','"),
        ("R", "x <- c(1,,2)", "column 10: Expected a value"),
        ("R", "x <- c(1, 2", "column 6: This c( has no closing"),
        ("R", "x <- rnorm(3)", "rnorm() cannot be read"),
        ("R", "x <- 1/3", "Arithmetic"),
        ("R", "x <- 3\n-1", "line 2, column 1"),
        ("R", 'x <- c(1, "a")', "among its numbers"),
        ("R", "x <- 1\nx <- 2", "line 2, column 1: 'x' is given twice"),
        ("R", "list(1)", "no name"),
        ("R", "x <- 1:1e12", "at most 10,000,000"),
        ("R", "x <- rep(0, 1e12)", "at most 10,000,000"),
        ("R", "x <- seq(0, 1, 1e-320)", "at most 10,000,000"),
        ("R", "x <- matrix(0, 1e6, 1e6)", "at most 10,000,000"),
        ("R", "x <- 1:6e6; y <- 1:6e6", "at most 10,000,000"),
        ("R", "x <- " + "c(" * 100, "nested at most"),
        ("R", "x <- structure(1:5, dim = 2:3)", "needs 6 values, but there are 5"),
        ("R", "x <- matrix(1:5, 2)", "needs 6 values, but there are 5"),
        ("R", "list(Y = structure(1:6, .Dim = c(3, 2)))", "Y = structure(.Data = c(...), .Dim = c(3, 2))"),
        ("R", "list(Y = structure(.Data = 1:6, .Dim = 3:2))", "Y = structure(c(...), dim = c(3L, 2L))"),
        ("R", "d <- list(Y = structure(.Data = 1:6, .Dim = c(3, 2)))", "remove the name"),
        ("txt", "x[] y[]\n1 2\n3\n4 5\nEND", "line 3, column 1: There are 2 headings, but this row has 1"),
        ("txt", "x[] y[]\n1 two\nEND", "line 2, column 3"),
        ("txt", "Y[,999999999]\n1\nEND", "at most 10,000,000"),
        ("json", '{\n"Y": [[1, 2], [3]]}', "line 2, column 1: Y[2] has length 1"),
        ("json", '{"y": [1, "a"]}', 'y[2] is the text "a"'),
        ("json", '{"y": [1, [2]]}', "y[2] is a list"),
        ("json", '{"y": 1, "y": 2}', "column 10: 'y' is given twice"),
        ("json", '{"y" 1}', "line 1, column 6"),
        ("json", '[{"y": 1}, {"y": 2}]', "one JSON object"),
        ("json", '{"y":' + "[" * 20 + "]" * 20 + "}", "dimensions"),
        ("csv", "x,y\n1,2\n3,oops\n5,6\n", "Row 3, column 'y' is 'oops'"),
        ("csv", "x,y\n1,<5\n3,<5\n5,6\n", "Row 4, column 'y' is 6"),
        ("csv", "x,y\n1,$5\n2,6\n3,€7\n4,8\n5,9\n", "Row 2, column 'y' is '$5'"),
        ("csv", 'x,y\n"1,234",2\n', "Row 2, column 'x' is 1,234, which may be"),
        ("csv", "x;y\n1.234;2\n", "1.234, which may be"),
        ("csv", "x;y\n1.5;2,5\n", "one decimal mark"),
        ("csv", "1,2\n3,4\n", "where a heading should be"),
        ("csv", "x,y\n", "no rows of values"),
        ("csv", "x,x\n1,2\n", "Two columns"),
        ("csv", "x,y\n1,2\n3,4,5\n", "Row 3 has '5' in column 3"),
        ("csv", "g,y\na,2\nb,4\nTotal,6\n", "Row 4 is labelled 'Total'"),
    ],
)
def test_errors_name_the_file_the_place_and_the_cause(saved, suffix, text, message):
    path = saved(text, suffix)
    with pytest.raises(InputError) as caught:
        read_data(path)
    assert caught.value.source == str(path)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "list(a = 1)\n# second\nlist(a = 2)",
        'list(list(a = 1, .RNG.name = "base::Super-Duper"), list(a = 2, .RNG.seed = 4))',
        "inits <- list(one = list(a = 1), two = list(a = 2))",
        "one <- list(a = 1)\ntwo <- list(a = 2)",
        '[{"a": 1, ".RNG.name": "base::Super-Duper"}, {"a": 2}]',
    ],
)
def test_a_set_of_inits_for_each_chain(saved, text):
    first, second = read_inits(saved(text))
    check(first, {"a": 1})
    check(second, {"a": 2})


def test_a_dump_is_one_set_of_inits(saved):
    (only,) = read_inits(saved('a <- 1\n".RNG.state" <- c(1L, 2L)\nb <- 2'))
    check(only, {"a": 1, "b": 2})


def test_inits_outside_every_chain_are_refused(saved):
    with pytest.raises(InputError, match="belongs to no chain"):
        read_inits(saved("b <- 1\nlist(a = 1)\nlist(a = 2)"))


def test_merge():
    one = DataFile("one.R", {"y": np.array([1, NA])})
    assert list(merge([one, DataFile("two.R", {"y": np.array([1, NA]), "N": np.array(2.0)})])) == ["y", "N"]
    with pytest.raises(InputError, match=r"'y'.*one\.R.*two\.R"):
        merge([one, DataFile("two.R", {"y": np.array([1.0, 2])})])


@pytest.mark.parametrize("suffix", ["R", "txt", "json", "csv"])
def test_many_numbers_are_read(saved, suffix):
    table = (np.arange(100_000) / 8).reshape(-1, 10)
    headings = [f"Y[,{j}]" for j in range(1, 11)]

    def lines(mark):
        return "\n".join(mark.join(map(str, row)) for row in [headings, *table.tolist()])

    text = {
        "R": lambda: f"Y <- matrix(c({str(table.ravel().tolist())[1:-1]}), ncol = 10, byrow = TRUE)",
        "txt": lambda: lines(" ") + "\nEND",
        "json": lambda: json.dumps({"Y": table.tolist()}),
        "csv": lambda: lines(";"),
    }[suffix]()
    check(read_data(saved(text, suffix)), {"Y": table})
