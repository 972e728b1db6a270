"""Whether two fits are of the same data, and which observation of one is which of the other.

Names and covariates may differ. So may the order of the rows, as long as the data say which row is which.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.assess.observations import Kind, Observations
from gibbs_core.assess.replicates import ancestors
from gibbs_core.errors import InputError, listing
from gibbs_core.model.cells import starts_of
from gibbs_core.model.model import Model
from gibbs_core.picture.covariates import aligned_with
from gibbs_core.read.attachments import Attachment

_ROUNDING = 1e-12  # R writes 15 digits where Python writes 17


class DifferentData(InputError):
    """The cause names what differs."""


@dataclass(frozen=True, eq=False)
class Responses:
    """What one model has observed. Its `files` may have columns that it does not read, which tell rows apart."""

    model: Model
    observations: Observations
    files: Sequence[Attachment] = ()

    @cached_property
    def elements(self) -> tuple[Array, Array]:
        """The observation that each datum belongs to, and its address. A trick's are the data that it reads."""
        found = [(np.zeros(0, np.int64),) * 2]
        for part, own in zip(self.observations.parts, self.observations.numbers, strict=True):
            pieces = part.trick.data if part.trick and part.trick.data else [part.elements()]
            found += [(own[rows], addresses) for rows, addresses in pieces]
        owners, addresses = map(np.concatenate, zip(*found, strict=True))
        return owners, addresses

    @cached_property
    def names(self) -> list[str]:
        """Of the arrays of data."""
        arrays, at = self.model.graph.cells.arrays.values(), self.elements[1]
        own = [a.name for a in arrays if a.addresses.size and ((a.base <= at) & (at <= a.addresses[-1])).any()]
        return own or list(self.observations.array_names)

    @cached_property
    def columns(self) -> dict[str, Array]:
        """What else is known of each observation: its covariates, and its indices if it has several."""
        seen, found = self.observations, dict[str, Array]()
        read = self.model.graph.cells.arrays
        unread = {name: x for file in self.files for name, x in file.file().arrays.items() if name not in read}
        for k in range(len(seen.array_names)):
            addresses = seen.addresses[rows := np.flatnonzero(seen.array == k)]
            array = self.model.graph.cells.array_at(int(addresses[0]))
            indices = np.unravel_index(addresses - array.base, array.shape) if len(array.shape) > 1 else ()
            own = {c.name: c.values for c in aligned_with(self.model, array, addresses) if c.array not in self.names}
            own |= {name: x.ravel()[addresses - array.base] for name, x in unread.items() if x.shape == array.shape}
            for name, values in (own | {f"index {axis + 1}": i + 1.0 for axis, i in enumerate(indices)}).items():
                found.setdefault(name, np.full(seen.size, np.nan))[rows] = values
        return found

    @cached_property
    def covariates(self) -> list[str]:
        """The observed arrays that others depend on.

        A discrete state that follows its own past, or is known at only one value, is what those others have revealed.
        """
        seen, graph = self.observations, self.model.graph
        above = {name: ancestors(graph, name) for name in seen.array_names}
        found = []
        for k, name in enumerate(seen.array_names):
            at = seen.addresses[seen.array == k]
            revealed = graph.ranges.integer[graph.cells.array_at(int(at[0])).addresses].all() and (
                name in above[name] or not np.ptp(graph.cells.value[at])
            )
            if not revealed and any(name in own and other not in above[name] for other, own in above.items()):
                found.append(name)
        return found

    @cached_property
    def alone(self) -> Responses:
        """With its covariates taken as given."""
        return replace(self, observations=Observations(self.model.graph, self.covariates)) if self.covariates else self

    def orders(self, keys: Array) -> Iterator[Array]:
        """The ways in which the same rows are commonly laid out: as they are, with arrays renamed, or by columns."""
        seen = self.observations
        yield np.arange(seen.size)
        blocks = [np.flatnonzero(seen.array == k) for k in range(len(seen.array_names))]
        yield np.concatenate(sorted(blocks, key=lambda rows: keys[rows].tobytes()))
        if "index 2" in self.columns:
            yield np.lexsort((self.columns["index 2"], seen.array))


@dataclass(frozen=True)
class Match:
    """Observation `own[k]` of the first is, or overlaps, `rows[k]` of the second.

    Where the data leave that open, the pairs that could be exchanged share a number in `ties`.
    """

    own: Array
    rows: Array
    ties: Array | None = None


