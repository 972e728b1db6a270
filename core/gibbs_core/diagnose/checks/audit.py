"""Checking the draws against the model as it is written, by an evaluator that shares no rewrite with the sampler."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.evidence import Evidence, Finding, spaced, too_brief
from gibbs_core.diagnose.figures import figures_of_each
from gibbs_core.diagnose.trail import records_all
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import run_schedule
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.run.naming import Naming
from gibbs_core.run.saved import arranged

_WORK, _MOST_STATES, _MOST_COMPARED = 200_000, 12, 50
_AFRESH = "Run the model afresh"


def impossible_state(e: Evidence) -> Finding | None:
    model, graph = e.target.model, e.graph
    if not model.audit or e.guessed or not e.kept.size:
        return None
    arrays = [graph.cells.arrays[name] for name in unknown_arrays(graph)]
    for state in _states(e):
        e.progress(None)
        if fault := model.audit({a.name: state[a.addresses].reshape(a.shape) for a in arrays}, e.target.values):
            reason = f"Some draws are impossible under the model as it is written: {fault}."
            if e.ends and e.ends.foreign:
                return Finding(f"{reason} That is a bug in the version of Gibbs GUI that made them.", _AFRESH)
            return Finding(
                f"{reason} That is a bug in Gibbs GUI, not in the model.", "Please report it, with the model"
            )
    return None


def _states(e: Evidence) -> Iterator[Array]:
    """Whole states, with NaN for what is not known. An impossible draw is most often an extreme one."""
    graph, (_, chains, length) = e.graph, e.kept.shape
    size = graph.cells.size + 300 * int(graph.level.max())  # a recursion is followed a step at a time
    count = int(np.clip(_WORK // size, 1, 2 if too_brief(e.kept) else _MOST_STATES))
    first = e.kept[: count // 3, :, :: e.stride].reshape(-1, chains * len(range(0, length, e.stride)))
    extremes = np.divmod(np.concatenate([first.argmin(axis=1), first.argmax(axis=1)]), first.shape[1] // chains)
    spread = np.divmod(spaced(np.arange(chains * length, 0, -1) - 1, count - 2 * len(first)), length)

    def holding(addresses: Array, values: Array) -> Array:
        state = np.full(graph.cells.size, np.nan)
        state[addresses] = values
        return state

    for chain, draw in (*zip(*spread, strict=True), *zip(extremes[0], extremes[1] * e.stride, strict=True)):
        yield holding(e.target.model.recorded, e.kept[:, chain, draw])
    if not e.ends:
        return
    named = (naming := Naming(e.target)).named
    if saved := e.ends.foreign:
        for values in arranged(saved.state, saved.nodes, naming.names).T[:count]:
            yield holding(named, values)
    elif not records_all(e.target):
        schedule = graph.schedule(np.flatnonzero(graph.needed_for(named[graph.kind[named] == DERIVED])))
        for k in range(count):
            state = e.state(k % e.trail.chains, k // e.trail.chains * e.trail.length // count)
            run_schedule(schedule, state)
            yield state


def unlike_fresh_draws(e: Evidence) -> Finding | None:
    """Another version's draws may all be possible and yet wrong, so they are compared with some of this one's."""
    if not (e.ends and e.ends.foreign) or e.guessed:
        return None
    count, rows = len(e.kept), np.arange(len(e.kept))
    rows = (
        np.union1d(rows[: _MOST_COMPARED // 2], spaced(rows, _MOST_COMPARED // 2)) if count > _MOST_COMPARED else rows
    )
    fresh = e.ends.onward(e.target, e.target.model.recorded[rows], 2000, e.progress)
    stored = e.kept[:, :, :: 1 + e.kept.shape[2] // 2000][rows]
    for cuts in np.quantile(stored, [0.5, 0.1, 0.9], axis=(1, 2))[..., None, None]:
        shares = (figures_of_each(1.0 * (draws <= cuts)) for draws in (stored, fresh))
        for row, old, new in zip(rows, *shares, strict=True):
            share, gap = ((old.mean or 0) + (new.mean or 0)) / 2, abs((old.mean or 0) - (new.mean or 0))
            worth = [f.ess_bulk or min(old.ess_bulk or 1, fresh[0].size / 10) for f in (old, new)]
            if gap > 0.01 + 5.5 * (share * (1 - share) * (1 / worth[0] + 1 / worth[1])) ** 0.5:
                name = e.target.model.names[row]
                reason = f"The saved draws of {name} are unlike those that this version gives, so they may be wrong."
                return Finding(reason, _AFRESH)
    return None
