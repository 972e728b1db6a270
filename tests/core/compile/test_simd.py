import numpy as np
import pytest
from scipy import special, stats
from scipy.special import expit

from gibbs_core.compile import machine
from gibbs_core.compile.build import COMPILER
from gibbs_core.compile.lowering.units import lower

SIZES = np.concatenate(
    [np.geomspace(1e-320, 1e300, 700), np.linspace(0, 720, 700), np.linspace(0.5, 2, 300), [np.inf, np.nan]]
)
X = np.concatenate([SIZES, -SIZES])


@pytest.mark.parametrize(
    ("call", "function"),
    [
        ("simd_exp(p[i])", np.exp),
        ("simd_log(p[i])", np.log),
        ("simd_ilogit(p[i])", expit),
        ("simd_log_add(0.0, p[i])", lambda x: np.logaddexp(0, x)),
    ],
)
def test_the_vectorisable_functions_match_the_c_librarys(call, function):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compiled(call, X), function(X), rtol=2e-15, atol=1e-306)


def compiled(call, x):
    loop = f"for i in independent(0, {len(x)}): s[i] = {call}"
    found = np.full(len(x) + 1, 7.0)
    kernel = COMPILER.kernel(f"def run(s, p, a, rng, words, job, out, log):\n    {loop}\n    return 0")
    kernel.run(found.ctypes.data, x.ctypes.data, *[None] * 6)
    assert found[-1] == 7
    return found[:-1]


LINE, POSITIVE = np.linspace(-37, 37, 1001), np.geomspace(1e-200, 1e12, 3001)


@pytest.mark.parametrize(
    ("call", "function", "x", "relative", "absolute"),
    [
        ("simd_expm1(p[i])", np.expm1, np.append(LINE / 20, 1e-30), 1e-14, 0),
        ("simd_log1p(p[i])", np.log1p, np.append(POSITIVE, LINE / 37), 1e-14, 0),
        ("simd_log_sub(0.0, -p[i])", lambda x: np.log(-np.expm1(-x)), POSITIVE, 1e-14, 1e-15),
        ("simd_share(p[i], 0.0)", expit, LINE, 1e-14, 0),
        ("simd_phi(p[i])", special.ndtr, np.append(LINE, [np.inf, -np.inf]), 1e-12, 0),
        ("simd_log_phi(p[i])", special.log_ndtr, np.append(LINE, [np.inf, -np.inf, -1e6]), 1e-12, 0),
        ("simd_log_phi_slope(p[i])", lambda x: stats.norm.pdf(x) / special.ndtr(x), LINE, 1e-12, 0),
        ("simd_lgamma(p[i])", special.gammaln, np.append(POSITIVE, [0, -3]), 1e-14, 2e-14),
        ("simd_digamma(p[i])", special.digamma, POSITIVE, 1e-10, 1e-10),
        ("simd_log_rising(p[i], 3.0)", lambda r: np.log(r) + np.log(r + 1) + np.log(r + 2), POSITIVE, 1e-14, 2e-14),
    ],
)
def test_the_special_functions_match_scipys(call, function, x, relative, absolute):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compiled(call, x), function(x), rtol=relative, atol=absolute)


@pytest.mark.parametrize("term", ["simd_exp(p[i])", "simd_log(p[i])", "simd_ilogit(p[i])", "simd_log_add(s[0], p[i])"])
def test_a_sum_of_them_vectorises(term, monkeypatch):
    [unit] = lower(
        "def run(s, p, a, rng, words, job, out, log):\n    total = 0.0\n"
        f"    for i in range(a[0]): total = plus(total, times(p[i], {term}))\n    s[0] = total\n    return 0"
    )
    target = machine.target_machine()
    optimised = []
    monkeypatch.setattr(machine, "object_file", lambda module, _: optimised.append(str(module)))
    machine.machine_code(unit, target)
    assert " x double>" in optimised[0]
