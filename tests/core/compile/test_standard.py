import numpy as np
import pytest

from gibbs_core.compile.build import COMPILER

COUNT = 200_000


@pytest.mark.parametrize(
    ("name", "method", "shape"),
    [
        ("uniform", "random", ()),
        ("normal", "standard_normal", ()),
        ("exponential", "standard_exponential", ()),
        *(("gamma", "standard_gamma", (shape,)) for shape in (0.3, 1.0, 1.01, 3.0, 1e6)),
    ],
)
def test_the_draws_are_numpys(name, method, shape):
    kernel = COMPILER.kernel(
        "def run(s, p, a, rng, words, job, out, log):\n"
        f"    for i in range({COUNT}): s[i] = standard_{name}(rng{', p[0]' if shape else ''})\n"
        "    return 0"
    )
    bits, s, p = np.random.SFC64(5), np.empty(COUNT), np.array(shape)
    rng = np.array([bits.ctypes.bit_generator.value], np.uint64)
    kernel.run(s.ctypes.data, p.ctypes.data, None, rng.ctypes.data, *[None] * 4)
    expected = getattr(np.random.Generator(np.random.SFC64(5)), method)(*shape, size=COUNT)
    np.testing.assert_allclose(s, expected, rtol=1e-9)  # NumPy may fuse a multiplication with an addition
