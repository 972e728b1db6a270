"""Stories with latent counts that move together. The oracle sums them out."""

import numpy as np
from scipy import special, stats

COUNTS = np.arange(130)


def population(r):
    """Two years of a population, small or large, whose survival is unknown."""
    start, seen, phi = r.pick(2, 5, 40), r.pick(0.3, 0.6), r.unknown("unit", "dbeta", r.pick((1, 1), (3, 2)))
    text, births = r.pick(("0.4 * first", 0.4 * COUNTS), (f"{start / 2}", start / 2 + 0 * COUNTS))
    y = r.rng.binomial(start, seen, 2)
    r.lines += [f"first ~ dpois({start})", f"kept ~ dbin({phi}, first)", f"born ~ dpois({text})"]
    total = r.pick("kept + born", "sum(c(born, kept))")
    r.lines += [f"{r.given('y', y[0])} ~ dbin({seen}, first)", f"{r.given('y', y[1])} ~ dbin({seen}, {total})"]
    later = stats.poisson.pmf(COUNTS, births[:, None]) @ stats.binom.pmf(y[1], COUNTS + COUNTS[:, None], seen)
    weights = np.pad(
        (stats.poisson.pmf(COUNTS, start) * stats.binom.pmf(y[0], COUNTS, seen))[:, None] * later, (0, 130)
    )
    kept, lost = np.meshgrid(COUNTS, COUNTS, indexing="ij")
    ways = weights[kept + lost, kept] * special.comb(kept + lost, kept)

    def likelihood(s):
        chance = phi(s)[:, None]
        return np.log((chance**COUNTS @ ways * (1 - chance) ** COUNTS).sum(axis=1))

    r.factors.append(likelihood)


def fixed_sum(r):
    """Two counts whose total is known, and of which one is seen."""
    total, rate = r.pick(3, 10, 20), r.unknown("positive", "dgamma", (4, 1))
    y, one = r.rng.binomial(total, 0.2), r.given("one", 1)
    r.lines += [f"left ~ dpois({rate})", "right ~ dpois(4)", f"{r.given('y', y)} ~ dbin(0.4, left)"]
    r.lines.append(f"{one} ~ dbern({r.pick(f'equals(left + right, {total})', f'{total} - left == right')})")
    left = np.arange(y, total + 1)
    rest = stats.poisson.logpmf(total - left, 4) + stats.binom.logpmf(y, left, 0.4)
    r.factors.append(lambda s: special.logsumexp(stats.poisson.logpmf(left, rate(s)[:, None]) + rest, axis=1))


STORIES = (population, fixed_sum)
