"""What a row of a model is, and the model with new rows after the fitted ones."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.new_rows import columns
from gibbs_core.assess.new_rows.axes import Axes, Axis, Edits
from gibbs_core.assess.new_rows.languages import BugsText, DensityText
from gibbs_core.assess.observations import Observations
from gibbs_core.assess.replicates import Outcome, Replicates
from gibbs_core.errors import InputError, listing, suggestion
from gibbs_core.model.categories import VALUES
from gibbs_core.model.cells import CONSTANT, DERIVED, UNDEFINED
from gibbs_core.model.model import Model
from gibbs_core.model.statements import Statement, Term
from gibbs_core.read.data import DataFile
from gibbs_core.read.models import Source
from gibbs_core.read.values import Values

MOST_ROWS = 1_000_000


class Rows:
    """`responses` and `covariates` have the axis along which each has its rows.

    The rows run along a response's first axis, unless the names that are `supplied` run only along another.
    """

    def __init__(self, source: Source, model: Model, supplied: Iterable[str] = ()) -> None:
        graph, self.model, self.data = model.graph, model, Values(source).data
        if not (observations := Observations(graph)).size:
            raise InputError("This model has no observed data, so there is nothing to predict for new rows.")
        if not (outcomes := (replicates := Replicates(observations)).outcomes):
            raise InputError(next(iter(replicates.lacks.values())))
        self.shapes = {name: array.shape for name, array in graph.cells.arrays.items()}
        names = set(order := [*_thresholds(model, outcomes), *outcomes])
        self.text = BugsText(graph, names) if graph.directed else DensityText(model.text, names)
        self.axes = Axes(self.text.needed_for(names), self.shapes, self.text.fixed, self.text.elementwise)
        self.responses = self._choose(list(dict.fromkeys(order)), set(supplied))
        self.along = self.axes.leader(next(iter(self.responses.items())))
        self.statements = self.text.needed_for(self.responses.keys())
        self.defined = {s.name for s in self.statements}
        self.covariates = self.data_along(self.along)
        if not any(s.random and s.name in self.responses for s in self.going_on(self.along)):
            raise _ends_early(next(iter(self.responses)))

    def _choose(self, outcomes: list[str], supplied: set[str]) -> dict[str, int]:
        axes, drawn = self.axes, [s for s in self.axes.uses if s.random and s.name in outcomes]
        passed = {axis for s in drawn for own in axes.uses[s].loops.values() for axis, _ in own}
        if self.text.elementwise:
            passed |= {axis for s in drawn for axis in axes.uses[s].open}
        else:
            passed -= {axis for s in drawn for axis in axes.uses[s].open}
        options = sorted((a for a in passed if a[0] in outcomes), key=lambda a: (a[1], outcomes.index(a[0])))
        if not options:
            what = "one multivariate observation" if self.shapes[outcomes[0]] else "a single observation"
            raise InputError(
                f"The model takes {outcomes[0]} as {what}, and does not go through it row by row. "
                "So new rows have no meaning in it."
            )
        named = {
            axes.leader((name, k)) for name in supplied - {*outcomes} for k in range(len(self.shapes.get(name, ())))
        }
        first = next((axis for axis in options if axes.leader(axis) in named), options[0])
        length = self.shapes[first[0]][first[1]]
        spans = {s.name: [span.text for _, span in s.loops] for s in drawn}
        for name, k in options:
            together = axes.leader((name, k)) in named or spans[name] == spans[first[0]]
            if name != first[0] and k == first[1] and self.shapes[name][k] == length and together:
                axes.join(first, (name, k))
        return dict([first, *(axis for axis in options if axes.leader(axis) == axes.leader(first))])

    def ranges_along(self, s: Statement, leader: Hashable) -> Iterator[Term]:
        """The statement's loops and ranges that go on when these axes grow."""
        use = self.axes.uses[s]
        yield from (span for span, axis in use.ranges.items() if self.axes.leader(axis) == leader)
        for counter, span in s.loops:
            for (name, k), shift in use.loops.get(counter, ())[:1]:
                own = name == s.name and self.axes.leader((name, k)) == leader
                if own and self.text.reaches(s, counter, self.shapes[name][k] - shift):
                    if span.value != ":" or span.args[1].names & dict(s.loops).keys():
                        raise InputError(
                            f"The loop over {span.text} has no single end, so there is no place in it for a new row.",
                            span.place,
                            self.model.name,
                        )
                    yield span

    def going_on(self, leader: Hashable) -> list[Statement]:
        def is_open(s: Statement) -> bool:
            return any(self.axes.leader(axis) == leader for axis in self.axes.uses[s].open if axis[0] == s.name)

        return [s for s in self.statements if is_open(s) or any(self.ranges_along(s, leader))]

    def data_along(self, leader: Hashable) -> dict[str, int]:
        """The arrays that only the data can lengthen."""
        used = (axis for s in self.going_on(leader) for axis in self.axes.uses[s].axes)
        return dict(a for a in used if a[0] not in self.defined and self.axes.leader(a) == leader)

    @property
    def headings(self) -> list[str]:
        """Of a sheet to type new rows in. If there are no covariates, any column will count them."""
        found = []
        for name, k in (self.covariates | self.modelled).items():
            inner = self.shapes[name][1:] if k == 0 else ()
            found += [f"{name}[{''.join(f',{i + 1}' for i in at)}]" if at else name for at in np.ndindex(inner)]
        return found or ["row"]

    @cached_property
    def modelled(self) -> dict[str, int]:
        """The covariates that have a distribution."""
        return {name: k for name, k in self.responses.items() if name not in self.last and name in self.data.arrays}

    @cached_property
    def last(self) -> set[str]:
        """The responses that no other is made from."""
        drawn = (s for s in self.statements if s.random and s.name in self.responses)
        return self.responses.keys() - {name for s in drawn for name in self.above(s) - {s.name}} or {*self.responses}

    def learns(self, s: Statement) -> bool:
        """Whether a node's distribution depends on any other that has one."""
        drawn = {other.name for other in self.statements if other.random}
        return bool(self.above(s) & (drawn | {v.name for v in self.model.graph.declarations}))

    def above(self, s: Statement) -> set[str]:
        """The names that a statement's value is written in, at any remove."""
        found, live = set(s.value.names), [other for other in self.statements if other not in self.text.fixed]
        while more := set().union(*(other.value.names for other in live if other.name in found)) - found:
            found |= more
        return found


