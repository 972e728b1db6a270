"""Machine code, loaded into this process. Calling it releases the interpreter lock."""

from __future__ import annotations

import ctypes
import re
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


@cache
def link_special_functions() -> None:
    """The same for SciPy's incomplete gamma and beta, from its Cython interface."""
    from scipy.special import cython_special

    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    for exported, capsule in cython_special.__pyx_capi__.items():
        name = re.sub(r"^__pyx_fuse_\d+", "", exported)
        if name in ("gammainc", "gammaincc", "betainc") and name_of(capsule).startswith(b"double (double"):
            llvm.add_symbol(f"scipy_{name}", pointer(capsule, name_of(capsule)))


class Kernel:
    """See `protocol` for the arguments of `run`."""

    def __init__(self, objects: list[bytes], needed: list[str]) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        link_samplers()
        if any(name.startswith("scipy_") for name in needed):
            link_special_functions()
        for name in needed:
            if not llvm.address_of_symbol(name):  # LLVM would abort
                raise RuntimeError(f"The kernel needs '{name}', which this process does not have.")
        for code in objects:
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.run = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 8)(self._engine.get_function_address("run"))
