"""Topics are renumbered where their numbers mean nothing, and only there."""

from dataclasses import replace

import numpy as np
import pytest

from gibbs_core.diagnose.comparison import try_scheme
from gibbs_core.diagnose.quantities import quantities
from gibbs_core.diagnose.relabelling import relabelled
from gibbs_core.diagnose.report import report
from gibbs_core.errors import unwatched
from gibbs_core.exact.answer import Unknown
from gibbs_core.read.models import open_source
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target
from tests.core.updates.test_collapsed_labels import LONG, model
from tests.support import SEED, sample, target_of


@pytest.fixture(scope="module")
def run():
    return sample(target_of("topics"), scheme="blocked", draws=1000, chains=4)


def turned(run):
    """Its draws, with chain c's topics renumbered c places on."""
    kept, own = run.kept().copy(), run.target.model.arrays_recorded
    for chain in range(kept.shape[1]):
        theta, phi = np.reshape(own["theta"], (-1, 3)), np.reshape(own["phi"], (3, -1)).T
        for rows in (theta, phi):
            kept[np.roll(rows, -chain, axis=1), chain] = kept[rows, chain]
        kept[own["z"], chain] = (kept[own["z"], chain] - 1 + chain) % 3 + 1
    return kept


def judged(run, kept, *estimates):
    return report(run.target, run.settings, Unknown(), kept, quantities(run.target.model, estimates))


def test_the_table_and_the_verdict_do_not_depend_on_the_numbers(run):
    drawn, other = (judged(run, kept, "z[1] == z[3]") for kept in (run.kept(), turned(run)))
    assert drawn.verdict.ok and other.verdict.ok
    assert [f.mean for f in other.figures] == pytest.approx([f.mean for f in drawn.figures])
    means = {q.name: f.mean for q, f in zip(drawn.quantities, drawn.figures, strict=True)}
    firsts = [np.argmax([means[f"theta[{d},{k}]"] for k in (1, 2, 3)]) for d in (1, 2, 3)]
    assert sorted(firsts) == [0, 1, 2]
    assert min(means[f"theta[{d},{k + 1}]"] for d, k in enumerate(firsts, 1)) > 0.8
    assert abs(means["z[1]"] - firsts[0] - 1) < 0.1
    text = drawn.verdict.text + other.verdict.text
    assert "renumbered" in text and "song" in text.partition(f"Label {firsts[2] + 1} favours")[2].partition(".")[0]


def test_an_estimate_has_the_numbers_of_the_table(run):
    found = judged(run, turned(run), "2 * theta[1,1]", "sum(theta[, 1])")
    means = {q.name: f.mean for q, f in zip(found.quantities, found.figures, strict=True)}
    assert means["2 * theta[1,1]"] == pytest.approx(2 * means["theta[1,1]"])
    assert means["sum(theta[, 1])"] == pytest.approx(sum(means[f"theta[{d},1]"] for d in range(1, 13)))


def test_a_few_recorded_labels_are_not_matched(run):
    """One label alone could always be renumbered to 1."""
    whole = run.target.model
    assert not relabelled(replace(whole, monitor=("z[1]",)), turned(run)[[whole.index("z[1]")]], unwatched)


def test_a_chain_with_other_topics_still_fails(run):
    kept, rows = turned(run), run.target.model.arrays_recorded["theta"]
    kept[rows[:3], 1], kept[rows[3:6], 1] = kept[rows[3:6], 1], kept[rows[:3], 1]
    verdict = judged(run, kept).verdict
    assert verdict.ok is False and "disagree about theta" in verdict.text


def test_topics_with_priors_of_their_own_keep_their_numbers(run):
    source = open_source("topics")
    target = Target(replace(source, text=source.text.replace("rep(alpha, K)", "alpha * c(1, 1, 2)")).read())
    assert relabelled(run.target.model, turned(run), unwatched)
    assert not relabelled(target.model, turned(run), unwatched)


def test_numbers_that_switch_freely_are_left_alone():
    target = model(LONG, alpha=[1, 1])
    assert not relabelled(target.model, sample(target, scheme="blocked", draws=4000).kept(), unwatched)


def test_a_trial_goes_by_the_joint_and_collapsing_mixes_better(run):
    plain, collapsed = (
        try_scheme(run.target, Settings(seed=SEED), scheme, (0, 1), unwatched) for scheme in ("systematic", "blocked")
    )
    assert plain.subject == collapsed.subject == "log p(word, z)" and "collapsed" in collapsed.title
    assert np.array_equal(plain.start.rewound(0, 0).recorded, collapsed.start.rewound(0, 0).recorded)
    assert 0 < plain.ess_per_sweep < collapsed.ess_per_sweep
