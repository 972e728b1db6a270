from datetime import date, datetime
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pytest

from gibbs_core.errors import InputError
from gibbs_core.read.attachments import Attachment
from gibbs_core.read.data import from_python

NA = np.nan


class Frame:
    def __init__(self, **columns):
        self.held, self.columns = columns, list(columns)

    def __getitem__(self, name):
        return self.held[name]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (3, 3),
        (True, 1),
        (None, NA),
        (np.float32(0.5), 0.5),
        ([], []),
        (range(1, 4), [1, 2, 3]),
        ([1, None, NA, False, Decimal("0.5")], [1, NA, NA, 0, 0.5]),
        ([[1, 2], [3, None]], [[1, 2], [3, NA]]),
        (np.arange(6).reshape(2, 3).T, [[0, 3], [1, 4], [2, 5]]),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), [1, NA, 3]),
        ([np.ma.array([1, 2], mask=[0, 1]), np.ma.array([3, 4])], [[1, NA], [3, 4]]),
        (np.ma.array(["b", "c", "a"], mask=[0, 1, 0]), [2, NA, 1]),
        (["b", None, "a", NA, "N/A"], [2, NA, 1, NA, NA]),
        ([["b", "a"], ["c", "b"]], [[2, 1], [3, 2]]),
        (["10", "9", 0.1], [10, 9, 0.1]),
        (["yes", "No"], [1, 0]),
        ([date(2020, 3, 1), datetime(2020, 2, 28, 12), None], [2, 0.5, NA]),
        (np.array(["2020-01-31", "NaT", "2020-01-01"], "datetime64[ns]"), [30, NA, 0]),
        (SimpleNamespace(categories=["low", "mid", "high"], codes=[2, -1, 0]), [3, NA, 1]),
    ],
)
def test_values(value, expected):
    file = Attachment.of(from_python({"x": value})).file()
    np.testing.assert_array_equal(file.arrays["x"], np.array(expected, float), strict=True)


def test_the_values_are_copied():
    y = np.ones(2)
    file = from_python({"y": y})
    y[0] = 5
    assert file.arrays["y"].tolist() == [1, 1]


def test_a_frame_has_the_rules_of_a_sheet():
    file = from_python(Frame(**{"body mass": [1, 2], "Y[,1]": [3, 4], "Y[,2]": [5, 6], "site": ["b", "a"]}))
    assert {name: a.tolist() for name, a in file.arrays.items()} == {
        "body.mass": [1, 2],
        "Y": [[3, 5], [4, 6]],
        "site": [2, 1],
    }
    assert file.labels == {"site": ("a", "b")}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1, 2], "not a list"),
        ({1: 2}, "must be text"),
        ({"y": [[1, 2], [3]]}, "rows of 'y' differ"),
        ({"y": {"a": 1}}, "'y' is a dict"),
        ({"y": [1j]}, "holds a complex"),
        ({"y": [10**400]}, "too large"),
        ({"y": [1, "oops", 3]}, "y[2] is 'oops'"),
        ({"y": np.array([1], "timedelta64[D]")}, "lengths of time"),
        ({"y": np.broadcast_to(0.0, (10**6, 10**6))}, "at most 10,000,000"),
        ({"y": range(10**12)}, "at most 10,000,000"),
        ({"y": [[0.0] * 10**5] * 10**5}, "at most 10,000,000"),
        (Frame(g=["a", "b", "Total"], y=[1, 2, 3]), "Row 3 is labelled 'Total'"),
    ],
)
def test_bad_values(value, message):
    with pytest.raises(InputError) as caught:
        from_python(value, "inits")
    assert str(caught.value).startswith("inits: ")
    assert message in str(caught.value)
