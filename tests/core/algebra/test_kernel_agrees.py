"""A kernel's functions give what NumPy's give, at awkward values too."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from gibbs_core.compile.program import Plan, Update, all_at_once

from gibbs_core.algebra.functions import FUNCTIONS
from gibbs_core.model.plates import VECTOR_FUNCTIONS
from gibbs_core.run.walker import Sampler
from gibbs_core.updates.plan import Plan, Update, all_at_once
from tests.support import sample, target_of

TARGET = "var x; log_density = -x^2"
REALS = [-np.inf, -800, -40, -2.5, -1, -1e-20, 0, 1e-300, 1e-20, 0.3, 1, 3, 40, 170.5, 2000, np.inf, np.nan]
SHAPES, CHANCES = [1e-3, 0.5, 3, 500, 1e5], [0, 1e-200, 1e-3, 0.5, 1, np.nan]
COUNTS = [0, 1, 2.5, 5, 30, 60, np.nan]
ARGUMENTS = {
    "gamma": [[-2.5, -1e-20, 1e-20, 0.3, 1, 4, 12, 170.5, 2000, np.nan]],
    "lgamma": [REALS[1:]],
    "choose": [COUNTS, COUNTS],
    "ifelse": [[0, 1], REALS, REALS],
    **dict.fromkeys(("max", "min"), [REALS[:-1]] * 2),  # what could be NaN comes with a condition
    **{f"{log}_betainc": [SHAPES, SHAPES, CHANCES] for log in ("", "_log")},
    **{f"{log}_gammainc{c}": [SHAPES, REALS[6:]] for log in ("", "_log") for c in ("", "c")},
}


@dataclass(frozen=True)
class Tabulate(Update):
    """Sweep k copies row k to scratch, runs the line, and records scratch's element `row[-1]`."""

    rows: tuple
    line: str

    def moves(self):
        return all_at_once([0])

    def write(self, w, kernel):
        width = len(self.rows[0])
        table, m = w.array(lambda _: np.ravel(self.rows)), w.integer(kernel.reserve(3 * width))
        w.line(f"m = {m}")
        with w.block(f"for i in range({width})"):
            w.line(f"s[m + i] = p[{table} + (sweep - 1) * {width} + i]")
        w.line(self.line)
        w.line(f"s[0] = s[m + int(p[{table} + sweep * {width} - 1])]")


def by_kernel(line, rows, outputs=1):
    table, target = tuple((*row, k) for row in rows for k in range(outputs)), target_of(TARGET)
    sampler = Sampler.of(target, Plan((Tabulate(table, line),)))
    return sample(target, sampler, draws=len(table), burn_in=0, chains=1).kept().reshape(len(rows), outputs)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_of_numbers(name):
    function = FUNCTIONS[name]
    rows = np.array(list(itertools.product(*ARGUMENTS.get(name) or [REALS] * function.arity)))
    found = by_kernel(f"s[m] = {function.kernel}({', '.join(f's[m + {k}]' for k in range(rows.shape[1]))})", rows)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found[:, 0], function.evaluate(*rows.T), rtol=1e-9, atol=1e-306)


@pytest.mark.parametrize("name", VECTOR_FUNCTIONS)
def test_functions_of_matrices_and_vectors(name):
    rng = np.random.default_rng(0)
    general, scales = rng.normal(size=(6, 4, 4)), np.array([1e-6, 1, 1, 1e6])
    definite, lopsided = general @ general.swapaxes(1, 2), np.eye(4) + np.eye(4, k=1) / 2
    odd = [
        np.eye(4)[::-1],
        -np.eye(4),
        np.ones((4, 4)),
        lopsided,
        lopsided.T,
        np.where(np.eye(4, k=2), np.nan, lopsided),
    ]
    scaled = np.array([definite[0], lopsided]) * scales * scales[:, None]
    rows = np.concatenate([general, general + general.swapaxes(1, 2), definite, odd, scaled]).reshape(-1, 16)
    with np.errstate(all="ignore"):
        expected = VECTOR_FUNCTIONS[name](rows)
    found = by_kernel(f"of_{name}(s, m, 16)", rows, expected.shape[1])
    last = slice(-1, None) if name == "scaled_sum" else slice(None)  # its scale does not matter if the sum is NaN
    np.testing.assert_allclose(found[:, last], expected[:, last], rtol=1e-7, atol=1e-12)
