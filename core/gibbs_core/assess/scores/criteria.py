"""One fit's deviance, DIC, WAIC and leave-one-out cross-validation, and the words for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import listing

HEADINGS = ("Fit", "Estimate", "SE", "Parameters")


@dataclass(frozen=True, eq=False)
class Criteria:
    """A figure that would mislead is None, and `withheld` says why under "deviance", "dic", "waic" or "loo".

    A unit is what is left out: an observation, or all those that share a discrete latent node. `labels`, `elpd` and
    `pareto_k` run over the units. `unit` and `addresses` run over the observations, which `fingerprint` is of.
    """

    FIGURES: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "deviance": ("deviance", "deviance_mcse", "p_v"),
        "dic": ("dic", "p_d"),
        "waic": ("waic", "waic_se", "p_waic"),
        "loo": ("elpd_loo", "elpd_loo_se", "p_loo"),
    }

    fingerprint: str
    labels: tuple[str, ...]
    unit: Array
    addresses: Array
    elpd: Array
    pareto_k: Array
    k_limit: float = 0.7
    deviance: float | None = None  # its posterior mean
    deviance_mcse: float | None = None
    p_v: float | None = None  # half its variance, which R2jags and jagsUI take for pD
    dic: float | None = None
    p_d: float | None = None
    waic: float | None = None  # on the deviance's scale
    waic_se: float | None = None
    p_waic: float | None = None
    elpd_loo: float | None = None
    elpd_loo_se: float | None = None
    p_loo: float | None = None
    dic_kind: str = ""
    notes: tuple[str, ...] = ()
    withheld: Mapping[str, str] = field(default_factory=dict)

    @property
    def unreliable_units(self) -> Array:
        """The worst first."""
        high = np.flatnonzero(self.pareto_k > self.k_limit)
        return high[np.argsort(-self.pareto_k[high], kind="stable")]

    @property
    def unreliable(self) -> list[str]:
        return [self.labels[k] for k in self.unreliable_units]

    @property
    def rows(self) -> list[tuple[str, str, str, str]]:
        """For a table under HEADINGS."""
        figures = (
            ("Mean deviance", self.deviance, None, None),
            ("DIC", self.dic, None, self.p_d),
            ("WAIC", self.waic, self.waic_se, self.p_waic),
            ("elpd_loo", self.elpd_loo, self.elpd_loo_se, self.p_loo),
        )
        return [(name, _shown(x, "withheld"), _shown(se), _shown(p)) for name, x, se, p in figures]

    @property
    def sentences(self) -> list[str]:
        said = [f"DIC is {self.dic_kind}."] if self.dic is not None else []
        if names := self.unreliable:
            said.append(f"LOO is unreliable at {listing(names, 6)}, where Pareto k is above {self.k_limit:.2g}.")
        return [*said, *dict.fromkeys(self.withheld.values()), *self.notes]

    def cautioned(self, converged: bool) -> Criteria:
        if converged or self.deviance is None:
            return self
        rough = "The run has not converged, though its deviance seems to have, so take these figures as rough."
        return replace(self, notes=(*self.notes, rough))

    def as_json(self) -> dict[str, object]:
        return {
            **{name: getattr(self, name) for names in self.FIGURES.values() for name in names},
            "dic_kind": self.dic_kind or None,
            "observations": len(self.unit),
            "units": len(self.labels),
            "unreliable": self.unreliable,
            "withheld": dict(self.withheld),
            "notes": list(self.notes),
        }


def _shown(x: float | None, otherwise: str = "") -> str:
    return otherwise if x is None else f"{x:,.1f}"