def _thresholds(model: Model, outcomes: Mapping[str, Outcome]) -> Iterator[str]:
    """The arrays that say on which side of the same cuts, in every row, a value that is never seen lies."""
    for s in (s for s in model.graph.statements if s.random and s.value.value == "dinterval"):
        value, cuts = s.value.args
        unseen = value.value in outcomes and np.isnan(outcomes[value.value].values).all()
        if unseen and not cuts.names & dict(s.loops).keys():
            yield s.name


def _ends_early(name: str) -> InputError:
    return InputError(f"The model's loops end before the last row of {name}, so they do not go on to new ones.")


@dataclass(frozen=True)
class _Growth:
    """For each new element along some axes, a new row that stands for it, or else -1."""

    rows: Array
    cause: str = ""


class Extended:
    """The `graph` with the new rows. `fresh` marks the nodes that the fit has no draws of, and `old` finds the rest.

    `targets` has each response's new addresses with the rows first, and -1 where there is nothing to predict.
    """

    def __init__(self, rows: Rows, new: DataFile) -> None:
        self.rows, self.new, self.notes = rows, new, list[str]()
        self._spare = [name for name in new.arrays if name not in rows.shapes]
        self._new_labels: dict[str, list[str]] = {}
        self._codes: columns.Added = {}
        self._grew: set[str] = set()
        self._added: dict[str, tuple[int, Array]] = {}
        try:
            self.count = self._count()
            self._growth = {rows.along: _Growth(np.arange(self.count))}
            self._add_rows()
            self._add_groups()
        except InputError as error:
            raise error.within(new.name) from None
        for name in (name for name in self._new_labels if name not in self._grew):
            self.notes.append(f"{self._said(name, [])}. Each takes the next of the model's spare elements.")
        self._lay_out()
        self._describe()

    def _count(self) -> int:
        rows, arrays = self.rows, self.new.arrays
        if lacking := [name for name in rows.covariates if name not in arrays]:
            raise columns.missing(lacking, self._spare, "the model needs for each new row")
        along = rows.covariates | rows.responses
        lengths = {n: len(columns.as_rows(n, arrays[n], rows.shapes[n], k)) for n, k in rows.covariates.items()}
        for name in (name for name in arrays if name in along or name in self._spare) if not lengths else ():
            lengths[name] = np.atleast_1d(arrays[name]).shape[along.get(name, 0) if arrays[name].ndim > 1 else 0]
        if not lengths or not min(lengths.values()):
            raise InputError("There are no new rows. If the model has no covariates, give any column to count them by.")
        longest = max(lengths, key=lengths.__getitem__)
        if lengths[longest] > MOST_ROWS:
            raise InputError(
                f"There are {lengths[longest]:,} new rows, and at most {MOST_ROWS:,} can be taken at once."
            )
        return lengths[longest]

    def _column(self, name: str, axis: int) -> Array:
        """Coded, with the rows first. A single value serves every row."""
        rows = self.rows
        values, fresh = columns.coded(name, self.new, rows.data, rows.model.categories.along(name, VALUES), self._codes)
        found = columns.as_rows(name, values, rows.shapes[name], axis)
        if len(found) != self.count and found.ndim == values.ndim:
            raise InputError(f"The columns differ in length: {name} has {len(found):,}, and another {self.count:,}.")
        if fresh:
            self._new_labels[name] = fresh
        return np.broadcast_to(found, (self.count, *found.shape[1:]))

    def _fitted(self, name: str) -> Array:
        cells = self.rows.model.graph.cells
        at = cells.arrays[name].addresses
        return np.where(cells.kind[at] == CONSTANT, cells.value[at], np.nan).reshape(self.rows.shapes[name])

    def _check_given(self, name: str, values: Array, numbers: Array) -> None:
        """A matrix that had gaps in the fit may have them here."""
        gaps = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
        if gaps.any() and (values.ndim == 1 or not np.isnan(self._fitted(name)).any()):
            cause = "is missing or infinite, and the model has no distribution to draw it from"
            raise InputError(f"{name} in row {numbers[gaps][0] + 1} {cause}.")

    def _add_rows(self) -> None:
        rows, arrays = self.rows, self.new.arrays
        first, length = next((name, rows.shapes[name][k]) for name, k in rows.responses.items())
        for name, k in rows.covariates.items():
            if rows.shapes[name][k] > length:
                raise InputError(
                    f"In the fit, {name} has more rows than {first}, so it is not clear where new ones go."
                )
            self._added[name] = k, self._column(name, k)
            self._check_given(name, self._added[name][1], np.arange(self.count))
        given = [name for name in rows.responses if name in arrays and not np.isnan(arrays[name]).all()]
        # With every response given, these are rows that were held out.
        for name in (name for name in given if name not in rows.last or not rows.last <= {*given}):
            self._added[name] = rows.responses[name], self._column(name, rows.responses[name])

    def _add_groups(self) -> None:
        """An index past the end of an array makes new elements of it, which may have covariates of their own."""
        rows, waiting = self.rows, list(self._added)
        indices = [index for s in rows.statements for index in rows.axes.uses[s].indices]
        while waiting:
            name = waiting.pop(0)
            k, values = self._added[name]
            stands_for = self._growth[rows.axes.leader((name, k))].rows
            own = [(shift, axis) for index, shift, axis in indices if index == name]
            if (labels := self._new_labels.get(name)) and not own:
                raise InputError(
                    f"{self._said(name, [])}, and the model has no effect to draw for it.{self._hint(name)}"
                )
            for shift, axis in own:
                columns.check_index(name, values, shift)
                leader, beyond = rows.axes.leader(axis), np.nan_to_num(values + shift - rows.shapes[axis[0]][axis[1]])
                known = self._growth[leader].rows if leader in self._growth else np.zeros(0, np.int64)
                if leader == rows.along or (most := int(beyond.max())) <= 0:
                    continue
                self._grew.add(name)
                if most > MOST_ROWS:
                    raise InputError(
                        f"{name} goes up to {np.nanmax(values):,.0f}. Number new groups after the old ones."
                    )
                if most <= len(known) and known[beyond[beyond > 0].astype(int) - 1].min() >= 0:
                    continue
                standing, at = (
                    np.concatenate([known, np.full(max(most - len(known), 0), -1)]),
                    np.argwhere(beyond > 0)[::-1],
                )
                standing[beyond[*at.T].astype(int) - 1] = stands_for[at[:, 0]]
                codes = [] if labels else [f"{code:.0f}" for code in np.unique(values[beyond > 0])]
                self._growth[leader] = _Growth(standing, self._said(name, codes))
                waiting += self._add_group(leader, axis, self._hint(name))

    def _said(self, name: str, codes: list[str]) -> str:
        new = codes or [f"'{label[:40]}'" for label in self._new_labels[name]]
        return f"{name} has {listing(new, 5)}, which the fit did not have"

    def _hint(self, name: str) -> str:
        known = self.rows.data.labels.get(name, ())[:2000]
        return "".join(suggestion(label, known, 0.75) for label in self._new_labels.get(name, ())[:1])

    def _add_group(self, leader: Hashable, axis: Axis, hint: str) -> list[str]:
        rows, growth = self.rows, self._growth[leader]
        going_on = rows.going_on(leader)
        whole = (s for s in going_on if s.random and not rows.text.elementwise)
        if joint := next((s for s in whole if leader in map(rows.axes.leader, rows.axes.uses[s].open)), None):
            raise InputError(f"{growth.cause}. {joint.name} is one multivariate node, and cannot take another element.")
        if axis[0] in rows.defined and not any(s.name == axis[0] for s in going_on):
            raise InputError(f"{growth.cause}. No loop in the model gives {axis[0]} a further element.{hint}")
        needed = rows.data_along(leader) | ({} if axis[0] in rows.defined else dict([axis]))
        if lacking := [name for name in needed if name not in self.new.arrays]:
            raise InputError(f"{growth.cause}.{hint} {columns.missing(lacking, self._spare, 'a new group needs')}")
        if needed and growth.rows.min() < 0 and self._is_series(leader):
            raise InputError(f"{growth.cause}. The steps between would need {listing(needed)} too, so give their rows.")
        standing = np.where(growth.rows < 0, growth.rows.max(), growth.rows)
        for name, k in needed.items():
            self._added[name] = k, self._column(name, k)[standing]
            self._check_given(name, self._added[name][1], standing)
        drawn = [s for s in going_on if s.random]
        effects = listing(dict.fromkeys(s.name for s in drawn))
        if self._is_series(leader):
            self.notes.append(f"{growth.cause}. The series in {effects or axis[0]} is carried on to there.")
        elif drawn:
            words = f"{growth.cause}. Each gets a new {effects} from the prior, which its rows share."
            if not any(map(rows.learns, drawn)):
                words += " That prior learns nothing from the other groups, so these predictions show only the prior."
            self.notes.append(words + hint)
        return list(needed)

    def _is_series(self, leader: Hashable) -> bool:
        axes = self.rows.axes
        return any(
            len({shift for axis, shift in own if axis[0] in self.rows.defined}) > 1
            for s in self.rows.going_on(leader)
            for own in axes.uses[s].loops.values()
            if axes.leader(own[0][0]) == leader
        )

    def _grown(self, name: str) -> Array:
        """What the data give of an array, at its new size."""
        rows, shape = self.rows, self.rows.shapes[name]
        worked_out = any(s.name == name and not s.random for s in rows.statements)
        if worked_out:
            old = rows.data.arrays[name].reshape(shape) if name in rows.data.arrays else np.full(shape, np.nan)
        else:
            old = self._fitted(name)
        more = [self._more((name, k)) for k in range(len(shape))]
        if not any(more):
            return old
        if name in self._added and np.count_nonzero(more) > 1:
            raise InputError(f"{name} would need new columns as well as new rows, so new rows cannot be predicted.")
        whole = np.pad(old, [(0, count) for count in more], constant_values=np.nan)
        if name in self._added:
            k, values = self._added[name]
            np.moveaxis(whole, k, 0)[shape[k] :] = values
        return whole

    def _more(self, axis: Axis) -> int:
        growth = self._growth.get(self.rows.axes.leader(axis))
        return len(growth.rows) if growth and (axis[0] in self.rows.defined or axis[0] in self._added) else 0

    def _lay_out(self) -> None:
        rows, edits, fitted = self.rows, Edits(), self.rows.model.graph
        for s in rows.statements:
            for leader, growth in self._growth.items():
                edits.longer |= {(s, span): len(growth.rows) for span in rows.ranges_along(s, leader)}
            for term, axes in rows.axes.uses[s].summed.items():
                if cut := {k: rows.shapes[name][k] for name, k in axes if self._more((name, k))}:
                    edits.cut[term] = cut
        used = set().union(*(s.reads | {s.name} for s in rows.statements)) | rows.data.arrays.keys()
        data = {name: self._grown(name) for name in rows.shapes if name in used}
        unseen = {name: np.isnan(data[name]) for name in rows.responses}
        if not fitted.directed:
            data = self._filled(data)
        try:
            self.graph = graph = rows.text.graph_of(rows.statements, edits, data)
        except InputError as error:
            name, k = next(iter(rows.responses.items()))
            lead = f"The model cannot take these rows after its own {rows.shapes[name][k]:,}."
            raise InputError(f"{lead} {error.cause}", error.place, rows.model.name) from None
        self.old = np.full(graph.cells.size, -1)
        for name, array in graph.cells.arrays.items():
            if (own := fitted.cells.arrays.get(name)) and len(own.shape) == len(array.shape):
                at = array.addresses.reshape(array.shape)[tuple(map(slice, own.shape))].ravel()
                self.old[at] = np.where(fitted.kind[own.addresses] == UNDEFINED, -1, own.addresses)
        self.fresh = np.zeros(graph.cells.size, bool)
        self.fresh[graph.unknowns] = self.old[graph.unknowns] < 0
        self.targets: dict[str, Array] = {}
        given = []
        for name, k in rows.responses.items():
            array = graph.cells.arrays[name]
            at, gaps = (
                np.moveaxis(a, k, 0)[-self.count :] for a in (array.addresses.reshape(array.shape), unseen[name])
            )
            wanted = gaps & graph.drawn[at]
            if name in rows.last and not graph.drawn[at].reshape(self.count, -1).any(axis=1).all():
                raise _ends_early(name)
            self.fresh[at[wanted & (graph.kind[at] != DERIVED)]] = True
            given.append(at[~gaps & graph.drawn[at]])
            if wanted.any():
                self.targets[name] = np.where(wanted, at, -1)
        self._check_forward(np.concatenate(given))

    def _filled(self, data: dict[str, Array]) -> dict[str, Array]:
        """A density has no missing data, so a fitted value stands in. No other row may read it."""
        rows = self.rows
        for name in (name for name in rows.responses if np.isnan(data[name]).any()):
            for s in rows.going_on(rows.along):
                if sum(axis == (name, rows.responses[name]) for axis in rows.axes.uses[s].axes) > (s.name == name):
                    raise InputError(
                        f"This density uses {name} to work out other rows or arrays, so it cannot carry {name} on. "
                        "Write it as a BUGS model."
                    )
            data[name] = np.where(np.isnan(data[name]), np.nanmin(data[name]), data[name])
        return data

    def above(self, addresses: Array, known: Array) -> Array:
        """Marks the fresh nodes among these and above them, as far as those that are `known`."""
        through = (self.graph.kind == DERIVED) | (self.fresh & ~known)
        return np.asarray(self.graph.written_up.reach(addresses, through) & self.fresh & ~known)

    def _check_forward(self, given: Array) -> None:
        none = np.zeros(self.graph.cells.size, bool)
        self.needed = self.above(np.concatenate([at[at >= 0] for at in self.targets.values()]), none)
        for at in np.flatnonzero(self.above(given, none) & self.needed)[:1]:
            names = listing(name for name in self._added if name in self.rows.responses)
            raise InputError(
                f"The values of {names} would tell about {self.graph.cells.array_at(at).name} in the new rows, which "
                f"takes sampling. Leave {names} out, or add the rows to the data with NA for what is to be predicted.",
                source=self.new.name,
            )

    def _describe(self) -> None:
        rows, arrays, going_on = self.rows, self.new.arrays, self.rows.going_on(self.rows.along)
        counted = (t for s in going_on for t in s.value.walk() if t.op == "call" for t in t.args if t.op == "name")
        loops = (item for s in going_on for item in rows.axes.uses[s].loops.items())
        counters = {counter for counter, own in loops if rows.axes.leader(own[0][0]) == rows.along}
        in_indices = {t for s in going_on for e in s.value.walk() if e.op == "element" for t in e.walk()}
        if self._is_series(rows.along) or any(t.value in counters and t not in in_indices for t in counted):
            self.notes.append("The new rows carry the series on from the last fitted row, in the order given.")
        elif len(own := [s for s in rows.statements if s.random and s.name in rows.last]) > len(rows.last):
            lines = listing(str(s.place.line) for s in own if s in going_on)
            self.notes.append(f"The new rows follow line {lines} of the model, as the last fitted row does.")
        drawn = dict.fromkeys(s.name for s in going_on if s.random and s.name not in rows.responses)
        if latent := [name for name in drawn if self.needed[self.graph.cells.arrays[name].addresses].any()]:
            self.notes.append(
                f"Each row draws its own {listing(latent)} afresh, and the expected value's interval includes that."
            )
        if fixed := dict.fromkeys(s.name for s in going_on if s.random and s.name in latent and not rows.learns(s)):
            self.notes.append(f"The prior of {listing(fixed)} is fixed, so it has learnt nothing from the fitted rows.")
        for name in (name for name in self.targets if name in rows.modelled):
            hint = "" if name in arrays else suggestion(name, self._spare)
            self.notes.append(f"Where {name} is not given, it is drawn from the model.{hint}")
        bounds = {name for name, shape in rows.shapes.items() if not shape and name in arrays}
        bounds = {name for name in bounds if any(name in span.names for s in rows.statements for _, span in s.loops)}
        unused = [name for name in arrays if name not in self._added and name not in bounds]
        if (unused := [n for n in unused if not np.isnan(arrays[n]).all()]) and (rows.covariates or unused[1:]):
            self.notes.append(f"The predictions do not use {listing(unused)} from {self.new.name}.")

    @property
    def shown(self) -> list[str]:
        """The columns that have one value for each row, and tell the rows apart."""
        arrays = self.new.arrays
        names = [name for name in self._added if arrays[name].shape == (self.count,)]
        texts = (n for n in self._spare if n in self.new.labels and arrays[n].shape == (self.count,))
        return [*(n for n in texts if not np.isnan(arrays[n]).any()), *names]  # one with gaps holds remarks
