"""Compiled code against the same code run by Python."""

import itertools
import math
import re
import textwrap
from collections.abc import Callable

import numpy as np
import pytest

from gibbs_core.compile.build import COMPILER
from gibbs_core.compile.lowering.operations import C_FUNCTIONS
from gibbs_core.compile.lowering.units import lower
from gibbs_core.compile.lowering.values import Unsupported
from gibbs_core.compile.runtime.native import PUBLIC, Reals, native

REALS = (-7.5, -2.0, 0.0, 0.25, 3.0, math.inf, math.nan)
INTEGERS = (-7, -2, 0, 1, 3, 6)
STEPS = (0.5, 2)


@native
def span_of(f: Callable[[float, Reals], float], s: Reals, x: float) -> tuple[float, float, bool]:
    low, high = math.inf, -math.inf
    for step in STEPS:
        low, high = min(low, f(x + step, s)), max(high, f(x + step, s))
    return low, high, low < high


def source_of(body, before=""):
    lines = textwrap.indent(textwrap.dedent(body), "    ")
    head = "def run(s, p, a, rng, words, job, out, log):\n    x, y, i, j = p[0], p[1], a[0], a[1]"
    return f"{before}\n{head}\n{lines}\n    return 0"


def compiled(source, reals, integers):
    s, p, a = np.zeros(40), np.array(reals), np.array(integers, np.int64)
    COMPILER.kernel(source).run(s.ctypes.data, p.ctypes.data, a.ctypes.data, *[None] * 5)
    return s


def assert_as_python(body, before="", reals=REALS, integers=INTEGERS):
    source, scope = source_of(body, before), {"math": math, "np": np, **PUBLIC}
    exec(source, scope)
    cases = zip(itertools.product(reals, repeat=2), itertools.cycle(itertools.product(integers, repeat=2)))
    for p, a in cases:
        expected = np.zeros(40)
        with np.errstate(all="ignore"):
            scope["run"](expected, np.array(p), np.array(a), *[None] * 5)
        np.testing.assert_allclose(compiled(source, p, a), expected, rtol=1e-15, err_msg=str((p, a)))


@pytest.mark.parametrize(
    "expressions",
    [
        "x + i; x - y; -x * j; x / y; i / j; x % y; i % j; i // j; abs(x) ** y; x ** 2; -i; abs(i); i * j - 1",
        "np.float32(x) * np.float32(0.1); -np.float32(i); np.float32(x) < np.float32(y); np.int16(i) + j",
        "i << 2; i >> 1; i & j; i | j; i ^ j; np.uint64(i) >> 60; np.uint64(i) > np.uint64(j); (i < j) & (x < y)",
        "x < y; x <= y; x == y; x != y; x > i; i >= j; i < j < 3; x < y <= 3 < j; not x; not i; 1.0 * (x < y) + True",
        "x and y; i or y; x < y or i and j; x if i else j; (i, x)[-1]; max(x, y); min(x, y, i); max(i, j); bool(x)",
        "np.floor(x); np.ceil(x); np.trunc(x); np.sign(x); math.copysign(i, y); math.isnan(x); math.isfinite(x)",
        "int(x) if abs(x) < 9 else 0; float(i); math.sqrt(abs(x)); math.pi; -math.inf",
    ],
)
def test_expressions(expressions):
    assert_as_python("\n".join(f"s[{k}] = {e}" for k, e in enumerate(expressions.split("; "))))


def test_each_c_function():
    body = (f"s[{k}] = math.{name}({'1 + x' if name == 'acosh' else 'x'})" for k, name in enumerate(C_FUNCTIONS))
    found = compiled(source_of("\n".join(body)), (0.3, 0.0), (0, 0))
    expected = [getattr(math, name)(1.3 if name == "acosh" else 0.3) for name in C_FUNCTIONS]
    np.testing.assert_allclose(found[: len(expected)], expected, rtol=1e-14)


