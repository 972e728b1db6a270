"""Putting saved draws into a new run, which replays them only if its sampler is shown to give them."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.errors import InputError, listing
from gibbs_core.run.saved import Rows, SavedRun, arranged
from gibbs_core.run.settings import MOST_CHAINS
from gibbs_core.run.walker import key_of

if TYPE_CHECKING:
    from gibbs_core.run.run import Run

_SWEEPS_CHECKED = 8  # at each end of a saved path
_MOST_RETRACED = 30_000_000  # sweeps times the numbers that a kernel reads, which is under a second's work


def restore(run: Run, saved: SavedRun) -> None:
    settings, model = run.settings, run.target.model
    damaged = InputError("The saved draws do not fit the saved model, so the file is damaged.")
    if saved.sweeps:
        run.rows = Rows(saved.first_row, settings.thin)
    if not (
        saved.sweeps >= 0
        and run.rows.first > 0
        and (settings.burn_in - run.rows.first) % settings.thin == 0
        and saved.values.shape == (len(saved.variables), settings.chains, run.rows.upto(saved.sweeps))
        and saved.state.shape == (len(saved.nodes), settings.chains)
        and len(set(saved.variables)) == len(saved.variables)
        and not set(saved.variables).isdisjoint(model.names)
    ):
        raise damaged
    values = run.values = arranged(saved.values, saved.variables, model.names)
    for variable, draws in zip(model.variables, values, strict=True):
        if variable.labels and not 0 <= draws.min() <= draws.max() <= len(variable.labels) - 1:
            raise damaged
    if changed := sorted({*saved.variables} ^ {*model.names}):
        run.notes.append(f"This version finds other nodes in the model, so only some draws hold {listing(changed)}.")

    if run.target.impossible and saved.sweeps:
        run.sweeps = run.stored_until = saved.sweeps
        run.seconds, run.failure, run.warm_up = saved.seconds, run.target.impossible, 1
        return
    replayable = False
    with suppress(InputError):  # from a kernel that cannot go on
        replayable = _replays(run, saved)
    if not (replayable or saved.sweeps):
        run.values = values.copy()
        run.begin([_first_state(run, chain) for chain in range(settings.chains)], 0)
    elif not replayable:
        with suppress(InputError):
            replayable = _retraces(run, saved)
        run.values, run.failure = values, None
        if not replayable:
            _take_over(run, saved)
    run.seconds, run.divergences = saved.seconds, np.array(saved.divergences)


def _replays(run: Run, saved: SavedRun) -> bool:
    """Whether the checkpoints are this sampler's, and lead to the stored rows at both ends of the path."""
    replay, checkpoints, nodes, rows = saved.replay, run.checkpoints, run.nodes, run.rows
    if not (
        replay
        and replay.fingerprint == run.fingerprint
        and replay.sweeps[-1:] == (saved.sweeps,)
        and list(replay.sweeps) == sorted({max(sweep, 0) for sweep in replay.sweeps})
        and replay.states.shape == (len(replay.sweeps), *checkpoints.shape)
        and nodes.are_safe(nodes.unknowns, replay.states.T[: len(nodes.unknowns)])
    ):
        return False
    first, last = replay.sweeps[0], saved.sweeps
    own = run.values[:, :, rows.upto(first) :]
    if checkpoints.rows_serve and own.size and not nodes.are_safe(run.sampler.program.recorded, own):
        return False
    checkpoints.sweeps, checkpoints.states = list(replay.sweeps), list(replay.states)
    run.sweeps, run.stored_until = last, first
    start = _start(run, {}, 0)
    for chain, walker in enumerate(run.walkers):
        walker.state[:] = start  # for the data in it
        walker.place(run.keys[chain], *checkpoints.unpacked(chain, -1))
        for sweep in (first, max(first, last - _SWEEPS_CHECKED)):
            end, again = min(sweep + _SWEEPS_CHECKED, last), run.rewound(chain, sweep)
            stored = run.values[:, chain, rows.upto(sweep) : rows.upto(end)]
            out = np.empty((len(stored), _SWEEPS_CHECKED))
            run.walk(again, end, out, rows.upto(sweep))
            if not _same(out[:, : stored.shape[1]], stored):
                return False
        if not _same(checkpoints.packed(again), checkpoints.packed(walker)):
            return False
    return True