def match(first: Responses, second: Responses, names: tuple[str, str]) -> Match:
    """`names` are the fits'. Raises DifferentData."""
    if first.observations.size != second.observations.size:
        if found := _by_element(first.observations, second.observations):
            return found
        raise DifferentData(_other_counts(first, second, names))
    mine, theirs = _keys(first.observations, second.observations)
    if not _same_collection(mine, theirs):
        raise DifferentData(_other_values(first, second, names, mine != theirs))
    orders = ((a, b) for a in first.orders(mine) for b in second.orders(theirs) if np.array_equal(mine[a], theirs[b]))
    alike = next(orders, None)
    refined, at_odds = _refined(first, second, mine, theirs, in_order=alike is not None)
    if alike is None and at_odds and len(np.unique(mine)) < len(mine):
        raise DifferentData(
            f"{names[0]} and {names[1]} have the same values of {listing(first.names)}, but in other rows: "
            f"they go with other values of {listing(at_odds, 3)}."
        )
    a, b = alike or (np.arange(len(mine)),) * 2
    rows = np.empty(len(mine), np.int64)
    rows[a[np.argsort(refined[0][a], kind="stable")]] = b[np.argsort(refined[1][b], kind="stable")]
    _check_measure(first.observations, second.observations, rows, names)
    left_open = alike is None and all(
        any(varies_within(keys, np.nan_to_num(column)) for column in side.columns.values())
        for side, keys in zip((first, second), refined, strict=True)
    )
    return Match(np.arange(len(rows)), rows, refined[0] if left_open else None)


def _by_element(first: Observations, second: Observations) -> Match | None:
    """A multivariate normal against separate normals. A multinomial is no such case, since it is given its total."""
    if any(side.are_chances.any() or not side.are(Kind.DATUM, Kind.VECTOR).all() for side in (first, second)):
        return None
    mine, theirs = _codes(first.observed[0], second.observed[0])
    if not (np.array_equal(mine, theirs) or (_same_collection(mine, theirs) and len(np.unique(mine)) == len(mine))):
        return None
    return Match(
        first.observed[1][np.argsort(mine, kind="stable")], second.observed[1][np.argsort(theirs, kind="stable")]
    )


def varies_within(groups: Array, values: Array) -> bool:
    order = np.argsort(groups, kind="stable")
    same_group, ordered = np.diff(groups[order]) == 0, values[order]
    return bool((same_group & ~np.isclose(ordered[1:], ordered[:-1], 1e-9, 0)).any())


def _codes(mine: Array, theirs: Array) -> tuple[Array, Array]:
    """A number for each distinct value, in common."""
    values, inverse = np.unique(np.concatenate([mine, theirs]), return_inverse=True)
    codes = np.cumsum(np.append(False, ~np.isclose(values[1:], values[:-1], _ROUNDING, 0)))[inverse]
    return codes[: len(mine)], codes[len(mine) :]


def _joined(mine: tuple[Array, Array], theirs: tuple[Array, Array]) -> tuple[Array, Array]:
    """The same, for pairs of such numbers."""
    major, minor = (np.concatenate(both) for both in zip(mine, theirs, strict=True))
    codes = np.unique(major * (minor.max(initial=0) + 1) + minor, return_inverse=True)[1]
    return codes[: len(mine[0])], codes[len(mine[0]) :]


def _keys(first: Observations, second: Observations) -> tuple[Array, Array]:
    """Equal for observations whose numbers are, of which a vector or a censored datum has several."""
    codes = _codes(first.observed[0], second.observed[0])
    starts = [starts_of(side.observed[1], side.size) for side in (first, second)]
    keys = np.diff(starts[0]), np.diff(starts[1])
    for place in range(max(keys[0].max(initial=0), keys[1].max(initial=0))):
        mine, theirs = (
            np.where(at[:-1] + place < at[1:], own.take(at[:-1] + place, mode="clip"), 0)
            for own, at in zip(codes, starts, strict=True)
        )
        keys = _joined((keys[0], mine), (keys[1], theirs))
    return keys


def _same_collection(mine: Array, theirs: Array) -> bool:
    return np.array_equal(np.sort(mine), np.sort(theirs))


