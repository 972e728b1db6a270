"""`gibbs-gui compare`, and its result as JSON, as text and for a notebook."""

from __future__ import annotations

import textwrap
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gibbs_core.assess.scores.ranking import HEADINGS, Row
from gibbs_core.comparing import Entrant, compare, entrants_in
from gibbs_gui.cli.output import notebook_table, plain, progress_line, say, say_json, table


@dataclass(frozen=True, repr=False)
class Comparison:
    """`models` has the figures of `--json`, best first. `unranked` says why any fit has no rank."""

    models: list[dict[str, Any]]
    unranked: list[dict[str, str]]
    text: str
    rows: list[tuple[str, ...]]

    @classmethod
    def of(cls, entrants: Sequence[Entrant]) -> Comparison:
        with progress_line("Comparing") as progress:
            ranking = compare(entrants, progress)
        return cls(
            [_figures(row) for row in ranking.alike],
            [
                {"name": row.name, "reason": f"{row.reason} {row.cause}".strip()}
                for row in ranking.unranked
                if row.reason
            ],
            " ".join(ranking.sentences),
            [row.cells for row in (*ranking.rows, *ranking.unranked)],
        )

    def as_json(self) -> dict[str, object]:
        return {"models": self.models, "unranked": self.unranked, "text": self.text}

    def __getitem__(self, key: str) -> object:
        return self.as_json()[key]

    def __repr__(self) -> str:
        return plain(f"{table([HEADINGS, *self.rows])}\n\n{textwrap.fill(self.text, 100)}")

    def _repr_html_(self) -> str:
        return notebook_table([HEADINGS, *self.rows], self.text)


def _figures(row: Row) -> dict[str, Any]:
    criteria = row.assessment.criteria
    return {
        "name": row.name,
        "elpd_loo": criteria.elpd_loo,
        "difference": row.difference,
        "difference_se": row.difference_se,
        **{name: getattr(criteria, name) for name in ("dic", "elpd_loo_se", "p_loo", "waic", "unreliable")},
        "converged": row.assessment.converged,
        "words": row.words,
    }


def main(options: Namespace) -> int:
    paths = [Path(name).expanduser() for name in options.files]
    stems = Counter(path.stem for path in paths)
    # A file alone may know its run by a better name than its own.
    names = [str(path) if stems[path.stem] > 1 else path.stem if len(paths) > 1 else "" for path in paths]
    found = Comparison.of([each for path, name in zip(paths, names, strict=True) for each in entrants_in(path, name)])
    if options.json:
        say_json(found.as_json())
    else:
        say(repr(found))
    return 0
