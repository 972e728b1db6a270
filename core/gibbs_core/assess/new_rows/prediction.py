"""The predictions for new rows: their figures, their draws and their table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.new_rows.columns import words_of
from gibbs_core.assess.new_rows.forward import Forward
from gibbs_core.assess.new_rows.rows import Extended, Rows
from gibbs_core.atomic import check_writable, replacing
from gibbs_core.diagnose.figures import LEVELS
from gibbs_core.diagnose.table import rounded
from gibbs_core.errors import InputError, Progress, listing, suggestion, unwatched
from gibbs_core.model.categories import VALUES
from gibbs_core.read.cells import as_text, join_cells
from gibbs_core.read.data import DataFile
from gibbs_core.read.models import Source

FIGURES = ("mean", "sd", *(f"q{100 * level:g}" for level in LEVELS))
_MEANING = (
    "Expected is the mean response at a row's covariates{}. Predicted is one new observation there. "
    "Each has its 95% interval."
)
ROUGH = "The run has not converged, so take these predictions as rough."
_OF_CHANCES = ("probability", "2.5%", "97.5%")
_HEADINGS, _SHOWN = ("expected", "2.5%", "97.5%", "predicted", "2.5%", "97.5%"), [0, 2, -1]
_CODING = "is text, coded|was read as (1 for|days)|is called .* in the model"
_MOST_DRAWN, _FEWEST_DRAWS, _MOST_HELD = 100_000_000, 1000, 250_000_000


@dataclass(frozen=True)
class Response:
    """FIGURES for each of its `elements`, which count through `shape`. That has the rows first.

    `expected` has them for each of the `categories`, or once for an amount.
    """

    name: str
    shape: tuple[int, ...]
    axis: int
    elements: Array
    categories: tuple[str, ...]
    predicted: Array
    expected: Array

    def label(self, k: int) -> tuple[str, int]:
        """An element's name, and its row from 0."""
        row, *rest = (int(i) for i in np.unravel_index(self.elements[k], self.shape))
        rest.insert(self.axis, row)
        return f"{self.name}[{','.join(str(i + 1) for i in rest)}]", row