def _refined(
    first: Responses, second: Responses, mine: Array, theirs: Array, in_order: bool
) -> tuple[tuple[Array, Array], list[str]]:
    """Keys that also tell apart what the columns that both have do. Also the columns that contradict the keys.

    A column under another name is known by its content. For rows that seem to be `in_order` that takes many distinct
    values, since two factors of a balanced design would pass for each other.
    """
    pairs, at_odds = [(name, name) for name in first.columns if name in second.columns], []
    sums = {name: np.nansum(np.abs(x)) for name, x in second.columns.items() if name not in first.columns}
    for name, column in first.columns.items():
        if name not in second.columns and not (in_order and 2 * len(np.unique(column)) <= len(column)):
            pairs += [(name, other) for other, total in sums.items() if np.isclose(total, np.nansum(np.abs(column)))]
    for name, other in pairs:
        own = _codes(column := first.columns[name], second.columns[other])
        if _same_collection(*(finer := _joined((mine, own[0]), (theirs, own[1])))):
            mine, theirs = finer
        elif name == other and _same_collection(*own) and not np.array_equal(column, np.arange(len(column)) + 1):
            at_odds.append(name)
    return (mine, theirs), at_odds


def _check_measure(first: Observations, second: Observations, rows: Array, names: tuple[str, str]) -> None:
    known = ~first.are(Kind.TRICK, Kind.WRITTEN) & ~second.are(Kind.TRICK, Kind.WRITTEN)[rows]
    if (unlike := np.flatnonzero(known & (first.are_chances != second.are_chances[rows]))).size:
        discrete, continuous = names if first.are_chances[unlike[0]] else names[::-1]
        raise DifferentData(
            f"{discrete} gives {first.name(unlike[0])} a probability, and {continuous} gives it a density. "
            "Those are in different units."
        )


def _other_counts(first: Responses, second: Responses, names: tuple[str, str]) -> str:
    (more, many), (less, few) = sorted(zip(names, (first, second), strict=True), key=lambda p: -p[1].observations.size)
    said = (
        f"{more} has {many.observations.size:,} observations, of {listing(many.names, 4)}, "
        f"and {less} has {few.observations.size:,}, of {listing(few.names, 4)}."
    )
    numbers = many.observations.observed[0], few.observations.observed[0]
    if len(numbers[0]) == len(numbers[1]) and _same_collection(*_codes(*numbers)):
        return f"{said} The numbers are the same, but {less} takes several of them as one observation."
    if many.observations.are_chances.all() and np.isfinite(total := numbers[0].sum()) and total == numbers[1].sum():
        return f"{said} Totals and the counts that make them up have different likelihoods."
    if set(few.names) < set(many.names):
        return f"{said} Only {more} gives {listing((n for n in many.names if n not in few.names), 4)} a distribution."
    return said


@np.errstate(all="ignore")
def _other_values(first: Responses, second: Responses, names: tuple[str, str], unlike: Array) -> str:
    sides = list(zip(names, (first, second), strict=True))
    for (name, plain), (copy, changed) in (sides, sides[::-1]):
        x, y = plain.observations.observed[0], changed.observations.observed[0]
        if x.shape == y.shape and len(np.unique(x)) > 2 and unlike.mean() > 0.5 and (how := _transform(x, y)):
            return (
                f"{copy} is fitted to {how} {name}'s {listing(plain.names, 4)}. "
                "Likelihoods on different scales cannot be compared."
            )
    k, count = int(unlike.argmax()), int(unlike.sum())
    mine, theirs = (
        listing(map(_shown, seen[owner == k]), 4) for seen, owner in (s.observations.observed for _, s in sides)
    )
    own, other = (side.model.graph.cells.label(int(side.elements[1][side.elements[0] == k][0])) for _, side in sides)
    extent = f"{count:,} of the {len(unlike):,} observations differ" if count > 1 else "One observation differs"
    there = theirs if own == other else f"{other} is {theirs}"
    return f"{extent}: {own} is {mine} in {names[0]}, and {there} in {names[1]}."


def _shown(value: float) -> str:
    return figure(value, 11)


def _transform(x: Array, y: Array) -> str:
    for words, changed in (
        ("a shifted or rescaled copy of", x),
        ("the log of", np.log(x)),
        ("the root of", np.sqrt(x)),
    ):
        if any(abs(np.corrcoef(*pair)[0, 1]) > 1 - 1e-6 for pair in ((changed, y), (np.sort(changed), np.sort(y)))):
            return words
    return ""
