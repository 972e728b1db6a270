"""A run in ArviZ's groups, a piece at a time. Chains and draws count from 0, as there, and elements from 1."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.observations import Kind, Observations
from gibbs_core.errors import InputError, Progress
from gibbs_core.export.arrays import Gathered, gather
from gibbs_core.export.draws import Draws, claim, is_whole, unslashed
from gibbs_core.model.cells import CONSTANT, Named
from gibbs_core.model.model import Model
from gibbs_core.model.order import distinct

MISSING = np.int64(-(2**63))  # a count that is undefined, or too large to hold


@dataclass(frozen=True, eq=False)
class Field:
    """One variable of one group, with the coordinates of each of its axes."""

    group: str
    name: str
    axes: dict[str, Array]
    dtype: np.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))


Piece = tuple[Field, Any, Array]  # with the index of where it goes


class Groups(NamedTuple):
    fields: list[Field]
    pieces: Iterator[Piece]


def has_missing(values: Array) -> bool:
    return values.dtype == MISSING.dtype and bool((values == MISSING).any())


def groups_of(draws: Draws, progress: Progress) -> Groups:
    """A model with data gets `observed_data` and, as far as they can be had, its log likelihood and replicates."""
    arrays = gather(draws.target.model, draws.front, draws.kept)
    found = [_drawn("posterior", arrays, draws.kept)]
    found += [_drawn("warmup_posterior", arrays, draws.front)] if draws.front.size else []
    found += [_evidence(draws.target.model)] if draws.target.model.evidence else []
    if draws.states and (observations := Observations(draws.states.target.model.graph)).size:
        found += [_observed(observations), _replicated(draws.states, observations, draws.settings.seed)]
        with suppress(InputError):  # its likelihood cannot be told
            found.append(_likelihood(draws.states, progress))
    return Groups([f for each in found for f in each.fields], itertools.chain(*(each.pieces for each in found)))


def _drawn(group: str, arrays: list[Gathered], values: Array) -> Groups:
    """A labelled variable has a 0 or a 1 for each label, so that its means are the labels' shares."""
    taken, fields = {"chain", "draw"}, []
    names = [claim(_legal(array.name), taken) for array in arrays]
    for name, array in zip(names, arrays, strict=True):
        own = [np.arange(1, length + 1) for length in array.shape] + ([array.labels] if array.labels.size else [])
        axes = {claim(f"{name}_dim_{k}", taken): coordinates for k, coordinates in enumerate(own)}
        dtype = np.dtype(np.int8) if array.labels.size else array.dtype
        fields.append(Field(group, name, _sampled(*values.shape[1:]) | axes, dtype))

    def pieces() -> Iterator[Piece]:
        for field, array in zip(fields, arrays, strict=True):
            for chain, at, piece in array.chunks(values, indicators=True):
                yield field, (chain, slice(at, at + len(piece))), piece

    return Groups(fields, pieces())


def _evidence(model: Model) -> Groups:
    """With a 0 or a 1 for each label, as the draws have."""
    taken, pieces = {"chain", "draw"}, list[Piece]()
    for variable in (variable for variable in model.labelled if variable.name in model.evidence):
        name, labels = claim(_legal(variable.name), taken), np.array(variable.labels)
        field = Field("observed_data", name, {claim(f"{name}_dim_0", taken): labels}, np.dtype(np.int8))
        pieces.append((field, ..., (np.arange(len(labels)) == model.evidence[variable.name]).astype(np.int8)))
    return Groups([field for field, _, _ in pieces], iter(pieces))