def _retraces(run: Run, saved: SavedRun) -> bool:
    """A short run is simply made again. Whether that gives every stored row, and the last state."""
    program, stored, chains = run.sampler.program, run.values, run.settings.chains
    if saved.sweeps * chains * (program.cells + sum(map(len, run.constants))) > _MOST_RETRACED:
        return False
    last, starts = _last_state(run, saved), np.array([_first_state(run, chain) for chain in range(chains)])
    if run.nodes.are_safe(program.recorded, stored[:, :, 0]):
        starts[:, program.recorded] = stored[:, :, 0].T
    run.values = np.empty(stored.shape)
    run.begin(list(starts), 0)
    while run.sweeps < saved.sweeps:
        row = run.rows.upto(run.sweeps)
        run.sample(min(8 + saved.sweeps // 64, saved.sweeps - run.sweeps))
        rows = slice(row, run.rows.upto(run.sweeps))
        if run.failure or not _same(run.values[:, :, rows], stored[:, :, rows]):
            return False
    now = np.array([walker.state for walker in run.walkers])
    return _same(run.values[:, :, 0], stored[:, :, 0]) and _same(np.where(np.isnan(last), now, last), now)


def _take_over(run: Run, saved: SavedRun) -> None:
    """Unrecorded sweeps will tune this sampler. Unless the whole last state is at hand, they are a burn-in too."""
    settings, nodes, restarted, whole = run.settings, run.nodes, [], run.checkpoints.rows_suffice
    for chain, (walker, last) in enumerate(zip(run.walkers, _last_state(run, saved), strict=True)):
        key = key_of(settings.seed + saved.sweeps, MOST_CHAINS + chain)
        inits = {name: x for name, x in zip(nodes.names, last[nodes.named].tolist(), strict=True) if not math.isnan(x)}
        try:
            walker.place(key, _start(run, inits, chain) if inits else _first_state(run, chain))
        except InputError:
            walker.place(key, _first_state(run, chain))
            restarted.append(str(chain + 1))
        compared = ~np.isnan(last)
        compared[nodes.unknowns] = True
        whole = whole and np.allclose(walker.state[compared], last[compared], 1e-6, 1e-12)
    if restarted:
        chains = f"chain {restarted[0]}" if len(restarted) == 1 else f"chains {listing(restarted)}"
        run.notes.append(
            f"The saved draws may be wrong, so run the model afresh: this version finds the last state of {chains} "
            "impossible. Any further draws follow a new start and burn-in."
        )
    states = [walker.state.copy() for walker in run.walkers]
    run.sweeps = run.stored_until = saved.sweeps
    run.checkpoints.sweeps, run.checkpoints.states = [], []
    if not whole:
        run.warm_up = max(settings.burn_in, 2 * TUNING_SWEEPS)
    elif run.sampler.program.tuning:
        run.warm_up, run.last_states = TUNING_SWEEPS, states
    else:
        run.begin(states, saved.sweeps)


def _last_state(run: Run, saved: SavedRun) -> Array:
    """Shaped (chain, address), and NaN where it is not known."""
    program = run.sampler.program
    last = np.full((run.settings.chains, program.cells), np.nan)
    last[:, run.nodes.named] = arranged(saved.state, saved.nodes, run.nodes.names).T
    if run.rows.latest(saved.sweeps) == saved.sweeps:
        last[:, program.recorded] = run.values[:, :, -1].T
    return last


def _first_state(run: Run, chain: int) -> Array:
    """A start that an earlier version allowed must not keep its draws from opening."""
    try:
        return _start(run, run.settings.start(chain), chain)
    except InputError:
        return _start(run, {}, chain)


def _start(run: Run, inits: dict[str, float], chain: int) -> Array:
    return run.target.start(inits, run.settings.seed, chain)


def _same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second, equal_nan=True)
