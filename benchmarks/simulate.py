"""Simulates the data of the hard models, and inits where JAGS or NIMBLE needs them.

`python -m benchmarks.simulate` writes them all, beside the models. Each seed comes from the model's name.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from benchmarks.common import HARD_MODELS

Values = dict[str, Any]
Simulator = Callable[[Generator], tuple[Values, Values]]
SIMULATORS: dict[str, Simulator] = {}


def simulator(function: Simulator) -> Simulator:
    SIMULATORS[function.__name__] = function
    return function


def covariate(rng: Generator, *shape: int) -> Any:
    return rng.normal(size=shape).round(2)


def after(first: Any, years: int) -> Any:
    """For each animal, the years that follow its marking."""
    return np.arange(1, years + 1) > first[:, None]


@simulator
def dynamic_occupancy(rng: Generator) -> tuple[Values, Values]:
    sites, visits, years = 150, 3, 8
    z = [rng.binomial(1, 0.5, sites)]
    for _ in range(years - 1):
        z.append(rng.binomial(1, np.where(z[-1], rng.uniform(0.65, 0.9), rng.uniform(0.1, 0.3))))
    y = rng.binomial(1, np.transpose(z)[:, None] * rng.uniform(0.2, 0.4, years), (sites, visits, years))
    return {"nsite": sites, "nvisit": visits, "nyear": years, "y": y}, {"z": y.max(axis=1)}


@simulator
def multistate(rng: Generator) -> tuple[Values, Values]:
    birds, years = 500, 8
    steps = np.array([[0.8 * 0.7, 0.8 * 0.3, 0.2], [0.7 * 0.4, 0.7 * 0.6, 0.3], [0, 0, 1]])
    first, marked_at = np.sort(rng.integers(1, years, birds)), rng.integers(1, 3, birds)
    y = np.full((birds, years), np.nan)
    for i, state in enumerate(marked_at - 1):
        for t in range(first[i], years):
            state = rng.choice(3, p=steps[state])
            y[i, t] = state + 1 if rng.random() < (0.45, 0.3, 0)[state] else 3
    data = {"nind": birds, "nyear": years, "first": first, "marked.at": marked_at, "y": y}
    return data, {"z": np.where(y == 3, marked_at[:, None], y)}


@simulator
def dead_recovery(rng: Generator) -> tuple[Values, Values]:
    owls, years = 800, 12
    first, winter = np.sort(rng.integers(1, years, owls)), covariate(rng, years - 1)
    young = (np.arange(1, years) == first[:, None]) & (rng.random((owls, 1)) < 0.6)
    survives = rng.random(young.shape) < np.where(young, 0.4, expit(logit(0.7) - 0.4 * winter))
    followed = after(first, years)
    z = np.cumprod(np.c_[np.ones(owls), survives] + ~followed > 0, axis=1)
    y = rng.binomial(1, -np.diff(z, prepend=1) * 0.25)
    data = {"nind": owls, "nyear": years, "first": first, "winter": winter, "young": young * 1}
    alive = y.any(axis=1, keepdims=True) - y.cumsum(axis=1)
    return data | {"y": np.where(followed, y, np.nan)}, {"z": np.where(followed, alive, np.nan)}


@simulator
def n_mixture(rng: Generator) -> tuple[Values, Values]:
    sites, visits = 150, 3
    elevation, forest, wind = covariate(rng, sites), covariate(rng, sites), covariate(rng, sites, visits)
    present = rng.poisson(np.exp(1.6 - 0.4 * elevation + 0.3 * forest))
    y = rng.binomial(present[:, None], expit(logit(0.3) - 0.5 * wind))
    data = {"nsite": sites, "nvisit": visits, "elevation": elevation, "forest": forest, "wind": wind, "y": y}
    return data, {"N": y.max(axis=1) + 1, "alpha": [0, 0], "beta": [0, 0, 0]}


@simulator
def open_population(rng: Generator) -> tuple[Values, Values]:
    sites, visits, years = 60, 2, 7
    present = [rng.poisson(5, sites)]
    for _ in range(years - 1):
        present.append(rng.binomial(present[-1], 0.7) + rng.poisson(0.3 * present[-1]))
    y = rng.binomial(np.transpose(present)[:, None], 0.4, (sites, visits, years))
    most = y.max(axis=(1, 2)) + 2
    inits = {"N1": most, "S": np.tile(most[:, None] - 1, years - 1), "R": np.ones((sites, years - 1))}
    return {"nsite": sites, "nvisit": visits, "nyear": years, "y": y}, inits


@simulator
def two_age(rng: Generator) -> tuple[Values, Values]:
    years = 25
    fecundity, broods, total = rng.lognormal(np.log(3), 0.15, years - 1), rng.integers(15, 40, years - 1), [1000]
    for young in fecundity / 2:
        total.append(rng.poisson(young * 0.3 * total[-1]) + rng.binomial(total[-1], 0.55))
    count = rng.normal(total, 60).round()
    data = {"nyear": years, "count": count, "broods": broods, "fledged": rng.poisson(broods * fecundity)}
    data |= {"juv.tagged": 80, "juv.survived": rng.binomial(80, 0.3)}
    data |= {"ad.tagged": 100, "ad.survived": rng.binomial(100, 0.55)}
    half = count // 2
    inits = {"young": half, "adult": half, "start.young": half[0], "start.adult": half[0], "mean.fec": 3}
    return data, inits | {"s.juv": 0.3, "s.ad": 0.5, "sd.fec": 0.3}


@simulator
def m_array(rng: Generator) -> tuple[Values, Values]:
    years = 30
    phi, p = expit(rng.normal(logit(0.65), 0.35, years - 1)), expit(rng.normal(logit(0.3), 0.4, years - 1))
    m = np.zeros((years - 1, years), int)
    for t in range(years - 1):
        unseen = released = 50 + m[:, t - 1].sum() if t else 50
        for j in range(t, years - 1):
            unseen = rng.binomial(unseen, phi[j])
            m[t, j] = rng.binomial(unseen, p[j])
            unseen -= m[t, j]
        m[t, -1] = released - m[t].sum()
    return {"nyear": years, "m": m, "released": m.sum(axis=1)}, {"sd.phi": 0.5, "sd.p": 0.5}


@simulator
def multiplicative_growth(rng: Generator) -> tuple[Values, Values]:
    years = 35
    count = rng.normal(120 * np.cumprod([1, *rng.normal(1.02, 0.07, years - 1)]), 15).round()
    return {"nyear": years, "count": count}, {"N1": count[0], "mean.growth": 1, "sd.growth": 0.1}


@simulator
def stochastic_volatility(rng: Generator) -> tuple[Values, Values]:
    days, h = 500, [0.0]
    for _ in range(days - 1):
        h.append(rng.normal(0.95 * h[-1], 0.25))
    return {"n": days, "y": rng.normal(0, np.exp((np.array(h) - 0.5) / 2)).round(4)}, {"mu": 0, "sigma": 0.5}


@simulator
def item_response_guessing(rng: Generator) -> tuple[Values, Values]:
    pupils, items = 300, 15
    knows = expit(rng.lognormal(0.2, 0.3, items) * (rng.normal(size=(pupils, 1)) - rng.normal(size=items)))
    guess = rng.beta(5, 17, items)
    return {"N": pupils, "J": items, "Y": rng.binomial(1, guess + (1 - guess) * knows)}, {}


@simulator
def hidden_markov(rng: Generator) -> tuple[Values, Values]:
    steps, z = 800, [0]
    switches = [[0.9, 0.08, 0.02], [0.1, 0.8, 0.1], [0.03, 0.12, 0.85]]
    for _ in range(steps - 1):
        z.append(rng.choice(3, p=switches[z[-1]]))
    y = rng.normal(np.array([0, 1.6, 3.4])[z], 0.8).round(2)
    data = {"n": steps, "K": 3, "y": y, "ones": [1, 1, 1], "start": [1 / 3] * 3}
    return data, {"lowest": 0, "gap": [1.5, 1.5], "sigma": 1}


@simulator
def ordered_probit(rng: Generator) -> tuple[Values, Values]:
    ratings, raters = 600, 30
    x, rater = covariate(rng, ratings, 3), rng.integers(raters, size=ratings)
    latent = rng.normal(x @ [0.6, -0.4, 0.2] + rng.normal(0, 0.5, raters)[rater])
    y = np.digitize(latent, [-1.4, -0.5, 0.4, 1.5]) + 1
    data = {"N": ratings, "K": 5, "P": 3, "R": raters, "x": x, "rater": rater + 1, "y": y}
    return data, {"lowest": -1.5, "gap": [1, 1, 1], "b": [0, 0, 0], "sd.rater": 0.5}


@simulator
def disease_mapping(rng: Generator) -> tuple[Values, Values]:
    places, rho = np.argwhere(np.ones((9, 9))), 0.95
    neighbours = (np.abs(places[:, None] - places).sum(axis=2) == 1) * 1
    districts, degrees = len(places), np.diag(neighbours.sum(axis=1))
    spatial = 0.6 * np.linalg.solve(np.linalg.cholesky(degrees - rho * neighbours).T, rng.normal(size=districts))
    expected, deprivation = rng.lognormal(2.3, 0.6, districts).round(1), covariate(rng, districts)
    cases = rng.poisson(expected * rng.lognormal(0.25 * deprivation + spatial, 0.2))
    data = {"N": districts, "W": neighbours, "D": degrees, "rho": rho, "zeros": np.zeros(districts)}
    data |= {"expected": expected, "deprivation": deprivation, "cases": cases}
    return data, {"alpha": 0, "beta": 0, "sd.u": 0.5, "sd.v": 0.5}


@simulator
def large_regression(rng: Generator) -> tuple[Values, Values]:
    patients, hospitals = 100_000, 500
    sizes = rng.lognormal(0, 0.8, hospitals)
    hospital = rng.choice(hospitals, patients, p=sizes / sizes.sum())
    x = np.c_[(covariate(rng, patients, 3) + 0.6 * covariate(rng, patients, 1)), rng.random((patients, 2)) < 0.4]
    x = x.round(2)
    y = rng.binomial(1, expit(-1.8 + x @ [0.4, -0.2, 0.1, 0.5, -0.3] + rng.normal(0, 0.4, hospitals)[hospital]))
    return {"N": patients, "K": 5, "H": hospitals, "X": x, "hospital": hospital + 1, "y": y}, {}


def plain(value: Any) -> Any:
    """For JSON: lists, whole numbers without a point, and None for what is missing."""
    if isinstance(value, list):
        return [plain(part) for part in value]
    return None if value != value else int(value) if value == int(value) else value


def simulate(name: str) -> None:
    data, inits = SIMULATORS[name](np.random.default_rng(zlib.crc32(name.encode())))
    for suffix, values in ((".json", data), (".inits.json", inits)):
        lines = [f'  "{key}": {json.dumps(plain(np.asarray(value).tolist()))}' for key, value in values.items()]
        if lines:
            (HARD_MODELS / f"{name}{suffix}").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    for model in SIMULATORS:
        simulate(model)
