"""The figures for quantities, many at a time (Vehtari and others, 2021). What is not defined is None."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.functions import FUNCTIONS
from gibbs_core.errors import Progress
from gibbs_core.run.run import CORES

T = TypeVar("T")
LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)
FEWEST_DRAWS = 12  # per chain. Below this, the estimate of ESS says nothing about the draws
BATCH = 100_000  # draws that are best given together: they stay in the processor's cache
_MOST_THREADS = 4
_FIRST_LAGS = (6, 24)  # most sums end within these, which cost less than a Fourier transform
_FEW_SCORES = 50_000  # take less time one by one than SciPy takes to import


@dataclass(frozen=True)
class Figures:
    """Of the draws that are defined. `undefined` is the share of the others, which are NaN or infinite."""

    mean: float | None = None
    sd: float | None = None
    mcse: float | None = None
    ess_bulk: float | None = None
    ess_tail: float | None = None
    rhat: float | None = None
    quantiles: tuple[float, ...] | None = None  # at LEVELS
    frozen: bool = False  # no chain ever moved
    undefined: float = 0.0

    @property
    def ess(self) -> float | None:
        return min((ess for ess in (self.ess_bulk, self.ess_tail) if ess is not None), default=None)


def figures_of(draws: Array) -> Figures:
    """`draws` is shaped (chain, draw)."""
    return figures_of_each(np.asarray(draws, float)[None])[0]


def figures_in_batches(
    quantities: Sequence[T], draws_of: Callable[[T], Array], size: int, progress: Progress
) -> list[Figures]:
    """Each has `size` draws. Batches need little memory, and NumPy works on several at once without Python's lock."""
    step, figures = max(1, BATCH // (size or 1)), list[Figures]()

    def batch(first: int) -> list[Figures]:
        return figures_of_each(np.array([draws_of(q) for q in quantities[first : first + step]], float))

    pool = ThreadPoolExecutor(min(CORES, _MOST_THREADS), "figures")
    try:
        progress(0.0)
        for found in (pool.map if len(quantities) > step else map)(batch, range(0, len(quantities), step)):
            figures += found
            progress(len(figures) / len(quantities))
    finally:
        pool.shutdown(cancel_futures=True)
    return figures


@np.errstate(all="ignore")
def figures_of_each(draws: Array) -> list[Figures]:
    """`draws` is shaped (quantity, chain, draw)."""
    if not draws.size:
        return [Figures()] * len(draws)
    whole: Array = np.asarray(np.isfinite(draws).all(axis=(1, 2)))
    if not whole.all():
        rest = iter(figures_of_each(draws[whole]))
        return [next(rest) if ok else _of_defined(one) for ok, one in zip(whole, draws, strict=True)]
    count, chains, length = draws.shape
    ordered = np.sort(draws.reshape(count, -1))
    # In these units nothing overflows, and no digits are lost far from zero.
    centre, unit = ordered[:, ordered.shape[1] // 2], ordered[:, -1] / 2 - ordered[:, 0] / 2
    standard = (draws - centre[:, None, None]) / np.where(unit > 0, unit, 1)[:, None, None]
    table = np.full((6, count), np.nan)
    table[0] = centre + unit * standard.mean(axis=(1, 2))
    if chains * length > 1:
        table[1] = unit * standard.std(axis=(1, 2), ddof=1)
    frozen = (draws == draws[:, :, :1]).all(axis=(1, 2))
    two = ((ordered == ordered[:, :1]) | (ordered == ordered[:, -1:])).all(axis=1)
    for marked, binary in ((~frozen & ~two, False), (~frozen & two, True)):
        if length >= FEWEST_DRAWS and marked.any():
            some = slice(None) if marked.all() else marked
            ess = _ess(halves := _halves(standard[some]))
            table[2, some] = table[1, some] / np.sqrt(ess)
            # Of two values, the ranks and the tails' indicators are the draws again, in other units.
            table[3:, some] = (ess, ess, _rhat(halves)) if binary else _by_ranks(_halves(draws[some]), ordered[some])
    table[4, _quantiles(ordered, (0.95,))[:, 0] >= ordered[:, -1]] = np.nan
    if chains == 1:
        table[5] = np.nan
    rows = np.where(np.isfinite(table), table, np.array(None)).T.tolist()
    return [
        Figures(*row, tuple(quantiles), still and length > 1)  # type: ignore[call-arg]
        for row, quantiles, still in zip(rows, _quantiles(ordered, LEVELS).tolist(), frozen.tolist(), strict=True)
    ]


def _of_defined(draws: Array) -> Figures:
    """For ESS and R-hat each chain closes its gaps, and is cut to the length of the shortest."""
    defined = np.isfinite(draws)
    chains = [chain[ok] for chain, ok in zip(draws, defined, strict=True)]
    even = figures_of(np.array([chain[: defined.sum(axis=1).min()] for chain in chains]))
    pooled = figures_of(draws[defined][:, None])
    return replace(even, mean=pooled.mean, sd=pooled.sd, quantiles=pooled.quantiles, undefined=float(np.mean(~defined)))


def _quantiles(ordered: Array, levels: tuple[float, ...]) -> Array:
    at = np.array(levels) * (ordered.shape[1] - 1)
    below, above = ordered[:, np.floor(at).astype(int)], ordered[:, np.ceil(at).astype(int)]
    return np.asarray(below + (above / 2 - below / 2) * (at % 1) * 2)


def _halves(draws: Array) -> Array:
    count, chains, length = draws.shape
    return (np.delete(draws, length // 2, axis=2) if length % 2 else draws).reshape(count, 2 * chains, length // 2)


def _by_ranks(halves: Array, ordered: Array) -> tuple[Array, Array, Array]:
    """Bulk ESS, tail ESS and R-hat."""
    flat = halves.reshape(len(halves), -1)
    order = np.argsort(flat) + flat.shape[1] * np.arange(len(flat))[:, None]
    rising = ordered if ordered.shape == flat.shape else np.sort(flat)
    scores = _scores(rising, order).reshape(halves.shape)
    low, high = _quantiles(ordered, (0.05, 0.95)).T[..., None, None]
    tails = np.minimum(_ess(1.0 * (halves <= low)), _ess(1.0 * (halves <= high)))
    if halves.shape[1] == 2:
        return _ess(scores), tails, np.full(len(flat), np.nan)
    distances = np.abs(rising - _quantiles(rising, (0.5,)))
    again = np.argsort(distances, kind="stable") + flat.shape[1] * np.arange(len(flat))[:, None]  # it merges two runs
    folded = _scores(distances.take(again), order.take(again)).reshape(halves.shape)
    # For two equally common values the folded R-hat is undefined, and the unfolded one stands alone.
    return _ess(scores), tails, np.fmax(_rhat(scores), _rhat(folded))


def _scores(rising: Array, places: Array) -> Array:
    """The normal score of each sorted value's rank, put in its place. Ties share their mean rank."""
    size, scores = rising.shape[1], np.empty(rising.size)
    new = np.ones(rising.shape, bool)
    new[:, 1:] = rising[:, 1:] != rising[:, :-1]
    table = _score_table(size) if 2 * size < _FEW_SCORES else None
    if table is not None and new.all():
        scores[places] = table[::2]
        return scores
    firsts = np.flatnonzero(new)
    lengths = np.diff(firsts, append=rising.size)
    doubled = 2 * (firsts % size) + lengths - 1
    each = FUNCTIONS["probit"].evaluate(_level(doubled, size)) if table is None else table[doubled]
    scores[places.ravel()] = np.repeat(each, lengths)
    return scores


def _level(doubled_rank: Array, size: int) -> Array:
    """Blom's, for ranks that count from 0."""
    return (doubled_rank / 2 + 5 / 8) / (size + 1 / 4)


@lru_cache(4)
def _score_table(size: int) -> Array:
    return np.array(list(map(NormalDist().inv_cdf, _level(np.arange(2 * size - 1), size).tolist())))


def _rhat(halves: Array) -> Array:
    length, means = halves.shape[2], halves.mean(axis=2)
    centred = halves - means[..., None]
    within = np.vecdot(centred, centred).mean(axis=1) / (length - 1)
    return np.asarray(np.sqrt(means.var(axis=1, ddof=1) / within + (length - 1) / length))


def autocovariance(centred: Array) -> Array:
    """Along the last axis, at every lag, averaged over the axis before it."""
    length = centred.shape[-1]
    padded = min(k << math.ceil(math.log2(2 * length / k)) for k in (1, 3))
    spectrum = np.fft.rfft(centred, padded)
    return np.asarray(np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=-2), padded)[..., :length] / length)


def _ess(halves: Array) -> Array:
    """By Geyer's initial monotone sequence: the sums of pairs of autocorrelations, for as long as they are positive."""
    count, chains, length = halves.shape
    means = halves.mean(axis=2)
    centred, between = halves - means[..., None], means.var(axis=1, ddof=1)
    times, waiting, known = np.ones(count), np.arange(count), np.zeros((count, 0))
    every = 2 * ((length - 1) // 2)
    for lags in (*(lags for lags in _FIRST_LAGS if lags < every), every):
        if lags < every:
            sums = [np.vecdot(centred[..., t:], centred[..., : length - t]) for t in range(known.shape[1], lags)]
            known = np.hstack([known, np.mean(sums, axis=2).T / length])
        else:
            known = autocovariance(centred)[:, :every]
        total = known[:, :1] + between[waiting, None]
        rho = 1 - (known[:, :1] * length / (length - 1) - known) / total
        rho[:, 0] = 1
        pairs = rho[:, ::2] + rho[:, 1::2]
        ended = ~(pairs > 0)
        ended[:, -1] |= lags == every
        last, rows = ended.argmax(axis=1), np.arange(len(waiting))
        falling = np.where(np.arange(lags // 2) < last[:, None], np.minimum.accumulate(pairs, axis=1), 0)
        even = rho[rows, 2 * last]
        time = 2 * falling.sum(axis=1) - 1 + np.where(pairs[rows, last] >= 0, even, np.maximum(even, 0))
        times[waiting] = np.where(total[:, 0] > 0, time, 1)
        if not (going := ~ended.any(axis=1)).any():
            break
        waiting, centred, known = waiting[going], centred[going], known[going]
    return np.asarray(chains * length / np.maximum(times, 1 / math.log10(chains * length)))
