"""What the tests of BUGS models share."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from gibbs_core.algebra.evaluate import evaluate_all
from gibbs_core.derive.local import Local
from gibbs_core.derive.vectors import is_whole
from gibbs_core.model.graph import run_schedule
from gibbs_core.read.attachments import Attachment, data_from
from gibbs_core.read.data import DataFile
from gibbs_core.read.models import Source, open_source
from gibbs_core.target.opening import open_target
from tests.support import SCIPY, SEED, sample

FOLDER = Path(__file__).parent / "bugs_models"
JAGS = json.loads((FOLDER / "answers.json").read_text())


def attached(**arrays):
    return (
        Attachment.of(
            DataFile("data", {name.replace("_", "."): np.array(values, float) for name, values in arrays.items()})
        ),
    )


def bugs(body, monitor=(), inits=None, **data):
    text = body if "model" in body else f"model {{ {body} }}"
    return open_target(
        Source("m.bug", "bugs", text, attached(**data), attached(**inits) if inits else ()), monitor=monitor
    )


def from_corpus(name, monitor=()):
    source = replace(open_source(str(FOLDER / f"{name}.bug")), data=data_from(FOLDER / f"{name}.json"))
    return open_target(source, monitor=monitor)


def posterior(target, scheme="blocked", **settings):
    return dict(zip(target.model.names, sample(target, scheme=scheme, **settings).kept(), strict=True))


def graph_ratio_check(target):
    """Each family, by SciPy, against the whole joint. Returns how many nodes were checked."""
    graph, checked = target.model.graph, 0
    states = [target.start({}, SEED, chain) for chain in range(5)]
    schedule = graph.live_schedule()
    for nodes in (nodes for nodes in target.nodes if not is_whole(nodes)):
        for k in {0, len(nodes.addresses) - 1}:
            local, state, c = Local(graph, nodes, k), states[0], nodes.conditional
            x, joint = np.array([other[local.address] for other in states]), []
            owners = graph.node_of[np.concatenate([plate.targets for plate in graph.random])]
            counted = ~graph.apart[owners] | (owners == graph.node_of[local.address])
            for value in x:
                moved = state.copy()
                moved[local.address] = value
                run_schedule(schedule, moved)
                joint.append(target.search.repairer.logs(moved)[counted].sum())
            own, values, inside = local.log_density(state, x), local.values(state), np.isfinite(joint)
            if c.holds(values):
                shift, scale, *arguments = evaluate_all((c.match.shift, c.match.scale, *c.match.arguments), values)
                frozen = SCIPY[c.match.family.name](*arguments)
                own = (frozen.logpmf if c.match.family.integer else frozen.logpdf)((x - shift) / scale)
            assert np.ptp(own[inside] - np.array(joint)[inside]) < 1e-7 * (1 + np.abs(joint[0])), local.name
            checked += 1
    return checked
