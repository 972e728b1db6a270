import numpy as np
import pytest

from gibbs_core.diagnose.quantities import estimate
from gibbs_core.errors import InputError
from gibbs_core.posterior.subject import subject_named
from gibbs_core.read.attachments import data_from
from gibbs_core.read.models import Source
from gibbs_core.target.opening import open_target

MODEL = """model {
  for (i in 1:length(y)) { y[i] ~ dnorm(a[site[i]] + b[site[i], arm[i]], 1) }
  for (j in 1:5) { a[j] ~ dnorm(0, 1); p[j] <- 1; for (k in 1:2) { b[j, k] ~ dnorm(0, 1) } }
  for (i in 1:length(y)) { site[i] ~ dcat(p[]) }
  next ~ dcat(p[])
}"""
SHEET = 'site,arm,y\nBern,drug,1\n"Bern, West",placebo,2\nSt. Gallen,drug,3\nZug,placebo,4\nnext,drug,5\n'


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "sites.csv"
    path.write_text(SHEET)
    return open_target(Source("sites.bug", "bugs", MODEL, data_from(path)))


def code(target, label):
    return 1 + target.model.categories.along("a").labels.index(label)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("a[Bern] - a[ Zug ]", "a[{Bern}] - a[{Zug}]"),
        ("a[St. Gallen] > a['Bern']", "a[{Gallen}] > a[{Bern}]"),
        ('b["Bern, West", placebo] - b[Bern, drug]', "b[{West}, 2] - b[{Bern}, 1]"),
        ("b[min(1, 2), placebo]", "b[1, 2]"),
        ("next == Zug || next != “Bern”", "next == {Zug} || next != {Bern}"),
        ("a['next'] + a[next]", "a[{next}] + a[next]"),
        ("sum(a[j] for j in 1..2)", "a[1] + a[2]"),
    ],
)
def test_a_label_stands_for_its_code(target, typed, plain):
    labels = target.model.categories.along("a").labels
    plain = plain.format(**{label.split()[-1]: code(target, label) for label in labels})
    kept = np.random.default_rng(0).integers(1, 6, (len(target.model.names), 1, 50)).astype(float)
    found, wanted = (estimate(target.model, text).draws(target, kept) for text in (typed, plain))
    assert np.ptp(wanted) > 0
    assert np.array_equal(found, wanted)


def test_a_wrong_label_is_shown_the_right_ones(target):
    with pytest.raises(InputError, match=r"'Bren' is not a label of 'a'.*Bern.*Zug") as raised:
        estimate(target.model, "a[Zug] - a[Bren]")
    assert raised.value.place.column == 12


def test_a_labelled_element_is_the_node_itself(target):
    subject = subject_named(target, "a[Zug]")
    assert subject.quantity.variable == target.model.index(f"a[{code(target, 'Zug')}]")


def test_a_condition_is_true_or_false(target):
    assert subject_named(target, "(a[1] > 0)").levels.labels == ("false", "true")
    assert not subject_named(target, "(a[1] > 0) + a[2]").levels.labels
