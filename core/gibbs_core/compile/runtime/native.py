"""How runtime functions are compiled, and NumPy's samplers, which they call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import njit, types
from numba.extending import intrinsic

# Division by zero gives inf or NaN, as in NumPy, so that nothing in a kernel can raise.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
    "_nrt": False,
}
native: Callable[[Callable[..., Any]], Any] = njit(**OPTIONS)

Pointer = Any
Compiled = Any


def inline(build: Callable[..., Any]) -> Compiled:
    """A function of reals from one that writes its few instructions. Using it costs far less to compile than a call."""

    def typer(_context: Any, args: Any) -> Any:
        return types.float64(*[types.float64] * len(args)), lambda _context, builder, _signature, values: build(
            builder, *values
        )

    forms = {
        1: lambda context, a: typer(context, [a]),
        2: lambda context, a, b: typer(context, [a, b]),
        3: lambda context, a, b, c: typer(context, [a, b, c]),
    }
    return intrinsic(forms[build.__code__.co_argcount - 1])


_real, _address, _count = types.float64, types.uint64, types.int64
numpy_uniform: Compiled = types.ExternalFunction("random_standard_uniform", _real(_address))
numpy_exponential: Compiled = types.ExternalFunction("random_standard_exponential", _real(_address))
numpy_normal: Compiled = types.ExternalFunction("random_standard_normal", _real(_address))
numpy_gamma: Compiled = types.ExternalFunction("random_standard_gamma", _real(_address, _real))
numpy_beta: Compiled = types.ExternalFunction("random_beta", _real(_address, _real, _real))
numpy_poisson: Compiled = types.ExternalFunction("random_poisson", _count(_address, _real))
numpy_binomial: Compiled = types.ExternalFunction("random_binomial", _count(_address, _real, _count, _address))
scipy_gammainc: Compiled = types.ExternalFunction("scipy_gammainc", _real(_real, _real, types.int32))
scipy_gammaincc: Compiled = types.ExternalFunction("scipy_gammaincc", _real(_real, _real, types.int32))
scipy_betainc: Compiled = types.ExternalFunction("scipy_betainc", _real(_real, _real, _real, types.int32))
