"""Machine code, loaded into this process. Calling it releases the interpreter lock."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np


@cache
def host() -> tuple[str, str]:
    """This processor, and its features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def target_machine() -> Any:
    cpu, features = host()
    return llvm.Target.from_default_triple().create_target_machine(cpu, features, opt=2, jit=True)


@cache
def link_samplers() -> None:
    """Let kernels call NumPy's C samplers, loaded as its "Extending" guide loads them."""
    library = ctypes.CDLL(np.random._generator.__file__)
    standard = [f"standard_{name}" for name in ("uniform", "exponential", "normal", "gamma")]
    for name in (f"random_{name}" for name in (*standard, "beta", "poisson", "binomial")):
        llvm.add_symbol(name, ctypes.cast(getattr(library, name), ctypes.c_void_p).value)


class Kernel:
    """See `protocol` for the arguments of `run`."""

    def __init__(self, code: bytes, needed: list[str]) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        link_samplers()
        for name in needed:
            if not llvm.address_of_symbol(name):  # LLVM would abort
                raise RuntimeError(f"The kernel needs '{name}', which this process does not have.")
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.run = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 8)(self._engine.get_function_address("kernel"))
