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


def machine_code(unit: str, machine: Any) -> bytes:
    """An object file."""
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(f'target datalayout = "{machine.target_data}"\n{unit}', context) as module,
        llvm.create_pipeline_tuning_options(speed_level=2) as options,
        llvm.create_pass_builder(machine, options) as builder,
        builder.getModulePassManager() as passes,
    ):
        module.triple = machine.triple
        module.verify()
        options.loop_unrolling = False
        passes.run(module, builder)
        return machine.emit_object(module)
