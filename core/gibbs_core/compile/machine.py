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
    llvm.set_option("", "-force-ordered-reductions")  # the terms of a sum vectorise even if its order is fixed
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def fingerprint() -> str:
    """All that machine code depends on, besides its intermediate code."""
    return repr((host(), llvm.get_default_triple(), llvmlite.__version__, inspect.getsource(sys.modules[__name__])))


def target_machine(quick: bool = False) -> Any:
    cpu, features = host()
    return llvm.Target.from_default_triple().create_target_machine(cpu, features, opt=0 if quick else 2, jit=True)


@cache
def _tuning() -> Any:
    """Unrolling takes a tenth of the time and gains nothing. Lower levels save little, and slow some kernels."""
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = False
    return options


def _few_passes() -> Any:
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    return passes


@cache
def shared_machine(quick: bool) -> Any:
    """An engine takes over the machine that it is given, so this one is only for `machine_code`."""
    return target_machine(quick)


def machine_code(unit: str, machine: Any, quick: bool = False) -> bytes:
    """An object file. Quick code takes a tenth of the time to make, and runs a few times more slowly."""
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(f'target datalayout = "{machine.target_data}"\n{unit}', context) as module,
        llvm.create_pass_builder(machine, _tuning()) as builder,
    ):
        module.triple = machine.triple
        module.verify()
        passes = _few_passes() if quick else builder.getModulePassManager()
        passes.run(module, builder)
        # llvmlite 0.50's `close` never reaches the method that frees these, which loses 50 KB a unit.
        llvm.NewPassManager._dispose(passes)
        passes.detach()
        return machine.emit_object(module)