def _observed(observations: Observations) -> Groups:
    """A censored value is NaN. A trick stands for the data that it reads."""
    cells, members = observations.graph.cells, dict[Named, list[Array]]()
    for part in observations.parts:
        for addresses in [at for _, at in part.trick.data] if part.trick else [part.elements()[1]]:
            members.setdefault(cells.array_at(int(addresses[0])), []).append(addresses)
    pieces: list[Piece] = []
    for array, own in members.items():
        addresses = distinct(np.concatenate(own))
        values = np.where(cells.kind[addresses] == CONSTANT, cells.value[addresses], np.nan)
        counts = observations.are_chances[np.isin(observations.addresses, addresses)]
        whole = counts.size and counts.all() and (is_whole(values) & (values == values.round())).all()
        field = Field("observed_data", _name(array), _axes(array, addresses), np.dtype("<i8" if whole else "<f8"))
        pieces.append((field, ..., values.astype(field.dtype).reshape(field.shape)))
    return Groups([field for field, _, _ in pieces], iter(pieces))


def _replicated(states: KeptStates, observations: Observations, seed: int) -> Groups:
    from gibbs_core.assess.replicates import Replicates

    replicates, sampled = Replicates(observations), _sampled(states.chains, states.draws)
    fields = {
        name: Field(
            "posterior_predictive",
            _name(outcome.array),
            sampled | _axes(outcome.array, outcome.addresses),
            np.dtype("<i8" if outcome.integer else "<f8"),
        )
        for name, outcome in replicates.outcomes.items()
    }

    def pieces() -> Iterator[Piece]:
        for piece in replicates.posterior(states, seed) if fields else ():
            for name, values in piece.replicated.items():
                yield from _by_chain(fields[name], piece.draws, values)

    return Groups(list(fields.values()), pieces())


def _likelihood(states: KeptStates, progress: Progress) -> Groups:
    """It is one variable, since `az.loo` takes one. That is laid out as the data are, if each datum is a unit."""
    from gibbs_core.assess.scores.pointwise import Pointwise

    pointwise = Pointwise(states, progress=progress)
    observations = pointwise.observations
    array = observations.graph.cells.array_at(int(observations.addresses[0]))
    alone = len(observations.array_names) == 1
    name = _name(array) if alone else "observations"
    if alone and pointwise.size == observations.size and not observations.are(Kind.VECTOR).any():
        axes = _axes(array, observations.addresses)
    else:
        axes = {f"{name}_unit": np.array(pointwise.labels)}
    field = Field("log_likelihood", name, _sampled(states.chains, states.draws) | axes, np.dtype("<f8"))
    return Groups([field], (own for piece in pointwise.pieces(states) for own in _by_chain(field, *piece)))


def _by_chain(field: Field, draws: slice, values: Array) -> Iterator[Piece]:
    """From values shaped (element, draw), with the draws numbered chain after chain."""
    _, length, *shape = field.shape
    for chain in range(draws.start // length, (draws.stop - 1) // length + 1):
        first, last = max(draws.start, chain * length), min(draws.stop, (chain + 1) * length)
        piece = values[:, first - draws.start : last - draws.start].T
        if field.dtype.kind == "i":
            piece = np.where(np.abs(piece) < -float(MISSING), piece, MISSING)
        piece = piece.astype(field.dtype, order="C")
        yield field, (chain, slice(first - chain * length, last - chain * length)), piece.reshape(-1, *shape)


def _sampled(chains: int, draws: int) -> dict[str, Array]:
    return {"chain": np.arange(chains), "draw": np.arange(draws)}


def _axes(array: Named, addresses: Array) -> dict[str, Array]:
    """An array with gaps lies along one axis, which has each element's indices."""
    name = _name(array)
    if len(addresses) == len(array.addresses):
        return {f"{name}_dim_{k}": np.arange(1, length + 1) for k, length in enumerate(array.shape or (1,))}
    if len(array.shape) == 1:
        return {f"{name}_dim_0": addresses - array.base + 1}
    return {f"{name}_index": np.array([label[len(array.name) + 1 : -1] for label in array.labels(addresses)])}


def _name(array: Named) -> str:
    return claim(_legal(array.name), {"chain", "draw"})


def _legal(name: str) -> str:
    """A netCDF name has no slash or control character, and does not begin with ASCII punctuation."""
    name = re.sub(r"[\x00-\x1f\x7f]", " ", unslashed(name)).strip()
    return name if re.match(r"\w|[^\x00-\x7f]", name) else f"_{name}"