class Prediction:
    """New rows are numbered from 1. Its table has a line for each element, or for each category of one."""

    def __init__(
        self, source: Source, kept: KeptStates, new: DataFile, seed: int, progress: Progress = unwatched
    ) -> None:
        model = kept.target.model
        extended = Extended(Rows(source, model, new.arrays), new)
        self.new, self.count, self.notes, self.given = new, extended.count, extended.notes, extended.shown
        size = sum(at.size for at in extended.targets.values())
        self.kept = kept.thinned(max(_MOST_DRAWN // size, _FEWEST_DRAWS))
        if self.kept is not kept:
            self.notes.append(f"There are so many rows that only {self.kept.count:,} of the draws are used.")
        self._forward = forward = Forward(extended, self.kept, seed)
        self.responses: dict[str, Response] = {}
        for name, at in extended.targets.items():
            levels, elements = model.categories.along(name, VALUES), np.flatnonzero(at >= 0)
            labels = tuple(levels.of(code) or str(code) for code in forward.codes.get(name, ()))
            figures = np.empty((len(elements), len(FIGURES))), np.empty((len(elements), len(labels) or 1, len(FIGURES)))
            self.responses[name] = Response(name, at.shape, extended.rows.responses[name], elements, labels, *figures)
            if len(levels.labels) == 2 and not labels:
                self.notes.append(f"{name} is 1 for '{levels.of(1)}' and 0 for '{levels.of(0)}'.")
        for piece in forward.pieces(progress):
            response = self.responses[piece.name]
            at = np.searchsorted(response.elements, piece.elements)
            response.predicted[at], response.expected[at] = _figures(piece.predicted), _figures(piece.expected)
            if piece.name in forward.counted:
                response.expected[at, :, 1:] = np.nan
        self.notes += [note for response in self.responses.values() for note in _gaps(response)]
        # How text was coded in the file alone is no longer so.
        self.notes += [f"{new.name}: {note}" for note in new.notes if not re.search(_CODING, note)]
        self._has_amounts = not all(r.categories for r in self.responses.values())
        self._ends = np.cumsum([r.expected[..., 0].size for r in self.responses.values()])

    def draws(self, name: str, expected: bool = False, progress: Progress = unwatched) -> Array:
        """Shaped (chain, draw, ...), with the rows on the response's own axis. Chances have their categories last."""
        if name not in self.responses:
            cause = f"There are no predictions of '{name}'.{suggestion(str(name), self.responses)}"
            raise InputError(f"{cause} There are those of {listing(self.responses)}.")
        response, kept = self.responses[name], self.kept
        last = (len(response.categories),) if expected and response.categories else ()
        if (size := int(np.prod([kept.count, *response.shape, *last]))) > _MOST_HELD:
            raise InputError(f"These draws are {size:,} numbers, and the limit is {_MOST_HELD:,}. Give fewer rows.")
        found = np.full((kept.count, int(np.prod(response.shape)), *last), np.nan)
        for piece in (piece for piece in self._forward.pieces(progress) if piece.name == name):
            values = piece.expected if last else piece.expected[:, 0] if expected else piece.predicted
            found[:, piece.elements] = np.moveaxis(values, -1, 0)
        return np.moveaxis(found.reshape(kept.chains, kept.draws, *response.shape, *last), 2, 2 + response.axis)

    def summary(self) -> dict[str, dict[str, Any]]:
        levels = [f"{100 * level:g}%" for level in LEVELS]

        def named(figures: Array) -> dict[str, Any]:
            mean, sd, *quantiles = (x if abs(x) < np.inf else None for x in figures.tolist())
            return {"mean": mean, "sd": sd, "quantiles": dict(zip(levels, quantiles, strict=True))}

        found: dict[str, dict[str, Any]] = {}
        for r in self.responses.values():
            for k, (predicted, expected) in enumerate(zip(r.predicted, r.expected, strict=True)):
                chances = dict(zip(r.categories, map(named, expected), strict=False))
                own = {"probabilities": chances} if chances else {"expected": named(expected[0])}
                found[r.label(k)[0]] = named(predicted) | own
        return found

    @property
    def meaning(self) -> str:
        if not self._has_amounts:
            return "Each category has its probability at a row's covariates, with a 95% interval."
        mixed = any(response.categories for response in self.responses.values())
        return _MEANING.format(", or the chance of a category" if mixed else "")

    @property
    def lines(self) -> int:
        return int(self._ends[-1])

    @property
    def headings(self) -> list[str]:
        return ["name", *self.given, *(_HEADINGS if self._has_amounts else _OF_CHANCES)]

    def cells(self, line: int) -> list[str]:
        words, expected, predicted = self._line(line, 6)
        spreads = (min(own[1], (own[-1] - own[2]) / 2) for own in (expected, predicted))  # a long tail swells the sd
        spread = next((float(size) for size in spreads if 0 < size < np.inf), None)
        numbers = (*expected[_SHOWN].tolist(), *(predicted[_SHOWN].tolist() if self._has_amounts else ()))

        def shown(x: float) -> str:
            if not (spread and x % 1 > 0):
                return rounded(x if x == x else None, None)
            return rounded(x, min(spread, x) if x > 0 < expected[2] else spread, 2)  # so that none reads as 0

        return [*words, *map(shown, numbers)]

    def _line(self, line: int, digits: int = 15) -> tuple[list[str], Array, Array]:
        which = int(np.searchsorted(self._ends, line, side="right"))
        response = list(self.responses.values())[which]
        k, category = divmod(line - (int(self._ends[which - 1]) if which else 0), response.expected.shape[1])
        name, row = response.label(k)
        values = ((column, self.new.arrays[column][row : row + 1]) for column in self.given)
        given = ["NA" if np.isnan(x[0]) else words_of(self.new, column, x, digits)[0] for column, x in values]
        if response.categories:
            none = np.full(len(FIGURES), np.nan)
            return [f"{name} = {response.categories[category]}", *given], response.expected[k, category], none
        return [name, *given], response.expected[k, 0], response.predicted[k]

    def sheet(self, separator: str = ",", progress: Progress = unwatched) -> Iterator[str]:
        """Every figure with every digit, and an empty cell for what is not defined."""
        figures = (f"{kind}_{key}" for kind in ("expected", "predicted") for key in FIGURES)
        yield join_cells([["name", *map(as_text, self.given), *figures]], separator)
        is_text = [True, *(name in self.new.labels for name in self.given)]
        for first in range(0, self.lines, 1000):
            progress(first / self.lines)
            rows = [
                [as_text(word) if text else word for word, text in zip(words, is_text, strict=True)]
                + [repr(x) if x == x else "" for x in (*expected.tolist(), *predicted.tolist())]
                for words, expected, predicted in map(self._line, range(first, min(first + 1000, self.lines)))
            ]
            yield join_cells(rows, separator)

    def save(self, path: Path, progress: Progress = unwatched) -> None:
        check_table_path(path)
        with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            file.writelines(self.sheet("\t" if path.suffix.lower() == ".tsv" else ",", progress))


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"Cannot write {path}: its name must end in .csv or .tsv.")
    check_writable(path)


@np.errstate(all="ignore")
def _figures(draws: Array) -> Array:
    """Along the last axis. Each quantile is one of the draws, so that of a count is a count."""
    count = draws.shape[-1]
    quantiles = np.sort(draws)[..., [max(int(np.ceil(level * count)) - 1, 0) for level in LEVELS]]
    mean, sd = draws.mean(axis=-1), draws.std(axis=-1, ddof=1) if count > 1 else np.nan * draws[..., 0]
    quantiles[np.isnan(draws).any(axis=-1)] = np.nan
    return np.concatenate([mean[..., None], sd[..., None], quantiles], axis=-1)


def _gaps(response: Response) -> Iterator[str]:
    if (invalid := np.flatnonzero(np.isnan(response.predicted[:, -1]))).size:
        names = listing([*(response.label(k)[0] for k in invalid[:5]), *[""] * (len(invalid) - 5)], 5)
        yield f"There is no prediction for {names}: in some draws the distribution's arguments are not valid there."
    elif np.isnan(response.expected[..., 0]).any():
        yield f"{response.name} has no formula for its expected value, so see the mean of its prediction."
    _, sd, low, _, median, _, high = response.expected[:, 0].T
    if not response.categories and (wild := np.flatnonzero((sd > high - low) & (high > low))).size:
        names = listing([*(response.label(k)[0] for k in wild[:5]), *[""] * (len(wild) - 5)], 5)
        yield (
            f"A few extreme draws sway the means for {names}, so go by the intervals. "
            f"The median expected value of {response.label(wild[0])[0]} is {figure(median[wild[0]], 3)}."
        )
