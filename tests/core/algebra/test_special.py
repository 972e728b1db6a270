"""A few numbers are worked out without SciPy, and must agree with it."""

import itertools

import numpy as np
import pytest
import scipy.special

from gibbs_core.algebra.special import from_scipy

POINTS = [0, 1e-300, 1e-9, 0.3, 1, 1.002, 2.5, 11, 50.9, 51.1, 120, 600, 1e300, np.inf, -1, np.nan]


@pytest.mark.parametrize(
    ("name", "a"), list(itertools.product(["gammainc", "gammaincc"], [1e-4, 0.001, 0.5, 1, 10, 50]))
)
def test_incomplete_gamma(name, a):
    np.testing.assert_allclose(from_scipy(name)(a, np.array(POINTS)), getattr(scipy.special, name)(a, POINTS), 1e-10)


@pytest.mark.parametrize("name", ["gammaln", "ndtr"])
def test_functions_of_one_number(name):
    x = np.array([*POINTS, -2.5, -30.0])
    np.testing.assert_allclose(from_scipy(name)(x), getattr(scipy.special, name)(x), 1e-11)


def test_the_log_of_phi_is_scipys_far_into_both_tails():
    x = np.array([-np.inf, -1e200, -1e5, -38.5, -35.01, -34.99, -8, -0.3, 0, 1e-9, 2, 9, 30, 1e200, np.inf, np.nan])
    np.testing.assert_allclose(from_scipy("log_ndtr")(x), scipy.special.log_ndtr(x), 1e-12)
