"""From intermediate code to machine code. Each call into LLVM releases the interpreter lock."""

from __future__ import annotations

import inspect
import sys
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm


@cache
def host() -> tuple[str, str]:
    """This processor, and its features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def fingerprint() -> str:
    """All that machine code depends on, besides its intermediate code."""
    return repr((host(), llvm.get_default_triple(), llvmlite.__version__, inspect.getsource(sys.modules[__name__])))


def target_machine() -> Any:
    cpu, features = host()
    return llvm.Target.from_default_triple().create_target_machine(cpu, features, opt=2, jit=True)


@cache
def _tuning() -> Any:
    """Unrolling takes a tenth of the time and gains nothing. Lower levels save little, and slow some kernels."""
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = False
    return options


def machine_code(unit: str, machine: Any) -> bytes:
    """An object file."""
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(f'target datalayout = "{machine.target_data}"\n{unit}', context) as module,
        llvm.create_pass_builder(machine, _tuning()) as builder,
    ):
        module.triple = machine.triple
        module.verify()
        passes = builder.getModulePassManager()
        passes.run(module, builder)
        # llvmlite 0.50's `close` never reaches the method that frees these, which loses 50 KB a unit.
        llvm.NewPassManager._dispose(passes)
        passes.detach()
        return machine.emit_object(module)
