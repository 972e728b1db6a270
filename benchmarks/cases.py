"""The BUGS models on which samplers are compared."""

from __future__ import annotations

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.common import HARD_MODELS, MODELS, files_of


@dataclass(frozen=True)
class Case:
    """A model, and its entry in `models.toml`."""

    name: str
    hard: bool
    model: Path
    top_level: list[str]
    burn_in: int = 1000
    stan_metric: str = "diag_e"

    def read(self, kind: str) -> dict[str, Any]:
        """The "data" or the "inits"."""
        path = files_of(self.model).get(kind)
        return json.loads(path.read_text(encoding="utf-8")) if path else {}

    @property
    def command(self) -> list[str]:
        files = [f"--{kind}={path}" for kind, path in files_of(self.model).items()]
        return ["sample", str(self.model), *files, f"--burn-in={self.burn_in}"]


def cases(*names: str) -> list[Case]:
    """Those named, or all. The sets are named "classic" and "hard". Data that is missing is simulated."""
    known: dict[str, list[Case]] = {}
    for title, folder in (("classic", MODELS), ("hard", HARD_MODELS)):
        for name, entry in tomllib.loads((folder / "models.toml").read_text(encoding="utf-8")).items():
            model = folder / entry.pop("file", f"{name}.bug")
            known[name] = [Case(name, folder == HARD_MODELS, model, **entry)]
            known[title] = known.get(title, []) + known[name]
    if unknown := [name for name in names if name not in known]:
        raise SystemExit(f"There is no model {', '.join(unknown)}. Choose from {', '.join(sorted(known))}.")
    chosen = {case.name: case for name in names or ("classic", "hard") for case in known[name]}
    for case in chosen.values():
        if "data" not in files_of(case.model):
            from benchmarks.simulate import simulate  # SciPy is slow to import

            simulate(case.name)
    return list(chosen.values())