def test_statements():
    assert_as_python("""
        total = count = 0
        for k in range(i, j):
            if k == -1:
                continue
            elif k == 4:
                break
            total += x
            k += 5
            j -= 1
        for k in range(9, i, -2):
            s[1] += k
        for k in range(i, 9, abs(j) + 1):
            for step in (1, 2.5, 4):
                if step > k:
                    break
                s[2] += step
        while True:
            count += 1
            if count > j:
                break
        α, y = y, x
        x = α
        s[0], s[3], s[4] = total, count, x
        if i > 1:
            return 0
        s[5] = s[6] = y
    """)


def test_only_the_operands_that_are_needed_are_worked_out():
    assert_as_python(
        "s[1] = i > 0 and noted(s, 1) > 0\ns[2] = noted(s, 2) if j else 0\ns[3] = i < noted(s, 4) < j < noted(s, 8.5)",
        "def noted(s, amount):\n    s[0] += amount\n    if amount > 3:\n        return 1\n    return amount",
    )


def test_a_native_function_of_any_module_takes_a_generated_one_and_returns_a_tuple():
    assert_as_python("s[9] = y\ns[0], s[1], s[2] = span_of(f, s, x)", "def f(v, s):\n    return v * s[9]")


def test_many_small_functions_are_spread_over_units():
    functions = "\n".join(f"def f{k}(x):\n    return shared(x){' + 1.0' * (k + 100)}" for k in range(40))
    body, before = "\n".join(f"s[{k}] = f{k}(x)" for k in range(40)), f"def shared(x):\n    return -x\n{functions}"
    assert len(lower(source_of(body, before))) > 1
    assert_as_python(body, before, reals=(2.0,))


def test_the_intermediate_code_covers_the_constants_of_native_functions(monkeypatch):
    source = source_of("s[0] = span_of(f, s, x)[0]", "def f(v, s):\n    return v")
    before = lower(source)
    monkeypatch.setitem(globals(), "STEPS", (0.75, 2))
    assert [old == new for old, new in zip(before, lower(source), strict=True)] == [True, False]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("s[0] = [x][0]", "the expression [x] is not supported"),
        ("assert x", "this kind of statement is not supported"),
        ("s[0] = missing", "missing is not defined"),
        ("s[0] = round(x)", "round is not a native function"),
        ("s[x] = 1.0", "float is given where int is needed"),
        ("a[0] = x", "float is given where int is needed"),
        ("s[0] = clamp(x, y)", "2 arguments are given in place of 3"),
        ("s[0] = math.log(x, 2)", "log is given 2 arguments in place of 1"),
        ("s[0] = max(x)", "max does not take these arguments"),
        ("s[0] = i ** j", "this operator does not apply to int and int"),
        ("x = s", "float and pointer[float] do not mix"),
        ("x, y = 1, 2, 3", "tuple[int,int,int] cannot be assigned to (x, y)"),
        ("s[0] = (x, y)[i]", "a tuple's index must be written as a number"),
        ("s[0] = 'text'", "'text' is neither a 64-bit number nor a native function"),
        ("span_of(clamp, s, x)", "clamp is not a function[float,pointer[float],float]"),
        ("run(s, p, a, rng, words, job, out, log)", "recursion is not supported"),
    ],
)
def test_what_is_not_supported_is_refused_with_its_place(body, cause):
    with pytest.raises(Unsupported, match=re.escape(f"kernel, line 4, in run: {cause}")):
        COMPILER.kernel(source_of(body))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("def f(x):\n    if x:\n        return 1.0", "float and None do not mix"),
        ("def f(x, *rest):\n    return x", "only plain parameters are supported"),
        ("def f(x=1.0):\n    return x", "only plain parameters are supported"),
    ],
)
def test_a_function_that_is_not_supported_is_refused(text, cause):
    with pytest.raises(Unsupported, match=f"in f: {cause}"):
        COMPILER.kernel(source_of("s[0] = f(x)", text))


def test_two_modules_cannot_give_one_name_to_native_functions():
    def clamp(): ...

    with pytest.raises(TypeError, match="already has a native function called 'clamp'"):
        native(clamp)
