import itertools
from dataclasses import replace

import numpy as np
import pytest

from gibbs_core.derive import buckets
from gibbs_core.diagnose.quantities import estimate, quantities
from gibbs_core.diagnose.report import report
from gibbs_core.exact.solve import solve
from gibbs_core.read.models import open_source
from gibbs_core.run.walker import Sampler
from gibbs_core.summarise.cards import Cards
from gibbs_core.summarise.explain import explain
from gibbs_core.summarise.shares import Shares
from gibbs_core.summarise.step import replay_step
from gibbs_core.target.opening import open_target
from gibbs_core.updates.bucket_elimination import BucketElimination
from gibbs_core.updates.plan import Plan
from gibbs_core.updates.schemes import plan_for
from tests.bugs_support import bugs
from tests.networks import GATE, Generated, network
from tests.support import SEED, assert_mean, sample, target_of

TESTED_ALONE = ("BucketElimination",)


def sprinkler(**evidence):
    return open_target(open_source("sprinkler").observing(list(evidence.items())))


def verdict_of(target, scheme):
    run = sample(target, scheme=scheme, draws=2000, chains=4)
    return report(target, run.settings, solve(target), run.kept(), quantities(target.model)).verdict


def assert_pairs(run, made, seen, names):
    """Each two neighbours' joint shares. What is impossible must never be drawn."""
    model, kept = run.target.model, run.kept()
    for a, b in itertools.pairwise(names):
        for (j, k), chance in np.ndenumerate(made.margin(seen, a, b)):
            both = (kept[model.index(a)] == j) & (kept[model.index(b)] == k)
            if chance > 0.02:
                assert_mean(both, chance)
            assert chance or not both.any()


def test_sprinkler_has_the_textbooks_answer():
    target = sprinkler(Sprinkler="yes", WetGrass="yes")
    exact = solve(target)
    found = {q.name: q.exact_mean(exact) for q in quantities(target.model, ["Rain == yes and Sprinkler == yes"])}
    assert found["Rain[yes]"] == pytest.approx(0.3204, abs=5e-5) == found["Rain == yes and Sprinkler == yes"]
    assert found["Cloudy[yes]"] == pytest.approx(0.1748, abs=5e-5)


@pytest.mark.parametrize("seed", range(12))
def test_elimination_agrees_with_brute_force(seed):
    made, seen = Generated.of([SEED, seed], 9), [8, 3, 5][: seed % 4]
    target = made.target(seen)
    exact, names = solve(target), target.model.names
    for i, name in enumerate(names):
        np.testing.assert_allclose(exact.table(i), made.margin(seen, name), atol=1e-12)
    np.testing.assert_allclose(exact.table(4, 0, 2), made.margin(seen, names[4], names[0], names[2]), atol=1e-12)
    event = estimate(target.model, f"{names[1]} == s1 and {names[-1]} != s0")
    assert event.exact_mean(exact) == pytest.approx(made.margin(seen, names[1], names[-1])[1, 1:].sum())
    for chain in range(3):
        state = target.start({}, SEED, chain)
        assert made.joint(seen)[tuple(int(state[target.model.graph.cells.arrays[f"N{k}"].base]) for k in range(9))]


def test_much_unlikely_evidence_does_not_underflow():
    text = "variable A { type discrete [2] {a, b}; } probability (A) { table 0.3, 0.7; }"
    for k in range(400):
        rows = "(a) 1e-9, 1; (b) 1e-3, 0.999;" if k < 200 else "(a) 1e-3, 0.999; (b) 1e-9, 1;"
        text += f"variable E{k} {{ type discrete [2] {{y, n}}; }} probability (E{k} | A) {{ {rows} }}"
    np.testing.assert_allclose(solve(network(text, **{f"E{k}": "y" for k in range(400)})).table(0), [0.3, 0.7])


def test_a_wide_network_has_what_is_cheap_and_still_starts():
    made = Generated.of(3, 220, reach=220, zeros=0)
    target = made.target([])
    assert buckets.eliminate(buckets.factors_above(target.model.graph.tables, {}, target.model.graph.tables)) is None
    np.testing.assert_allclose(solve(target).table(target.model.index("N0")), made.tables[0])
    target = made.target(range(150, 220))
    assert buckets.posterior_of(target.model.graph) is None
    assert solve(target).marginal(0) is None
    assert np.isfinite(target.start({}, SEED, 1)).all()


