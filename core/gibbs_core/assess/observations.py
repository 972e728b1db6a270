"""What a model has observed, told from its structure.

A missing response is no observation. Nor is a node that only confines others, or a trick that only gives a prior.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY, Expr, call, is_truth
from gibbs_core.assess.censoring import Censoring, censorings
from gibbs_core.assess.tricks import Trick, trick_of
from gibbs_core.model.cells import CONSTANT, items_of
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Plate, Vector
from gibbs_core.model.variables import Factor

_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Kind(Enum):
    DATUM = auto()  # an observed scalar node
    VECTOR = auto()  # a multivariate node, which is one observation
    CENSORED = auto()  # known only to lie between limits
    TRICK = auto()  # a zero or a one that carries a likelihood
    WRITTEN = auto()  # a term of a density that reads data, and names no distribution


@dataclass(frozen=True, eq=False)
class Part:
    """Observations of one kind and one formula, each known by one of `addresses`.

    `plate` has a row for each. That of a censored datum is its unseen value's, whose limits are `between`.
    Multivariate ones are the `nodes` of a `vector` instead.
    """

    kind: Kind
    addresses: Array
    plate: Plate | None = None
    between: tuple[Expr, Expr] = (-INFINITY, INFINITY)
    vector: Vector | None = None
    nodes: Array | None = None
    trick: Trick | None = None

    @property
    def is_chance(self) -> bool:
        if self.vector:
            return self.vector.law == "dmulti"
        law = DISTRIBUTIONS.get(self.plate.law) if self.plate and self.kind is Kind.DATUM else None
        return self.kind is Kind.CENSORED or bool(law and law.integer)

    def elements(self) -> tuple[Array, Array]:
        """Which observation each element belongs to, and its address."""
        if self.vector is None or self.nodes is None:
            return np.arange(len(self.addresses)), self.addresses
        owner, items = items_of(self.vector.starts, self.nodes)
        return owner, self.vector.elements[items]


class Observations:
    """In the order of their arrays' names, and then of their indices. Each is row `row[k]` of `parts[part[k]]`.

    `values` is NaN for one that is no single number. `constraints` are the observed nodes that only confine others,
    and `indicators` those that say where a censored value lies. The arrays that are `given` do not count.
    """

    def __init__(self, graph: Graph, given: Collection[str] = ()) -> None:
        self.graph, self.given = graph, given
        parts, self.constraints, self.indicators = _parts(graph)
        self.parts = [part for part in parts if graph.cells.array_at(int(part.addresses[0])).name not in given]
        none, sizes = np.zeros(0, np.int64), [len(part.addresses) for part in self.parts]
        addresses = np.concatenate([none, *(part.addresses for part in self.parts)])
        own = [graph.cells.array_at(int(part.addresses[0])).name for part in self.parts]
        self.array_names = tuple(sorted(set(own)))
        arrays = np.repeat(np.array([self.array_names.index(name) for name in own], np.int64), sizes)
        order = np.lexsort((addresses, arrays))
        self.size, self.addresses, self.array = len(order), addresses[order], arrays[order]
        self.part = np.repeat(np.arange(len(sizes)), sizes)[order]
        self.row = np.concatenate([none, *map(np.arange, sizes)])[order]
        self.numbers = np.split(np.argsort(order), np.cumsum(sizes)[:-1]) if sizes else []  # of each part's rows
        single = (graph.kind[self.addresses] == CONSTANT) & self.are(Kind.DATUM, Kind.CENSORED)
        self.values = np.where(single, graph.cells.value[self.addresses], np.nan)

    @property
    def excuse(self) -> str:
        """Why there are none though something is observed, if it is."""
        has_evidence = self.graph.tables and self.graph.observed.any()
        return "A network's evidence is not judged as data are." if has_evidence else ""

    def scored(self, unit: Array | None) -> Observations:
        """Without the arrays whose `unit` is -1."""
        given = [] if unit is None else [self.array_names[k] for k in np.unique(self.array[unit < 0])]
        return Observations(self.graph, given) if given else self

    def are(self, *kinds: Kind) -> Array:
        return np.array([part.kind in kinds for part in self.parts], bool)[self.part]

    @property
    def are_chances(self) -> Array:
        """Marks those whose likelihood is known to be a chance, and no density."""
        return np.array([part.is_chance for part in self.parts], bool)[self.part]

    def name(self, k: int) -> str:
        """'y[3]', or 'y[3,1:4]' for a multivariate one."""
        cells, part = self.graph.cells, self.parts[self.part[k]]
        if part.nodes is None:
            return cells.label(int(self.addresses[k]))
        return spanned(self.graph, replace(part, nodes=part.nodes[[self.row[k]]]).elements()[1])[0]

    def names(self) -> list[str]:
        found = np.empty(self.size, object)
        for part, own in zip(self.parts, self.numbers, strict=True):
            array = self.graph.cells.array_at(int(part.addresses[0]))
            found[own] = [self.name(k) for k in own] if part.vector else array.labels(part.addresses)
        return list(found)

    @cached_property
    def observed(self) -> tuple[Array, Array]:
        """The observed numbers in order, however a model names them or spells their censoring, and whose each is."""
        owners, numbers = [np.zeros(0, np.int64)], [np.zeros(0)]
        for part, own in zip(self.parts, self.numbers, strict=True):
            for rows, values in _observed_numbers(self.graph, part):
                owners.append(own[rows])
                numbers.append(values)
        order = np.argsort(owner := np.concatenate(owners), kind="stable")
        return np.concatenate(numbers)[order], owner[order]

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256((self.observed[0] + 0.0).astype("<f8").tobytes()).hexdigest()


def spanned(graph: Graph, addresses: Array) -> tuple[str, int]:
    """The least block of one array that holds these elements, and its size."""
    array = graph.cells.array_at(int(addresses[0]))
    if array.hidden or not array.shape:
        return array.name, 1
    ends = [(int(i.min()) + 1, int(i.max()) + 1) for i in np.unravel_index(addresses - array.base, array.shape)]
    spans = ",".join(f"{first}:{last}" if last > first else str(first) for first, last in ends)
    return f"{array.name}[{spans}]", math.prod(last - first + 1 for first, last in ends)


def _observed_numbers(graph: Graph, part: Part) -> Iterator[tuple[Array, Array]]:
    rows, elements = part.elements()
    if part.trick and part.trick.data:
        yield from ((own, graph.cells.value[at]) for own, at in part.trick.data)
    elif part.kind is Kind.CENSORED and part.plate and graph.kind[elements[0]] != CONSTANT:
        for end in part.plate.columns.evaluate(part.between, graph.cells.value):
            yield rows, np.nan_to_num(end, posinf=np.inf, neginf=-np.inf)
    else:
        seen = graph.kind[elements] == CONSTANT
        yield rows[seen], graph.cells.value[elements[seen]]


def _parts(graph: Graph) -> tuple[list[Part], Array, Array]:
    in_vector = np.zeros(graph.cells.size, bool)
    for vector in graph.vectors:
        in_vector[vector.elements] = vector.law != "dinterval"
    observed = [p for p in graph.random if graph.kind[p.targets[0]] == CONSTANT and not in_vector[p.targets[0]]]
    # A network's evidence is a question that is put to it, and no data to judge it by.
    observed = [each for plate in observed if not graph.tables for each in _as_conditions(graph, plate)]
    confining = [plate for plate in observed if graph.drawn[plate.targets[0]] and _only_confines(plate)]
    censored = censorings(graph, confining)
    taken = np.zeros(graph.cells.size, bool)
    for each in censored:
        taken[each.indicators] = True

    parts, constraints = [_censored(graph, each, censored) for each in censored], [np.zeros(0, np.int64)]
    priors: list[Part] = []
    for plate in (whole.take(np.flatnonzero(~taken[whole.targets])) for whole in observed):
        if not plate.targets.size:
            continue
        if not graph.drawn[plate.targets[0]]:
            # A term such as eta × x × y, in an image's density, is a field on its lattice and no distribution of y.
            if _is_written_likelihood(graph, plate) and not any(graph.ranges.integer[a.base] for a in graph.lattices):
                parts.append(Part(Kind.WRITTEN, next(iter(plate.columns.sources.values())), plate))
        elif plate.law == "dconstraint" or (_only_confines(plate) and not _is_varied(graph, plate)):
            constraints.append(plate.targets)
        elif trick := trick_of(graph, plate):
            (parts if trick.data else priors).append(Part(Kind.TRICK, plate.targets, plate, trick=trick))
        else:
            parts.append(Part(Kind.DATUM, plate.targets, plate))
    for vector in (vector for vector in graph.vectors if vector.law != "dinterval"):
        seen = np.flatnonzero(np.logical_or.reduceat(graph.kind[vector.elements] == CONSTANT, vector.starts[:-1]))
        parts.append(Part(Kind.VECTOR, vector.elements[vector.starts[seen]], vector=vector, nodes=seen))
    return [part for part in parts if len(part.addresses)] or priors, np.concatenate(constraints), np.flatnonzero(taken)


def _censored(graph: Graph, censoring: Censoring, every: list[Censoring]) -> Part:
    """A probit's latent normal is no datum, so there the observation is the node that says where it lies."""
    plate, indicators = censoring.plate, censoring.indicators
    has_data = (graph.kind[graph.cells.array_at(int(plate.targets[0])).addresses] == CONSTANT).any()
    alike = (each for each in every if each.plate.statement is plate.statement)  # one cut of several may be fixed
    movable = any(end.names - each.plate.columns.data.keys() for each in alike for end in each.between)
    indicated = indicators.size and not has_data and (movable or censoring.is_binary)
    return Part(Kind.CENSORED, indicators if indicated else plate.targets, plate, censoring.between)


