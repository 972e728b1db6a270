"""Draws as BUGS and JAGS write them for R's coda: an index, and a file of sweeps and values for each chain."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from gibbs_core.errors import InputError, Progress
from gibbs_core.export.draws import Draws, claim, printable
from gibbs_core.model.model import Model

CODA_FILES = re.compile(r"CODA(index|chain[0-9]+)\.txt")
_LINES = 2000  # at a time


def write_coda(draws: Draws, folder: Path, progress: Progress) -> None:
    """The burn-in is thinned like the kept draws, because coda cannot read sweeps that are unevenly spaced."""
    model, chains, thin = draws.target.model, draws.settings.chains, draws.settings.thin
    burn_in, early = draws.settings.burn_in, draws.front_rows.sweeps(np.arange(draws.front.shape[2]))
    evenly = ((burn_in - early) % thin == 0) & (draws.front_rows.first <= thin)
    first, parts = int(early[evenly].min(initial=burn_in + thin)), (draws.front[:, :, evenly], draws.kept)
    length = sum(part.shape[2] for part in parts)
    if not length:
        raise InputError("There are no draws to write yet. Let the run go further.")
    columns = list(_columns(model))
    taken = {"NA"}  # which R would read as a missing name
    with (folder / "CODAindex.txt").open("w", encoding="utf-8", newline="") as file:
        for k, (name, _, _) in enumerate(columns):
            file.write(f"{_field(name, taken)} {k * length + 1} {(k + 1) * length}\n")
    written = 0
    for chain in range(chains):
        with (folder / f"CODAchain{chain + 1}.txt").open("w", encoding="ascii", newline="") as file:
            for _, i, label in columns:
                integer = model.variables[i].domain.integer or label is not None
                sweeps = count(first, thin)
                for values in (
                    part[i, chain, at : at + _LINES] for part in parts for at in range(0, part.shape[2], _LINES)
                ):
                    column = printable(values if label is None else 1.0 * (values == label), integer)
                    file.write("".join(map("{1} {0}\n".format, column.tolist(), sweeps)))
                    written += len(values)
                    progress(written / (chains * len(columns) * length))


def _columns(model: Model) -> Iterator[tuple[str, int, int | None]]:
    """Name, variable and label. CODA holds only numbers, so each label has a column of 0 and 1."""
    for i, variable in enumerate(model.variables):
        if not variable.labels:
            yield variable.name, i, None
        for k, label in enumerate(variable.labels):
            yield f"{variable.name}[{label}]", i, k


def _field(name: str, taken: set[str]) -> str:
    """The name as one field for R's read.table, whose escapes cannot be relied on."""
    name = claim(re.sub(r"[\x00-\x1f]", " ", name).replace('"', "”").replace("\\", "∖"), taken)
    return f'"{name}"' if re.search(r"[\s'#]", name) else name
