"""The posterior of a described model, by adaptive quasi-Monte Carlo quadrature (Lepage 1978, on Sobol' points).

Each unknown is a quantile of its own distribution, so the integral is over a cube, whatever the supports. That sums
over discrete unknowns, and needs no care for edges or invalid regions. Every array has the points along its last axis.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import special, stats

LEVELS = (0.03, 0.25, 0.5, 0.75, 0.97)
_REPLICATES = 8
_KNOTS = special.ndtr(np.linspace(-2.5, 2.5, 31))


class Unsure(Exception):
    """The quadrature is not accurate enough to judge a sampler by."""


class State(dict):
    """Values by name. `doubt` marks the points whose values cannot be relied on."""

    doubt = False
    coarse = False  # whether to round and overflow sooner than doubles do, to see if that matters
    extreme = False  # whether that would change any number

    def distrust(self, where):
        self.doubt = self.doubt | np.reshape(where, (-1, np.shape(where)[-1])).any(axis=0)

    def checked(self, value):
        size = np.abs(value)
        coarse = np.select([size < 1e-100, size > 1e100, np.abs(size - 1) < 1e-13], [0, np.inf, 1], size)
        self.extreme = self.extreme or not np.array_equal(coarse, size, equal_nan=True)
        return np.copysign(coarse, value) if self.coarse else value


@dataclass
class Description:
    """`latent` and `forward` map names to functions of a state and a uniform number, in order.

    Those in `forward` do not move the posterior. `factors` give log likelihoods, where NaN means zero density.
    """

    latent: dict = field(default_factory=dict)
    factors: list = field(default_factory=list)
    forward: dict = field(default_factory=dict)
    watched: dict = field(default_factory=dict)

    def weigh(self, cube, coarse=False):
        state, logs = State(), np.zeros(cube.shape[1])
        state.coarse = coarse
        for (name, quantile), u in zip(self.latent.items(), cube, strict=True):
            state[name] = quantile(state, u)
            state.distrust((u < 1e-11) | (u > 1 - 1e-11))
            logs = logs + 0 * state[name]
        for factor in self.factors:
            own = factor(state)
            logs = logs + own.reshape(-1, own.shape[-1]).sum(axis=0)
        return state, np.where(np.isfinite(logs), logs, -np.inf)


@dataclass(frozen=True)
class Share:
    """The probability that a node is at most `cut`, or is undefined if `cut` is NaN."""

    node: str
    cut: float
    p: float
    error: float

    def holds(self, values):
        return np.isnan(values) if np.isnan(self.cut) else values <= self.cut

    def __str__(self):
        return f"P({self.node} is undefined)" if np.isnan(self.cut) else f"P({self.node} <= {self.cut:.6g})"


def truth(model, points=2**15, seed=0, like=None):
    """Shares below a few quantiles of each watched node, or at the cuts of the shares in `like`."""
    rng, count = np.random.default_rng(seed), len(model.latent)

    def integrand(coarse):
        state, logs = model.weigh(inside, coarse)
        for (name, quantile), u in zip(model.forward.items(), cube[count:], strict=True):
            state[name] = quantile(state, u)
        values = {node: np.broadcast_to(f(state), logs.shape) for node, f in model.watched.items()}
        return state, _normalised(logs + log_volume), values

    with np.errstate(all="ignore"):
        maps = _adapted(model, points // 8, rng)
        cube = np.hstack([_sobol(count + len(model.forward), points // _REPLICATES, rng) for _ in range(_REPLICATES)])
        inside, log_volume = _mapped(maps, cube)
        state, weights, values = integrand(False)
        _, coarse_weights, coarse_values = integrand(True) if state.extreme else (state, weights, values)
    if _ess(weights) < points / 32 or weights.max() > 0.005:
        raise Unsure("too few points carry the weight")
    cuts = like or [Share(node, cut, 0, 0) for node, x in values.items() for cut in _cuts(x, weights)]
    moved = max(weights @ (c.holds(values[c.node]) != c.holds(coarse_values[c.node])) for c in cuts)
    if (weights * state.doubt).sum() + np.abs(weights - coarse_weights).sum() + moved > 2e-4:
        raise Unsure("some mass lies where numbers round or overflow")
    return [_share(share, values[share.node], weights) for share in cuts]


def _sobol(count, points, rng):
    return stats.qmc.Sobol(count, rng=rng).random(points).T + 2.0**-31


def _mapped(maps, cube):
    """Each map is a piecewise linear distribution function on (0, 1), as its knots and its heights."""
    inside, log_volume = np.empty((len(maps), cube.shape[1])), 0
    for k, (knots, heights) in enumerate(maps):
        inside[k] = np.interp(cube[k], heights, knots)
        log_volume += np.log(np.diff(knots) / np.diff(heights))[np.searchsorted(heights, cube[k]) - 1]
    return inside.clip(1e-16, 1 - 1e-16), log_volume


def _adapted(model, points, rng):
    """The likelihood is brought in by degrees, and each map keeps a part of the last, so that no tail is dropped."""
    maps, power, settled = [(np.array([0.0, 1.0]),) * 2] * len(model.latent), 0, 0
    for _ in range(16 if maps else 0):
        inside, log_volume = _mapped(maps, _sobol(len(maps), points, rng))
        logs = model.weigh(inside)[1]
        wanted = min(points / 20, _ess(_normalised(power * logs + log_volume)) / 2)
        powers = [*power + (1 - power) * 0.25 ** np.arange(100), power]
        power = next(p for p in powers if _ess(_normalised(p * logs + log_volume)) >= wanted)
        weights = _normalised(power * logs + log_volume)
        maps = [_refined(*old, u, weights) for old, u in zip(maps, inside, strict=True)]
        settled += power == 1
        if settled == 3 or (settled and _ess(weights) > points / 2):
            break
    return maps


def _refined(knots, heights, u, weights):
    """A blend of the weighted points, a Cauchy distribution about them, and the last map."""
    order = np.argsort(u)
    cumulative = weights[order].cumsum()
    own = u[order][np.searchsorted(cumulative, _KNOTS)]
    middle, spread = special.ndtri(np.median(own)), np.ptp(special.ndtri(own)) / 4 + 1e-12
    outward = middle + spread * np.outer([-1, 1], 1.5 ** np.arange(20)).ravel()
    finer = np.unique([*knots, *own, *special.ndtr(outward.clip(-7.5, 7.5))])
    found = np.append(0, cumulative)[np.searchsorted(u[order], finer, side="right")]
    parts = found, np.arctan((special.ndtri(finer).clip(-8, 8) - middle) / spread), np.interp(finer, knots, heights)
    return finer, sum(share * (f - f[0]) / (f[-1] - f[0]) for share, f in zip((0.55, 0.2, 0.25), parts, strict=True))


def _normalised(logs):
    logs = np.where(np.isnan(logs), -np.inf, logs)
    if not np.isfinite(logs.max()):
        raise Unsure("no point has any density")
    return special.softmax(logs)


def _ess(weights):
    return 1 / (weights @ weights)


def _cuts(values, weights):
    """Each is just above a quantile, so that an atom falls on the same side of it however it is rounded."""
    defined = np.isfinite(values) & (weights > 0)
    if not defined.any():
        return [np.nan]
    found = np.quantile(values[defined], LEVELS, weights=weights[defined], method="inverted_cdf")
    return [np.nan, *np.unique(np.where(np.abs(found) < 1e-250, 1e-12, found + 1e-9 * np.abs(found)))]


def _share(share, values, weights):
    holds = share.holds(values)
    p = min(weights @ holds, 1.0)
    parts = weights * (holds - p)
    replicated = parts.reshape(_REPLICATES, -1).sum(axis=1).std(ddof=1) * _REPLICATES**0.5
    # Eight replicates can agree by luck, so the error is never taken far below that of independent points.
    return Share(share.node, share.cut, p, max(replicated, 0.5 * (parts @ parts) ** 0.5, 1 / _ess(weights)))
