"""Starts for a joint with no direction, from a rough survey of it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError, listing, suggestion
from gibbs_core.model.model import Model
from gibbs_core.starts.inits import placed
from gibbs_core.survey.survey import Survey


def scattered_start(model: Model, survey: Survey, asked: Mapping[str, float], seed: int, chain: int) -> Array:
    """The joint's variables. The first chain starts where the model says, and the others far apart."""
    names = [variable.name for variable in model.graph.declarations]
    for name in (*asked, *(model.inits[chain % len(model.inits)] if model.inits else ())):
        if name not in names and name.partition("[")[0] not in names:
            known = f"{suggestion(name, names)} The variables are {listing(names)}."
            raise InputError(f"There is no variable '{name}'.{known}")
    values = placed(model, asked, chain)[survey.joint.addresses].tolist()
    given = {name: value for name, value in zip(survey.joint.names, values, strict=True) if not np.isnan(value)}
    if chain:
        return _completed(survey, given, np.random.default_rng([seed, chain]), chain)
    merged = {**survey.declared_start, **given}
    if given.keys() - survey.declared_start.keys() or not given or survey.states_with(merged).size:
        return _completed(survey, merged, None)
    return _completed(survey, given, None)  # the model's own start gives way to the user's


def _completed(survey: Survey, given: Mapping[str, float], rng: np.random.Generator | None, chain: int = 0) -> Array:
    joint = survey.joint
    for name, value in given.items():
        variable = joint.variables[joint.names.index(name)]
        if not variable.domain.holds(value, survey.values):
            raise InputError(
                f"The start {name} = {variable.show(value, 10)} is outside the support: "
                f"{name} must be {variable.domain.in_words(survey.values)}."
            )
    if len(given) == len(joint.names):
        candidates = np.zeros((len(given), 1))
    else:
        candidates = _typical(survey) if rng is None else _scattered(survey, rng, chain)
    for name, value in given.items():
        candidates[joint.names.index(name)] = value
    survey.check_flaws(candidates)
    valid = candidates[:, np.isfinite(survey.log_density(candidates))]
    if not valid.size:
        valid = survey.states_with(given)
    if not valid.size:
        raise InputError(
            f"The start {joint.describe(candidates[:, 0], given)} is outside the support: the density is zero there. "
            "Choose another start."
        )
    return valid[:, 0].copy()


def _typical(survey: Survey) -> Array:
    """A few walkers of the rough sample, rounded where the support allows."""
    states = survey.cloud[:, :8]
    rounded = [np.round(x, 1 - int(np.floor(np.log10(survey.axis(i).scale)))) for i, x in enumerate(states)]
    return np.hstack([rounded, states])


def _scattered(survey: Survey, rng: np.random.Generator, chain: int) -> Array:
    """Candidates, best first: far-apart walkers of the rough sample, each thrown further out if the support allows."""
    cloud = survey.cloud
    centre = np.median(cloud, axis=1, keepdims=True)
    scale = np.array([[survey.axis(i).scale] for i in range(len(cloud))])
    standard = np.clip((cloud - centre) / scale, -3, 3)
    pick, nearest = int(np.linalg.norm(standard, axis=0).argmax()), np.inf
    for _ in range((chain - 1) % cloud.shape[1]):
        nearest = np.minimum(nearest, np.linalg.norm(standard - standard[:, [pick]], axis=0))
        pick = int(np.argmax(nearest))
    throw = standard[:, [pick]] * 0.5 + 0.5 * rng.normal(size=(len(cloud), 12))
    candidates = cloud[:, [pick]] + scale * throw * np.append(0.6 ** np.arange(11), 0)
    integer = [[variable.domain.integer] for variable in survey.joint.variables]
    candidates = np.where(integer, np.round(candidates), candidates)
    return np.array([v.domain.nearest(x) for v, x in zip(survey.joint.variables, candidates, strict=True)])
