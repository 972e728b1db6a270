"""Draws as comma-separated text. Each number has the fewest digits that read back exactly."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import Progress
from gibbs_core.export.draws import Draws, claim
from gibbs_core.model.model import Variable
from gibbs_core.read.cells import as_text, join_cells


def write_csv(draws: Draws, path: Path, progress: Progress) -> None:
    model, chains, phases = draws.target.model, draws.settings.chains, bool(draws.front.size)
    own = ("chain", "sweep", *["phase"] * phases)
    taken = {*own, *model.names}
    names = [claim(name, taken) if name in own else name for name in model.names]
    labels = [np.array([join_cells([[as_text(label)]])[:-1] for label in v.labels], object) for v in model.variables]
    written = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(join_cells([[*own[:2], *map(as_text, names), *own[2:]]]))
        for chain in range(chains):
            for sweeps, values in draws.chunks(chain, max(1, 2000 // len(names))):
                columns = [[str(chain + 1)] * len(sweeps), map(str, sweeps.tolist())]
                columns += map(_cells, model.variables, labels, values)
                if phases:
                    columns.append(
                        np.select([sweeps == 0, sweeps <= draws.settings.burn_in], ["start", "burn-in"], "kept")
                    )
                file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
                written += len(sweeps)
                progress(written / (chains * draws.length))


def _cells(variable: Variable, labels: Array, values: Array) -> Iterable[str]:
    if variable.labels:
        return labels[values.astype(np.intp)]
    return map("{:.0f}".format if variable.domain.integer else repr, (values + 0.0).tolist())
