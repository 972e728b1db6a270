import json
from dataclasses import replace

import numpy as np
import pytest

import gibbs_gui as gibbs
from gibbs_core.errors import InputError
from gibbs_core.read.models import Source, open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.guesses import check_guesses, with_guesses
from gibbs_core.target.target import Target

COUNTS = "model {{\n rate ~ dgamma(a, b)\n for (i in 1:n) {{ y[i] ~ dpois(rate) }}\n {}\n}}\n{}\n"
DATA = "\nData\nlist(a = 2, b = 2, n = 4, y = c(3, 1, 4, 2))"
RIGHT = "guess rate ~ gamma(shape = a + sum(y), rate = b + n)"
TAU = "guess tau ~ gamma(shape = 0.5 + N/2, rate = 10 + sum((y - mu)^2)/2)"
EARLY = "guess early ~ gamma(shape = 1 + sum(y[1:k]), rate = 0.5 + k)"
LATE = "guess late ~ dgamma(1 + sum(y[k+1:N]), 0.5 + N - k)"
THETA = "guess theta[j] ~ gamma(shape = alpha + y[j], rate = beta + t[j])"
BETA = "guess beta ~ gamma(shape = 0.1 + N*alpha, rate = 1 + sum(theta[]))"
ODDS = "logit(p) + tau * gap * (y[i] - short - gap/2)"
SHORT = "mean = (55/225 + tau*(sum(y) - gap*length(y[z == 1])))/(1/225 + N*tau), precision = 1/225 + N*tau"
WALK = (
    "model {{ x[1] ~ dnorm(0, 1)\n for (t in 2:T) {{ x[t] ~ dnorm(x[t-1], 1); y[t] ~ dnorm(x[t], 1)\n {} \n}} }}\n{}"
    "\nData\nlist(T = 5, y = c(NA, 1, 3, 2, 5))"
)
MIDDLE = "guess x[t] ~ normal(mean = (x[t-1] + x[t+1] + y[t])/3, var = 1/3)"


def target_of(text):
    return Target(Source("m.bug", "bugs", text).read())


def counts(inside="", outside=""):
    return target_of(COUNTS.format(inside, outside) + DATA)


def gallery(name, *guesses):
    source = open_source(name)
    return Target(replace(source, text="\n".join([source.text, *guesses])).read())


@pytest.mark.parametrize(
    "line",
    [
        RIGHT,
        f"# {RIGHT}",
        f"## {RIGHT}  # from the board",
        "guess rate ~ gamma(shape = 12,\n rate = 6)",
        "# guess rate ~ gamma(shape = a + n * mean(y[]),\n #  scale = 1/(b + length(y)))",
    ],
)
def test_a_guess_may_stand_anywhere(line):
    for target in (counts(line), counts("", line), target_of(f"{line}\n{COUNTS.format('', '')}{DATA}\n")):
        assert [(check.variable, check.right) for check in check_guesses(target)] == [("rate", True)]


@pytest.mark.parametrize(
    "line",
    [
        "# guess the rate from the data",
        "# guess rate ~ 3 a year (roughly)",
        "# guess rate ~ dgamma(1, 1)",
        "# guess rate ~ gamma(shape = 2, rate = 1) would do as a prior",
        "# guess rate ~ something(like = this)",
        f"# not this: {RIGHT}",
        f"/*\n{RIGHT}\n*/",
        "guess ~ dbeta(1, 1)",
    ],
)
def test_what_is_no_guess(line):
    assert counts(line).model.guesses == ()


@pytest.mark.parametrize(
    ("name", "guess", "slip", "why"),
    [
        ("linear-regression", TAU, ("N/2", "N"), "your shape is 50.5; it should be 25.5"),
        ("linear-regression", TAU, ("- mu", "- alpha"), "your rate is"),
        ("change-point", EARLY, ("1:k", "1:(k - 1)"), "your shape is"),
        ("change-point", LATE, ("- k", "- k + 1"), "At k = "),
        ("pumps", THETA, ("t[j]", "t[1]"), "For theta[2]: At alpha = "),
        ("pumps", BETA, ("N*alpha", "N"), "your shape is"),
        ("mixture", f"guess z[i] ~ bernoulli(p = ilogit({ODDS}))", ("logit(p) + ", ""), "chance of z["),
        ("mixture", f"guess short ~ normal({SHORT})", ("z == 1", "z == 0"), "your mean is"),
        ("hierarchy", "guess theta ~ beta(a = alpha + y, b = alpha + 20 - y)", ("20", "21"), "your b is"),
        ("hierarchy", "guess theta ~ dbeta(alpha + y + z, alpha + 30 - y - z)", ("30", "20"), "z = "),
        ("hierarchy", "guess z ~ binomial(n = 10, p = theta)", ("theta", "1 - theta"), "your p is"),
    ],
)
def test_right_and_with_a_slip(name, guess, slip, why):
    (right,), (wrong,) = (check_guesses(gallery(name, text)) for text in (guess, guess.replace(*slip)))
    assert right.right, right.why
    assert not wrong.right and why in wrong.why, wrong.why


