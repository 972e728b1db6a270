"""Where each chain starts."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError
from gibbs_core.run.settings import Settings
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.target import Target


def start_of(target: Target, settings: Settings, chain: int) -> Array:
    """Chains count from 0. A start depends on the seed and on its chain's number, but not on how many there are."""
    if isinstance(target, GraphTarget):
        return target.start({**(settings.first_start if chain == 0 else {}), **settings.inits}, settings.seed, chain)
    given = dict(settings.inits)
    if chain == 0:
        declared = target.model.declared_start(target.values)
        chosen = {**settings.first_start, **given}
        if chosen.keys() - declared.keys() or not chosen or _is_valid_with(target, declared | chosen):
            return _completed(target, declared | chosen, None)
        return _completed(target, chosen, None)  # the model's own start gives way to the user's
    return _completed(target, given, np.random.default_rng([settings.seed, chain]), chain)


def _is_valid_with(target: Target, given: Mapping[str, float]) -> bool:
    return all(name in target.model.names for name in given) and bool(target.states_with(given).size)


def _completed(target: Target, given: Mapping[str, float], rng: np.random.Generator | None, chain: int = 0) -> Array:
    model = target.model
    for name, value in given.items():
        variable = model.variables[model.index(name)]
        if not variable.domain.holds(value, target.values):
            raise InputError(
                f"The start {name} = {variable.show(value, 10)} is outside the support: "
                f"{name} must be {variable.domain.in_words(target.values)}."
            )
    if len(given) == len(model.names):
        candidates = np.zeros((len(given), 1))
    else:
        candidates = _typical(target) if rng is None else _scattered(target, rng, chain)
    for name, value in given.items():
        candidates[model.index(name)] = value
    target.check_flaws(candidates)
    valid = candidates[:, np.isfinite(model.log_density(target.values, candidates))]
    if not valid.size:
        valid = target.states_with(given)
    if not valid.size:
        raise InputError(
            f"The start {model.describe(candidates[:, 0], given)} is outside the support: the density is zero there. "
            "Choose another start."
        )
    return valid[:, 0].copy()


def _typical(target: Target) -> Array:
    """A few walkers of the rough sample, rounded where the support allows."""
    states = target.cloud[:, :8]
    rounded = [np.round(x, 1 - int(np.floor(np.log10(target.axis(i).scale)))) for i, x in enumerate(states)]
    return np.hstack([rounded, states])


def _scattered(target: Target, rng: np.random.Generator, chain: int) -> Array:
    """Candidates, best first: far-apart walkers of the rough sample, each thrown further out if the support allows."""
    cloud = target.cloud
    centre = np.median(cloud, axis=1, keepdims=True)
    scale = np.array([[target.axis(i).scale] for i in range(len(cloud))])
    standard = np.clip((cloud - centre) / scale, -3, 3)
    pick, nearest = int(np.linalg.norm(standard, axis=0).argmax()), np.inf
    for _ in range((chain - 1) % cloud.shape[1]):
        nearest = np.minimum(nearest, np.linalg.norm(standard - standard[:, [pick]], axis=0))
        pick = int(np.argmax(nearest))
    throw = standard[:, [pick]] * 0.5 + 0.5 * rng.normal(size=(len(cloud), 12))
    candidates = cloud[:, [pick]] + scale * throw * np.append(0.6 ** np.arange(11), 0)
    integer = [[variable.domain.integer] for variable in target.model.variables]
    return np.where(integer, np.round(candidates), candidates)