def test_a_long_chain_in_bugs_has_exact_marginals():
    move, show, y = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([0.2, 0.7]), np.arange(39) % 3 // 2
    text = """z[1] ~ dcat(P[1, ]); for (t in 2:40) { z[t] ~ dcat(P[z[t - 1], ]) }
        for (t in 1:39) { y[t] ~ dbern(q[z[t]]) }"""
    target = bugs(text, P=move, q=show, y=y)
    fits = [*np.where(y[:, None], show, 1 - show), np.ones(2)]
    before, after = [move[0] * fits[0]], [np.ones(2)]
    for t in range(1, 40):
        before.append(before[-1] @ move * fits[t])
        after.insert(0, move @ (fits[-t] * after[0]))
    shares, exact = np.array(before) * after, solve(target)
    found = [exact.marginal(target.model.index(f"z[{t}]")).mean for t in range(1, 41)]
    np.testing.assert_allclose(found, 1 + shares[:, 1] / shares.sum(axis=1))


def test_a_chain_of_spins_has_its_closed_form():
    target = target_of("param J = 0.4; var s[1..40] in {-1, 1}; log_density = J*sum(s[i]*s[i + 1] for i in 1..39)")
    exact = solve(target)
    assert exact.marginal(7).points.tolist() == [-1, 1]
    assert exact.correlation(3, 6) == pytest.approx(np.tanh(0.4) ** 3)


@pytest.mark.parametrize("scheme", ["blocked", "systematic", "metropolis"])
def test_draws_agree_with_brute_force(scheme):
    made, seen = Generated.of(5, 9, zeros=0.25 if scheme == "blocked" else 0), [7, 4]
    run = sample(target := made.target(seen), scheme=scheme, draws=10_000)
    assert_pairs(run, made, seen, target.model.names)


@pytest.mark.parametrize("wrong", [False, True])
def test_bucket_elimination_alone(wrong):
    made, seen = Generated.of(5, 9), [8, 7, 6]
    target = made.target(seen)
    (update,) = (update for update in plan_for("blocked", target).updates if isinstance(update, BucketElimination))
    names = [target.model.graph.cells.label(own.node) for own in update.chances]
    chances = [replace(own, probabilities=own.probabilities ** (0.7 if wrong else 1)) for own in update.chances]
    run = sample(target, Sampler.of(target, Plan((BucketElimination(chances),))), draws=10_000)
    assert len(names) > 3
    if wrong:
        with pytest.raises(AssertionError):
            assert_pairs(run, made, seen, names)
    else:
        assert_pairs(run, made, seen, names)


def test_a_gate_stops_single_draws_but_not_the_default():
    target = network(GATE, Mood="fair")
    assert verdict_of(target, "blocked").ok
    stuck = verdict_of(target, "systematic")
    assert stuck.ok is False
    assert "The table of Late has zeros" in stuck.text
    assert stuck.lead.changes == {"scheme": "blocked"}
    assert verdict_of(network(GATE, Mood="good"), "systematic").ok  # the evidence leaves one state


def test_a_step_multiplies_the_entries_and_divides_by_their_total():
    target = sprinkler(Cloudy="yes", Sprinkler="yes", WetGrass="yes")
    view = replay_step(sample(target, scheme="systematic", draws=5), 1, (0, 0)).view
    assert view.numbers[1:] == (
        "yes: 0.8 × 0.99 = 0.792",
        "no: 0.2 × 0.9 = 0.18",
        "Divide by their total, 0.972:",
        "P(yes) = 0.8148, P(no) = 0.1852",
    )
    found = explain(sprinkler())["Rain"]
    assert found.depends_on == ("Cloudy", "Sprinkler", "WetGrass")
    assert "p(Rain | Cloudy) p(WetGrass | Sprinkler, Rain)" in found.formula


def test_shares_follow_the_rows_either_way():
    run = sample(network(GATE, Storm="no"), scheme="blocked", draws=500, burn_in=0)
    shares = Shares(run)
    for rows in (range(1, 200), range(1, 400), range(20, 350), range(450, 460)):
        draws = run.values[2, :, rows.start : rows.stop]
        np.testing.assert_allclose(shares.over(rows)[2], [(draws == k).mean() for k in range(3)])


@pytest.mark.parametrize("seed", range(4))
def test_cards_lie_apart_and_below_their_parents(seed):
    cards = Cards.of(Generated.of([SEED, seed], 40, reach=15 if seed % 2 else 40).target([]).model, None)
    corners, ends = cards.layers.boxes[:, :2], cards.layers.boxes[:, :2] + cards.layers.boxes[:, 2:]
    assert ((corners[:, None] < ends) & (corners < ends[:, None])).all(axis=2).sum() == 40
    assert cards.layers.routes.keys() == {(j, k) for k, card in enumerate(cards.cards) for j in card.parents}
    for (parent, child), route in cards.layers.routes.items():
        assert route[0, 1] == pytest.approx(ends[parent, 1])
        assert ends[parent, 1] < corners[child, 1] == route[-1, 1]
        assert not ((route[2:-2, None] >= corners) & (route[2:-2, None] <= ends)).all(axis=2).any()
