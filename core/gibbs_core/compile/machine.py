"""From intermediate code to machine code. Each call into LLVM releases the interpreter lock."""

from __future__ import annotations

import ctypes
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm
from llvmlite.binding import ffi

_SPARE: dict[bool, list[Any]] = {False: [], True: []}
_OPTIONS = (
    "-force-ordered-reductions",  # the terms of a sum vectorise even if its order is fixed
    "-disable-lsr",  # a tenth of the time, for addresses that the processor works out for nothing
)


@cache
def host() -> tuple[str, str]:
    """This processor, and its features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for option in _OPTIONS:
        llvm.set_option("", option)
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


@contextmanager
def spare_machine(quick: bool) -> Iterator[Any]:
    """One that no other thread is using. An engine takes over its machine, so these are only for `machine_code`."""
    try:
        machine = _SPARE[quick].pop()
    except IndexError:
        machine = target_machine(quick)
    yield machine
    _SPARE[quick].append(machine)


def machine_code(unit: str, machine: Any, quick: bool = False) -> bytes:
    """An object file. Quick code takes a tenth of the time to make, and runs a few times more slowly.

    llvmlite holds one lock over every call, for the sake of LLVM's global context. Here each unit has a context and a
    machine to itself, so the two slow calls go round that lock, and units can be compiled side by side.
    """
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(f'target datalayout = "{machine.target_data}"\n{unit}', context) as module,
        llvm.create_pass_builder(machine, _tuning()) as builder,
    ):
        module.triple = machine.triple
        module.verify()
        passes = _few_passes() if quick else builder.getModulePassManager()
        ffi.lib.LLVMPY_RunNewModulePassManager._cfn(passes, module, builder)
        # llvmlite 0.50's `close` never reaches the method that frees these, which loses 50 KB a unit.
        llvm.NewPassManager._dispose(passes)
        passes.detach()
        return object_file(module, machine)


def object_file(module: Any, machine: Any) -> bytes:
    with ffi.OutputString() as error:
        if not (buffer := ffi.lib.LLVMPY_TargetMachineEmitToMemory._cfn(machine, module, 1, error)):
            raise RuntimeError(str(error))
    code = ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
    ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)
    return code
