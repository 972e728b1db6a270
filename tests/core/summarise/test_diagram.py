from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from gibbs_core.read.attachments import data_from
from gibbs_core.read.models import Source, open_source
from gibbs_core.summarise.blanket import blanket_of, unknowns_of
from gibbs_core.summarise.diagram import diagram_of
from gibbs_core.summarise.intervals import intervals_of
from gibbs_core.target.opening import open_target

MODELS = sorted((Path(__file__).parents[3] / "benchmarks" / "models").glob("*.bug"))


def blanket(model, *nodes):
    target = open_target(open_source(model))
    names, addresses = unknowns_of(target)
    return blanket_of(target, addresses[[names.index(node) for node in nodes]])


@pytest.mark.parametrize(
    ("model", "nodes", "members", "count"),
    [
        ("hierarchy", ["alpha"], {"theta"}, "2 of 4 factors"),
        ("hierarchy", ["theta"], {"alpha", "y", "z"}, "3 of 4 factors"),
        ("hierarchy", ["z"], {"theta"}, "1 of 4 factors"),
        ("pumps", ["theta[3]"], {"alpha", "beta", "y[3]"}, "2 of 22 factors"),
        ("pumps", ["alpha"], {"beta", "theta[i]"}, "11 of 22 factors"),
        ("linear-regression", ["alpha", "beta"], {"tau", "y[i]"}, "52 of 53 factors"),
    ],
)
def test_blankets(model, nodes, members, count):
    found = blanket(model, *nodes)
    assert (set(found.members.values()), found.count) == (members, count)


def test_the_pumps_have_one_plate():
    diagram = diagram_of(open_target(open_source("pumps")))
    [(caption, (left, top, right, bottom))] = diagram.plates
    places = zip(diagram.nodes, diagram.points, strict=True)
    inside = {node.name: node.kind for node, (x, y) in places if left < x < right and top < y < bottom}
    assert caption == "i in 1:N"
    assert inside == {"theta": "unknown", "lambda": "derived", "y": "observed", "t": "constant"}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_nodes_never_overlap_and_every_array_has_a_blanket(path):
    target = open_target(Source(path.name, "bugs", path.read_text(), data_from(path.with_suffix(".json"))))
    diagram = diagram_of(target)
    for (a, p), (b, q) in combinations(zip(diagram.nodes, diagram.points, strict=True), 2):
        assert abs(p[1] - q[1]) > 0.6 or abs(p[0] - q[0]) > (a.width + b.width) / 2
    for node in diagram.nodes:
        if node.addresses.size:
            assert node.name in blanket_of(target, node.addresses[:1]).centre


def test_intervals_are_quantiles_over_all_chains():
    kept = np.random.default_rng(0).normal(size=(3, 2, 20_000)) - np.arange(3)[:, None, None]
    found = intervals_of(kept, [1, 2], by_median=True)
    assert found.variables.tolist() == [2, 1]
    np.testing.assert_allclose(found.quantiles[[0, 2, 4], 1], [-2.96, -1, 0.96], atol=0.06)
