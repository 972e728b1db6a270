import pytest

from gibbs_core.model.categories import Levels
from gibbs_core.read.bugs.model import read_bugs
from gibbs_core.read.data import read_data

PLOTS = "y,site,smoker,day\n1,Zug,yes,2020-03-01\n2,Bern,no,2020-01-31\n3,Chur,yes,2020-03-01\n4,Bern,no,2020-01-31\n"
PRIORS = "for (j in 1:3) { a[j] ~ dnorm(0, 1) }"
FIT = "for (i in 1:4) { y[i] ~ dnorm(a[site[i]], 1) }"
SITES = ("Bern", "Chur", "Zug")


@pytest.fixture
def read(tmp_path):
    def model(text, *sheets):
        for k, sheet in enumerate(sheets or [PLOTS]):
            (tmp_path / f"{k}.csv").write_text(sheet)
        return read_bugs(f"model {{ {text} }}", "m", list(map(read_data, sorted(tmp_path.glob("*.csv")))), [])

    return model


def test_an_array_indexed_by_codes_has_their_labels_and_keeps_its_names(read):
    model = read(f"{FIT} {PRIORS}")
    assert model.names == ("a[1]", "a[2]", "a[3]")
    assert model.titles == ("a[1] (Bern)", "a[2] (Chur)", "a[3] (Zug)")


def test_labels_follow_a_statement_but_not_a_shared_loop(read):
    model = read(
        f"{FIT} for (j in 1:3) {{ a[j] <- z[j] + sum(b[]); z[j] ~ dnorm(0, 1); b[j] ~ dnorm(0, 1) }}"
        "d[1:3] <- a[] - mean(a[]); e[1:2] <- a[2:3]; for (j in 1:2) { f[j] <- a[j + 1] }"
    )
    labels = {name: model.categories.along(name).labels for name in "azbdef"}
    assert labels == {"a": SITES, "z": SITES, "b": (), "d": SITES, "e": (), "f": ()}


def test_a_hierarchy_has_labels_at_each_level(read):
    text = f"{FIT} for (j in 1:3) {{ a[j] ~ dnorm(m[region[j]], 1) }} for (k in 1:2) {{ m[k] ~ dnorm(0, 1) }}"
    model = read(text, PLOTS, "region\nwest\neast\nwest\n")
    assert {"m[1] (east)", "m[2] (west)", "a[3] (Zug)"} <= set(model.titles)


def test_each_axis_has_its_own_labels(read):
    model = read(
        "for (i in 1:4) { y[i] ~ dnorm(a[site[i], 2, smoker[i] + 1] + t[day[i]], 1) }"
        "for (k in 1:2) { t[k] ~ dnorm(0, 1); for (j in 1:4) { for (l in 1:2) { a[j, l, k] ~ dnorm(0, 1) } } }"
    )
    labels = list(map(model.categories.label, ("a[3,2,1]", "a[4,1,2]", "t[1]", "t[2]")))
    assert labels == ["Zug, 2, no", "4, 1, yes", "2020-01-31", "2020-03-01"]


def test_columns_that_are_coded_differently_give_no_labels(read):
    model = read(f"for (i in 1:2) {{ y[i] ~ dnorm(a[h[i]] - a[v[i]], 1) }} {PRIORS}", "y,h,v\n1,A,B\n2,B,C\n1,A,B\n")
    assert model.titles == model.names


def test_a_missing_category_and_a_prediction_have_labelled_values(read):
    model = read(
        "for (i in 1:4) { site[i] ~ dcat(p[]); ill[i] ~ dbern(q) } p[1:3] ~ ddirch(c(1, 1, 1)); new ~ dcat(p)"
        "q ~ dunif(0, 1); r ~ dunif(0, 1); also ~ dbern(q); other ~ dbern(r)",
        "site,ill\nZug,yes\nBern,no\nNA,no\nChur,yes\n",
    )
    levels = {name: model.levels(i) for i, name in enumerate(model.names) if model.levels(i).labels}
    assert levels == {"site[3]": Levels(SITES), "new": Levels(SITES), "also": Levels(("no", "yes"), 0)}
    assert "p[2] (Chur)" in model.titles


def test_a_column_that_differs_in_every_row_names_the_rows(read):
    model = read("for (j in 1:3) { y[j] ~ dnorm(a[j], 1) }" + PRIORS, "school,y\nZug,1\nBern,2\nChur,5\n")
    assert model.titles == ("a[1] (Zug)", "a[2] (Bern)", "a[3] (Chur)")
