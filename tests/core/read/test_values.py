import numpy as np
import pytest

from gibbs_core.errors import InputError
from gibbs_core.read.attachments import data_from
from gibbs_core.read.models import Source, open_source
from gibbs_core.read.values import Values, pasted, unreached

GROUPS = "model { for (j in 1:3) { a[j] ~ dnorm(0, 1) }\n for (i in 1:N) { y[i] ~ dnorm(a[g[i]], 1) } }"


def put(rows, changes):
    height, width = (max(at[k] for at in changes) + 1 for k in (0, 1))
    rows = [[*row, *[""] * width] for row in [*rows, *[[]] * height]]
    for (r, c), text in changes.items():
        rows[r][c] = text
    return rows


@pytest.fixture
def grouped(tmp_path):
    (tmp_path / "d.csv").write_text("y,g,N\n1.5,north,3\n2,south,\nNA,north,\n")
    return Values(Source("m", "bugs", GROUPS, data_from(tmp_path / "d.csv")))


@pytest.mark.parametrize("name", ["pumps", "mixture", "linear-regression", "hierarchy"])
def test_a_sheet_read_back_is_no_edit(name):
    values = Values(open_source(name))
    assert values.typed(values.rows()) == values.source


def test_matrices_and_vectors_of_one_keep_their_shapes():
    values = Values(Source("m", "bugs", "model { a ~ dnorm(0, 1) }\nData\nw[] Y[,1] Y[,2]\n0.1 2 NA\nEND"))
    assert values.rows() == [["w[]", "Y[,1]", "Y[,2]"], ["0.1", "2", "NA"]]
    arrays = Values(values.typed(put(values.rows(), {(1, 0): "0,25", (1, 2): "7"}))).data.arrays
    assert arrays["w"].tolist() == [0.25] and arrays["Y"].tolist() == [[2, 7]]


def test_categories_keep_their_codes(grouped):
    assert [row[1] for row in grouped.rows()] == ["g", "north", "south", "north"]
    data = Values(grouped.typed(put(grouped.rows(), {(1, 1): "east"}))).data
    assert data.labels["g"] == ("north", "south", "east") and data.arrays["g"].tolist() == [3, 2, 1]


def test_n_follows_once_every_array_that_it_counts_has_grown(grouped):
    one = put(grouped.rows(), {(4, 0): "9"})
    assert grouped.resized(grouped.rows(), one) == {}
    assert unreached(grouped.typed(one).read().graph) == ["y[4]"]
    assert grouped.resized(one, put(one, {(4, 1): "south"})) == {(1, 2): "4"}
    assert unreached(grouped.source.read().graph) == []


def test_a_deleted_column_is_gone_for_the_model_too(grouped):
    source = grouped.typed([row[1:] for row in grouped.rows()])
    assert "y[1]" in source.read().names
    assert "y" not in Values(Values(source).moved({("N", ()): 2})).data.arrays


def test_values_need_a_heading(grouped):
    with pytest.raises(InputError, match="Column 4 has no heading"):
        grouped.typed(put(grouped.rows(), {(1, 3): "1"}))


@pytest.mark.parametrize(
    "text", ["y\n7\n8", "y\r\n7\r\n8\r\n", "y <- c(7, 8)", "y = [7,8]", "\ty\n1\t7\n2\t8", '"","y"\n"1",7\n"2",8']
)
def test_a_pasted_column_replaces_its_namesake(grouped, text):
    arrays = Values(grouped.typed(put(grouped.rows(), pasted(text, grouped.rows(), 0, 1)))).data.arrays
    assert arrays["y"].tolist() == [7, 8] and arrays["g"].tolist() == [1, 2, 1]


@pytest.mark.parametrize("text", ["7 8 9", "7, 8, 9", "7\n8\n9", "c(7, 8, 9)", "7; 8; 9"])
@pytest.mark.parametrize("top", [0, 1])
def test_pasted_numbers_run_down_the_column(grouped, text, top):
    arrays = Values(grouped.typed(put(grouped.rows(), pasted(text, grouped.rows(), top, 0)))).data.arrays
    np.testing.assert_array_equal(arrays["y"], [7, 8, 9])