def test_a_wrong_family_or_limit():
    (check,) = check_guesses(gallery("pumps", "guess alpha ~ gamma(shape = 2, rate = 1)"))
    assert "no named family" in check.why
    gap = "normal(mean = (20/225 + tau*sum(z*(y - short)))/(1/225 + tau*sum(z)), precision = 1/225 + tau*sum(z))"
    checks = [check_guesses(gallery("mixture", f"guess gap ~ {cut}{gap}"))[0] for cut in ("truncated ", "")]
    assert [check.right for check in checks] == [True, False]


def test_constants_that_happen_to_be_equal_are_told_apart():
    (check,) = check_guesses(counts("guess rate ~ gamma(shape = b + sum(y), rate = a + n)"))
    assert not check.right and "a = " in check.why


def test_the_loop_of_a_guess():
    assert check_guesses(target_of(WALK.format("", f"{MIDDLE} for t in 2:T-1")))[0].right
    with pytest.raises(InputError, match=r"index 6 in x\[t\+1\] is out of range when t = 5"):
        target_of(WALK.format(MIDDLE, ""))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("guess rat ~ dexp(1)", "line 4, column 8: rat is neither .* Did you mean 'rate'"),
        ("guess y[i] ~ dpois(1)", "not an unknown"),
        ("guess rate ~ gamma(1, 2)", "Name each argument"),
        ("guess rate ~ gama(shape = 1)", "Unknown family"),
        ("guess rate ~ gamma(shape = y, rate = 1)", "y must be one number"),
        ("guess rate ~ gamma(shape = 1 +)", "A guess has the form"),
        (f"{RIGHT}\n{RIGHT}", "already a guess for rate"),
    ],
)
def test_mistakes(line, message):
    with pytest.raises(InputError, match=message):
        check_guesses(counts(line))


def test_a_large_model():
    rng = np.random.default_rng(0)
    text = """model { m ~ dnorm(0, 0.01); tau ~ dgamma(1, 1)
        for (i in 1:N) { u[i] ~ dnorm(m, tau); y[i] ~ dnorm(u[i], w[i]) } }
        guess u[i] ~ normal(mean = (tau*m + w[i]*y[i])/(tau + w[i]), precision = tau + w[i])
        guess tau ~ gamma(shape = 1 + N/2, rate = 1 + sum((u - m)^2))"""
    found = gibbs.explain(text, {"N": 20_000, "y": rng.normal(size=20_000), "w": rng.uniform(1, 2, 20_000)})
    assert {name: check["right"] for name, check in json.loads(json.dumps(found))["guesses"].items()} == {
        "u[i]": True,
        "tau": False,
    }


def run_of(target, guessed):
    sampler = Sampler.of(with_guesses(target) if guessed else target, "systematic")
    return Run(target, sampler, Settings(scheme="systematic", chains=1, draws=40, burn_in=0)).finish()


@pytest.mark.parametrize(
    ("name", "guesses"),
    [("pumps", (THETA, BETA)), ("change-point", (EARLY, LATE)), ("linear-regression", (TAU,))],
)
def test_right_guesses_walk_the_same_path(name, guesses):
    theirs, ours = run_of(gallery(name, *guesses), True), run_of(gallery(name), False)
    assert theirs.kept() == pytest.approx(ours.kept(), rel=1e-7)
    assert theirs.rewound(0, 17).recorded == pytest.approx(theirs.values[:, 0, 17], rel=1e-12)


def test_a_wrong_guess_for_one_element_is_what_is_drawn_from():
    target = gallery("pumps", "guess theta[3] ~ uniform(lower = 7, upper = 8)")
    means = dict(zip(target.model.names, run_of(target, True).kept().mean(axis=(1, 2)), strict=True))
    assert 7 < means["theta[3]"] < 8 and means["theta[1]"] < 0.2


@pytest.mark.parametrize("size", [3, 300])
def test_an_array_in_a_density_has_one_check(size):
    text = f"var m\nvar x[1..{size}]\nlog_density = -m^2/2 - sum((x - m)^2)/2\nguess x[i] ~ normal(mean = m, var = %s)"
    for variance, right in ((1, True), (2, False)):
        assert {name: c["right"] for name, c in gibbs.explain(text % variance)["guesses"].items()} == {"x[i]": right}
