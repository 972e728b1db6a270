"""Everything that the window draws for one moment of a run. Its cost does not grow with the run."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.exact.answer import Exact, Marginal, Unknown
from gibbs_core.run.run import Run
from gibbs_core.summarise.acceptance import Acceptance, recent_acceptance
from gibbs_core.summarise.bins import Bins, Histogram, Tally, fit_bins, spaced, wanted_range
from gibbs_core.summarise.moments import Moments, PairMoments
from gibbs_core.summarise.moves import PATH_SWEEPS, Moves, Stored, moves_of
from gibbs_core.summarise.plotted import Values, few_values
from gibbs_core.summarise.shares import Shares
from gibbs_core.summarise.step import Step, replay_step
from gibbs_core.summarise.trace import MOST_CHAINS_SHOWN, Trace, Tracer, horizon
from gibbs_core.summarise.trial import Trial

MOST_DOTS = 5_000
TRIAL_UNTIL = 1_000  # kept draws, which then show the target themselves


@dataclass(frozen=True)
class View:
    """`steps` updates are complete. If `in_flight`, the next is being shown but does not count yet."""

    steps: int = 0
    in_flight: bool = False
    pair: tuple[int, int] = (0, 1)
    traces: tuple[int, ...] = (0, 1)
    span: tuple[float, float] | None = None  # of the sweep axis, where the user has chosen one
    latest: int = 0  # or else how many of the latest sweeps to show; 0 for all
    with_step: bool = True


def with_totals(cells: Array, pair: tuple[int, int]) -> Array:
    """A variable tallied against itself fills only the diagonal, and is shown as one column."""
    cells = np.diag(cells)[:, None] if pair[0] == pair[1] else cells
    cells = np.column_stack([cells, cells.sum(axis=1)])
    return np.vstack([cells, cells.sum(axis=0)])


@dataclass(frozen=True)
class Truth:
    """The exact answer for the plotted pair."""

    marginals: tuple[Marginal | None, Marginal | None]
    outlines: list[Array]
    moments: Moments
    table: Array | None  # laid out as `shares` are, with NaN for what is not known

    @classmethod
    def of(cls, exact: Exact, pair: tuple[int, int], levels: tuple[Values, Values] | None) -> Truth:
        first, second = (exact.marginal(i) for i in pair)
        two = pair[0] != pair[1]
        moments = Moments(
            (first and first.mean, second and second.mean),
            (first and first.sd, second and second.sd),
            exact.correlation(*pair) if two else None,
        )
        table = _exact_table(exact, pair, levels, (first, second)) if levels and first and second else None
        return cls((first, second), exact.outlines(*pair) if two else [], moments, table)


def _exact_table(
    exact: Exact, pair: tuple[int, int], levels: tuple[Values, Values], marginals: tuple[Marginal, Marginal]
) -> Array:
    """The answer may be over fewer values than the table has, and may know the totals alone."""
    rows, columns = (
        (own.numbers[:, None] == marginal.cuts).astype(float) for own, marginal in zip(levels, marginals, strict=True)
    )
    down, across = (to @ np.diff(m.cumulative, prepend=0) for to, m in zip((rows, columns), marginals, strict=True))
    if pair[0] == pair[1]:
        return with_totals(np.diag(down), pair)
    if (cells := exact.table(*pair)) is not None:
        return with_totals(rows @ cells @ columns.T, pair)
    return np.block([[np.full((len(down), len(across)), np.nan), down[:, None]], [across, down.sum()]])


@dataclass(frozen=True)
class Rough:
    """What a trial run adds to the exact answer: a marginal for each plotted variable that has none, and outlines."""

    marginals: dict[int, Marginal | None]
    outlines: list[Array]


@dataclass(frozen=True)
class Snapshot:
    """Until a draw has been kept, `burning` is set and the counts and moments are of the burn-in so far.

    Points are shaped (chain, point, 2). `dots` are the first kept draws, so more draws never move them.
    """

    view: View
    sweep: int
    burning: bool
    count: int
    truth: Truth
    rough: Rough
    levels: tuple[Values, Values] | None  # of a pair that is shown as a table
    moments: Moments
    bins: tuple[Bins, Bins]
    shading: Array  # from 0 to 1 in each pair of bins
    shares: Array  # of each cell of a table, with the totals last
    histograms: tuple[Histogram, Histogram]
    dots: Array
    burn_in_dots: Array
    starts: Array
    paths: Array
    path_burn_in: int  # how many of a path's moves are burn-in
    rejections: Array  # segments, shaped (rejection, 2, 2)
    span: tuple[float, float]
    traces: tuple[Trace, ...]
    step: Step | None
    stored: Stored | None  # the part of the run that has no steps, if any
    state: Array | None  # the whole of the first chain's, unless the sweep is shown as stored
    acceptance: Acceptance | None
    label_shares: list[Array]  # of every variable, if all have labels


class Summariser:
    """Remembers enough about one run that the next snapshot costs only what has changed."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._pair: tuple[int, int] | None = None
        self._tally: Tally | None = None
        self._moments = PairMoments()
        self._truth: tuple[Exact, Truth] | None = None
        self._values: list[Values | None] = []
        self._levels: tuple[Values, Values] | None = None
        self._rough: tuple[object, Rough] = None, _NO_TRIAL
        self._tracers: dict[int, Tracer] = {}
        self._step: tuple[object, Step] | None = None
        self._label_shares = Shares(run) if run.target.model.is_table else None
        self._stored = Stored(run.stored_until, run.rows, run.sampler.updates) if run.stored_until else None

    def snapshot(self, view: View, exact: Exact | None) -> Snapshot:
        run, pair = self.run, view.pair
        if pair != self._pair:
            self._pair, self._tally, self._moments, self._truth = pair, None, PairMoments(), None
            first, second = self._values = [few_values(run.target.model, i) for i in pair]
            tabled = pair[0] != pair[1] or run.target.model.is_table  # a lone count keeps its histogram
            self._levels = (first, second) if first and second and tabled else None
        exact = exact or _UNKNOWN
        if self._truth is None or self._truth[0] is not exact:
            self._truth, self._tally = (exact, Truth.of(exact, pair, self._levels)), None
            self._rough = None, _NO_TRIAL
        truth, sweep = self._truth[1], view.steps // run.sampler.updates

        kept = run.kept_rows(sweep)
        burn_in = range(1, min(kept.start, run.rows.upto(sweep)))
        rows = kept or burn_in
        x, y = (run.values[i] for i in pair)
        count = len(rows) * run.settings.chains
        rough = self._tried(view, exact, truth) if not kept or count < TRIAL_UNTIL else _NO_TRIAL
        marginals = {i: m for i, m in zip(pair, truth.marginals, strict=True) if m} | rough.marginals
        tally = self._fitted(marginals, rows)
        tally.cover(x, y, rows)
        span = self._span(view, sweep)
        paths, path_burn_in, moves = self._paths(view)
        self._tracers = {i: self._tracers.get(i) or Tracer(run, i) for i in view.traces}
        return Snapshot(
            view,
            sweep,
            not kept,
            count,
            truth,
            rough,
            self._levels,
            self._moments.over(x, y, rows),
            tally.bins,
            tally.shading(),
            self._shares(tally, count, pair),
            (tally.histogram(0, x), tally.histogram(1, y)),
            self._points(kept, pair, MOST_DOTS),
            self._points(burn_in, pair, MOST_DOTS // 5),
            self._points(range(1), pair, MOST_CHAINS_SHOWN)[:MOST_CHAINS_SHOWN, 0],
            paths,
            path_burn_in,
            moves.rejections,
            span,
            tuple(self._tracers[i].trace(sweep, span, marginals.get(i)) for i in view.traces),
            self._replayed(view),
            self._stored,
            moves.state,
            recent_acceptance(run, view.steps),
            self._label_shares.over(rows) if self._label_shares else [],
        )

    def _tried(self, view: View, exact: Exact, truth: Truth) -> Rough:
        """A trial waits until there is an exact answer that falls short, and never holds up a run that is flat out."""
        pair, two = view.pair, view.pair[0] != view.pair[1]
        known = [i for i, marginal in zip(pair, truth.marginals, strict=True) if marginal]
        if exact is _UNKNOWN or exact.diverges or self._levels or (len(known) == 2 and (truth.outlines or not two)):
            return _NO_TRIAL
        if self._rough[0] != view.traces:
            if not view.with_step:
                return _NO_TRIAL
            trial = Trial.of(self.run)
            marginals = {i: trial.marginal(i) for i in {*pair, *view.traces} if i not in known}
            self._rough = view.traces, Rough(marginals, trial.outlines(*pair) if two and not truth.outlines else [])
        return self._rough[1]

    def _fitted(self, marginals: dict[int, Marginal | None], rows: range) -> Tally:
        assert self._pair is not None
        rows = rows or range(1)
        old, bins = self._tally, []
        for axis, i in enumerate(self._pair):
            if values := self._values[axis]:
                bins.append(values.bins)
                continue
            marginal = marginals.get(i)
            sample = spaced(self.run.values[i, :, rows.start : rows.stop], 1000)
            low, high = wanted_range(sample if rows.start or not marginal else sample[:0], marginal)
            bins.append(fit_bins(self.run.target.model.variables[i], low, high, old and old.bins[axis]))
        if old is None or old.bins != tuple(bins):
            old = self._tally = Tally((bins[0], bins[1]))
        return old

    def _shares(self, tally: Tally, count: int, pair: tuple[int, int]) -> Array:
        if self._levels is None:
            return np.zeros((1, 1))
        return with_totals(tally.counts[np.ix_(*(1 + own.places for own in self._levels))] / max(count, 1), pair)

    def _points(self, rows: range, pair: tuple[int, int], most: int) -> Array:
        rows = rows[: max(1, most // self.run.settings.chains)]
        return np.stack([self.run.values[i, :most, rows.start : rows.stop] for i in pair], axis=-1)

    def _span(self, view: View, sweep: int) -> tuple[float, float]:
        if view.span:
            return view.span
        if view.latest:
            window = view.latest * self.run.settings.thin
            end = max(window, -(-sweep // (window // 4)) * (window // 4))
            return end - window, end
        return 0, horizon(sweep, self.run.settings.sweeps)

    def _paths(self, view: View) -> tuple[Array, int, Moves]:
        """The latest moves of the first few chains, update by update."""
        run, updates = self.run, self.run.sampler.updates
        first = max(0, -(-view.steps // updates) - max(2, min(PATH_SWEEPS, 8000 // updates)))
        if self._stored and self._stored.covers(view.steps):
            first = max(0, view.steps // updates - PATH_SWEEPS * run.rows.thin)
        chains = range(min(run.settings.chains, MOST_CHAINS_SHOWN))
        moves = [moves_of(run, chain, first, view.steps, view.pair, not view.with_step) for chain in chains]
        paths = np.array([m.path for m in moves])
        # Among many variables, most updates leave the plotted two where they are.
        still = np.isclose(paths[:, 1:], paths[:, :-1], 0, 0, equal_nan=True)
        moved = 1 + np.flatnonzero(~still.all(axis=(0, 2)))
        burn_in = int(np.searchsorted(moves[0].steps[moved], run.settings.burn_in * updates, "right"))
        return paths[:, np.append(0, moved)], burn_in, moves[0]

    def _replayed(self, view: View) -> Step | None:
        key = (view.steps + view.in_flight, view.pair)
        if not view.with_step or not key[0] or (self._stored and self._stored.covers(key[0])):
            return None
        if self._step is None or self._step[0] != key:
            self._step = key, replay_step(self.run, *key)
        return self._step[1]


_UNKNOWN, _NO_TRIAL = Unknown(), Rough({}, [])
