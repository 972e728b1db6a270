"""Draws as comma-separated text. Each number has the fewest digits that read back exactly."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from gibbs_core.errors import Progress
from gibbs_core.export.draws import Draws, claim, printable
from gibbs_core.read.cells import as_text, join_cells

_NUMBERS_AT_ONCE = 10_000


def write_csv(draws: Draws, path: Path, progress: Progress) -> None:
    model, chains, phases = draws.target.model, draws.settings.chains, bool(draws.front.size)
    own = ("chain", "sweep", *["phase"] * phases)
    taken = {*own, *model.names}
    names = [claim(name, taken) if name in own else name for name in model.names]
    labels = {
        i: np.array([join_cells([[as_text(label)]])[:-1] for label in variable.labels], object)
        for i, variable in enumerate(model.variables)
        if variable.labels
    }
    integer = np.array([variable.domain.integer for variable in model.variables])
    written = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(join_cells([[*own[:2], *map(as_text, names), *own[2:]]]))
        for chain in range(chains):
            for sweeps, values in draws.chunks(chain, max(1, _NUMBERS_AT_ONCE // len(names))):
                cells = np.empty((len(sweeps), len(own) + len(names)), object)
                cells[:, 0], cells[:, 1] = chain + 1, sweeps
                cells[:, 2 : 2 + len(names)] = printable(values.T, integer)
                for i, texts in labels.items():
                    cells[:, 2 + i] = texts[values[i].astype(np.intp)]
                if phases:
                    cells[:, -1] = np.select(
                        [sweeps == 0, sweeps <= draws.settings.burn_in], ["start", "burn-in"], "kept"
                    )
                line = ",".join(["%s"] * cells.shape[1]) + "\n"
                file.write(line * len(cells) % tuple(cells.ravel().tolist()))
                written += len(sweeps)
                progress(written / (chains * draws.length))
