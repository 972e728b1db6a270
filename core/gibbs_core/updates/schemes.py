"""The registry of updates. A scheme says which are tried, and in what order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError, listing, suggestion
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import runs
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.target.target import Target
from gibbs_core.updates.bucket_elimination import BucketElimination
from gibbs_core.updates.checkerboard import Checkerboard
from gibbs_core.updates.collapsed import Collapsed
from gibbs_core.updates.collapsed_labels import CollapsedLabels
from gibbs_core.updates.conjugate import Conjugate
from gibbs_core.updates.conjugate_vector import ConjugateVector
from gibbs_core.updates.constrained_slice import ConstrainedSlice, SumExchange
from gibbs_core.updates.count_chains import CountChains
from gibbs_core.updates.direct import DirectCell, DirectNormal
from gibbs_core.updates.enumeration import Enumeration, ShortEnumeration
from gibbs_core.updates.exchange import Exchange
from gibbs_core.updates.forward import Forward
from gibbs_core.updates.forward_backward import ForwardBackward
from gibbs_core.updates.gaussian_block import GaussianBlock, MultivariateNormal
from gibbs_core.updates.interweaving import Interweaving
from gibbs_core.updates.laplace import Laplace
from gibbs_core.updates.metropolis import Metropolis
from gibbs_core.updates.nuts import NoUTurn
from gibbs_core.updates.one_block import OneBlock
from gibbs_core.updates.overrelaxation import Overrelaxation
from gibbs_core.updates.plan import Plan
from gibbs_core.updates.relaxation import Relaxation
from gibbs_core.updates.rescaling import Rescaling
from gibbs_core.updates.slice_sampling import Slice
from gibbs_core.updates.update import Draft, Update
from gibbs_core.updates.wishart_block import WishartBlock

Stage = tuple[type[Update], ...]
_NODES: Stage = (SumExchange, ConstrainedSlice, ConjugateVector, Conjugate, Enumeration, Slice)
_PREDICTIONS: Stage = (ConjugateVector, MultivariateNormal, Forward)


@dataclass(frozen=True)
class Scheme:
    """Within a stage, each update takes what those before it have left, and they run in the order of their nodes.

    Unless it is the model's default, a scheme applies only if it uses one of the updates that it `needs`. If
    `collapsed`, no prediction is among its parents' factors.
    """

    title: str
    summary: str
    stages: tuple[Stage, ...]
    needs: Stage = (Update,)
    lack: str = ""
    collapsed: bool = False
    shuffled: bool = False


SCHEMES = {
    "systematic": Scheme(
        "Systematic scan",
        "Draw each variable in turn from its conditional.",
        ((MultivariateNormal, Checkerboard, *_NODES),),
    ),
    "random": Scheme(
        "Random scan", "Pick the variable to draw at random.", ((MultivariateNormal, *_NODES),), shuffled=True
    ),
    "overrelaxed": Scheme(
        "Overrelaxed",
        "Jump to the far side of each normal conditional.",
        ((Overrelaxation, *_NODES),),
        (Overrelaxation,),
        "a variable whose conditional is an untruncated normal",
    ),
    "blocked": Scheme(
        "Blocked",
        "Draw linked variables together.",
        (
            (CollapsedLabels,),
            (BucketElimination,),
            (ForwardBackward,),
            (GaussianBlock,),
            (Laplace,),
            (Exchange,),
            (Collapsed,),
            (Relaxation,),
            (CountChains,),
            (Checkerboard, ConstrainedSlice, ConjugateVector, Conjugate, ShortEnumeration, Enumeration, Slice),
            (OneBlock, WishartBlock),
            (Interweaving,),
            (Rescaling,),
            (NoUTurn,),
        ),
        (GaussianBlock, Laplace),
        "two or more linked variables that are jointly normal",
        collapsed=True,
    ),
    "metropolis": Scheme(
        "Metropolis",
        "Propose a random step, and accept or reject it.",
        ((SumExchange, ConstrainedSlice, ConjugateVector, Metropolis),),
    ),
    "direct": Scheme(
        "Direct",
        "Draw from the joint itself, independently each time.",
        ((DirectNormal, DirectCell),),
        (DirectNormal, DirectCell),
        "a joint that is normal, or that has finitely many states, as a table has",
        collapsed=True,
    ),
}


def default_scheme(target: Target) -> str:
    return "blocked" if target.model.graph.directed else "systematic"


def obstacles(target: Target) -> dict[str, str]:
    """Why each scheme that does not apply does not."""
    doubtful = (name for name, scheme in SCHEMES.items() if scheme.lack and name != default_scheme(target))
    return {name: f"it needs {_lack(name, target)}." for name in doubtful if not _plan(name, target)}


def check_joint(name: str, target: Target) -> None:
    """Conditionals alone may lose their joint at other parameters, and a scheme that draws from it cannot go on."""
    if name in SCHEMES and SCHEMES[name].collapsed and not target.has_joint:
        raise InputError(f"The {name} scheme needs a joint, and there is none here. Choose the systematic scheme.")


def _lack(name: str, target: Target) -> str:
    return "a joint to draw from" if SCHEMES[name].collapsed and not target.has_joint else SCHEMES[name].lack


def plan_for(name: str, target: Target) -> Plan:
    if name not in SCHEMES:
        raise InputError(f"There is no scheme '{name}'.{suggestion(name, SCHEMES)} The schemes are {listing(SCHEMES)}.")
    if not (plan := _plan(name, target)):
        raise InputError(f"The {name} scheme does not apply to this model: it needs {_lack(name, target)}.")
    return plan


def updates_of(target: Target) -> dict[str, list[str]]:
    """The titles of the updates that move each array of unknowns under the default scheme, in the order of a sweep."""
    return updates_in(plan_for(default_scheme(target), target), target.model.graph)


def updates_in(plan: Plan, graph: Graph) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {name: {} for name in unknown_arrays(graph)}
    arrays = {name: graph.cells.arrays[name].addresses for name in found}
    for update in plan.updates:
        moved = np.zeros(graph.cells.size, bool)
        moved[update.moves()[1]] = True
        if not graph.drawn[moved].all():  # the scalars that a multivariate node is rebuilt from
            moved = graph.written.reach(np.flatnonzero(moved), graph.kind == DERIVED) & (
                moved | (graph.kind == DERIVED)
            )
        for name in (name for name, addresses in arrays.items() if moved[addresses[graph.drawn[addresses]]].any()):
            found[name][update.title] = None
    return {name: list(titles) for name, titles in found.items()}


def forward_plan(draft: Draft) -> Plan:
    """Draws each of these nodes after its parents, as if it were a prediction."""
    return _with_predictions([], draft)


def _plan(name: str, target: Target) -> Plan | None:
    scheme, graph = SCHEMES[name], target.model.graph
    if scheme.collapsed and not target.has_joint:
        return None
    derived = target.collapsed if scheme.collapsed else target.nodes
    forward = graph.forward if scheme.collapsed else graph.apart
    draft = Draft(target, [nodes for nodes in derived if not nodes.forward], forward)
    updates = [update for stage in scheme.stages for update in _proposed(stage, draft)]
    if scheme.lack and name != default_scheme(target) and not any(isinstance(u, scheme.needs) for u in updates):
        return None
    predictions = Draft(target, [nodes for nodes in derived if nodes.forward], forward)
    return _with_predictions(updates, predictions, scheme.shuffled)


def _with_predictions(updates: list[Update], draft: Draft, shuffled: bool = False) -> Plan:
    predictions, graph = _proposed(_PREDICTIONS, draft), draft.graph
    order = [(i, 0, update.count) for i, update in enumerate(updates)]
    order += _parents_first(predictions, len(updates), graph.level[graph.node_of])
    return Plan((*updates, *predictions), sum(update.count for update in updates) if shuffled else 0, np.array(order))


def _proposed(stage: Stage, draft: Draft) -> list[Update]:
    rank = np.zeros(draft.graph.cells.size, int)
    for k, nodes in enumerate(draft.nodes):
        rank[nodes.addresses] = k
    updates = [update for kind in stage for update in kind.propose(draft)]
    draft.made += updates
    return sorted(updates, key=lambda update: rank[update.moves()[1]].min())


def _parents_first(updates: Sequence[Update], first: int, level: Array) -> list[tuple[int, int, int]]:
    """Rows of a plan's order, in which each instance comes after its parents, wherever in their plates those are."""
    tables = [np.zeros((3, 0), int)]
    for number, update in enumerate(updates, first):
        instances, addresses = update.moves()
        levels = level[addresses[np.unique(instances, return_index=True)[1]]]
        tables.append(np.array([levels, np.full(update.count, number), np.arange(update.count)]))
    table = np.hstack(tables)
    _, numbers, instances = table[:, np.lexsort(table[::-1])]
    stretches = runs(numbers, instances - np.arange(len(numbers)))
    return [(numbers[run][0], instances[run][0], instances[run][-1] + 1) for run in stretches]