def _as_conditions(graph: Graph, plate: Plate) -> Iterator[Plate]:
    """A Bernoulli whose chance is a comparison says that it holds, or that it does not."""
    if plate.law != "dbern" or (chance := plate.exprs[1]).op not in _NEGATED:
        yield plate
        return
    ones = graph.cells.value[plate.targets] == 1
    for rows, condition in ((ones, chance), (~ones, call(_NEGATED[chance.op], *chance.args))):
        if rows.any():
            yield replace(plate.take(np.flatnonzero(rows)), factors=(Factor(condition, call("log", condition)),))


def _only_confines(plate: Plate) -> bool:
    return plate.law in ("term", "dbern", "dbin", "dround") and all(is_truth(factor.shown) for factor in plate.factors)


def _is_varied(graph: Graph, plate: Plate) -> bool:
    """Zeros among the ones show that they are data. They have a likelihood once a discrete node is summed out."""
    if not any((graph.ranges.integer[at] & (graph.kind[at] != CONSTANT)).any() for at in plate.columns.slots.values()):
        return False
    values = graph.cells.value[graph.cells.array_at(int(plate.targets[0])).addresses]
    return plate.law in DISTRIBUTIONS and bool((values == 0).any() and (values > 0).any())


def _is_written_likelihood(graph: Graph, plate: Plate) -> bool:
    is_prior = any(prior.statement.value.place == plate.statement.place for prior in graph.priors)
    return bool(plate.columns.sources and plate.columns.slots) and not is_prior
