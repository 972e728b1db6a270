import numpy as np
import pytest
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
    source = f"def run(s, p, a, rng, words, job, out, log):\n    for i in range({len(X)}): s[i] = {call}\n    return 0"
    found = np.empty_like(X)
    COMPILER.kernel(source).run(found.ctypes.data, X.ctypes.data, *[None] * 6)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, function(X), rtol=2e-15, atol=1e-306)


@pytest.mark.parametrize("term", ["simd_exp(p[i])", "simd_log(p[i])", "simd_ilogit(p[i])", "simd_log_add(s[0], p[i])"])
def test_a_sum_of_them_vectorises(term):
    [unit] = lower(
        "def run(s, p, a, rng, words, job, out, log):\n    total = 0.0\n"
        f"    for i in range(a[0]): total = plus(total, times(p[i], {term}))\n    s[0] = total\n    return 0"
    )
    target = machine.target_machine()
    emit, optimised = target.emit_object, []
    target.emit_object = lambda module: optimised.append(str(module)) or emit(module)
    machine.machine_code(unit, target)
    assert " x double>" in optimised[0]
