"""How often Metropolis's proposals are accepted, counted by replaying the latest sweeps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.run.run import Run
from gibbs_core.updates.metropolis import ACCEPTED, SIZE, Metropolis

# Evaluations of factors that may be spent on a frame, and on a whole run.
_FRAME_WORK, _RUN_WORK = 40_000, 20_000_000
_MOST_RECENT, _FEWEST_KEPT = 1000, 100  # sweeps


@dataclass(frozen=True)
class Acceptance:
    """For each node at `addresses`: how many proposals it made and accepted, and the size of its latest step.

    A size is NaN where steps have none, or none has been made.
    """

    addresses: Array
    proposed: Array
    accepted: Array
    sizes: Array
    walks: bool  # whether any node's steps have a size

    def rate(self, addresses: Array | None = None) -> tuple[int, int]:
        """The proposals that were accepted and those that were made, of these nodes or of all."""
        own = slice(None) if addresses is None else np.isin(self.addresses, addresses)
        return int(self.accepted[own].sum()), int(self.proposed[own].sum())

    @property
    def size_range(self) -> tuple[float, float, float] | None:
        """The least, the median and the greatest."""
        sizes = np.sort(self.sizes[~np.isnan(self.sizes)])
        return (float(sizes[0]), float(sizes[len(sizes) // 2]), float(sizes[-1])) if sizes.size else None


def recent_acceptance(run: Run, steps: int) -> Acceptance | None:
    """Of the first chain, until it has made this many steps. None under any other scheme."""
    if not (updates := _proposing(run)):
        return None
    sweep = -(-steps // run.sampler.updates)
    first = max(sweep - int(np.clip(_FRAME_WORK // _work(updates), 1, _MOST_RECENT)), run.stored_until)
    return _counted(run, updates, 0, first, steps) if first <= steps // run.sampler.updates else None


def kept_acceptance(run: Run) -> dict[str, dict[str, float | None]]:
    """The `rate` and `step_size` of each variable after the burn-in, or at the end of a long run.

    An array that is not recorded counts as one.
    """
    if not (updates := _proposing(run)):
        return {}
    settings, model = run.settings, run.target.model
    last, chains = min(run.sweeps, settings.sweeps), range(min(settings.chains, 16))
    most = max(_RUN_WORK // (_work(updates) * len(chains)), _FEWEST_KEPT)
    first = max(settings.burn_in, last - most, run.stored_until)
    if first >= last:
        return {}
    each = [_counted(run, updates, chain, first, last * run.sampler.updates) for chain in chains]
    rates = np.mean([own.accepted / own.proposed for own in each], axis=0)
    sizes, place = np.median([own.sizes for own in each], axis=0), np.full(model.graph.cells.size, -1)
    place[each[0].addresses] = np.arange(len(rates))
    groups = dict(zip(model.names, model.recorded[:, None], strict=True))
    groups |= {name: at for name, at in unknown_arrays(model.graph).items() if name not in model.arrays_recorded}
    found: dict[str, dict[str, float | None]] = {}
    for name, addresses in groups.items():
        if (own := place[addresses][place[addresses] >= 0]).size:
            size = float(np.sort(sizes[own])[len(own) // 2])
            found[name] = {"rate": float(rates[own].mean()), "step_size": None if np.isnan(size) else size}
    return found


def _proposing(run: Run) -> list[Metropolis]:
    """None while the run cannot be replayed."""
    updates = run.sampler.program.plan.updates if run.replays_from(run.stored_until) else ()
    return [update for update in updates if isinstance(update, Metropolis)]


def _work(updates: list[Metropolis]) -> int:
    return sum(update.count + sum(len(own.rows) for own in update.nodes.children) for update in updates)


def _counted(run: Run, updates: list[Metropolis], chain: int, sweep: int, steps: int) -> Acceptance:
    """From the end of a sweep until `steps` have been made in all."""
    program, walker = run.sampler.program, run.rewound(chain, sweep)
    reports = [update.reported(walker.s[program.reports[update] :]) for update in updates]
    for report in reports:
        report[:, [ACCEPTED, SIZE]] = 0, np.nan
    walker.skip(steps)
    addresses, (places, moved) = np.concatenate([update.nodes.addresses for update in updates]), program.plan.moves
    turn = np.zeros(program.cells, np.int64)
    turn[moved] = places
    whole, begun = divmod(steps, run.sampler.updates)
    walks = [update.walks(run.target.model.graph) for update in updates]
    sizes = [np.where(sized, own[:, SIZE], np.nan) for sized, own in zip(walks, reports, strict=True)]
    accepted = np.concatenate([own[:, ACCEPTED] for own in reports])
    proposed = whole - sweep + (turn[addresses] < begun)
    return Acceptance(addresses, proposed, accepted, np.concatenate(sizes), any(walks))
