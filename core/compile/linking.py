"""Having numba stop at LLVM's intermediate code, which is then linked and optimised once, as a whole.

Left to itself, numba links, optimises and emits machine code for every function together with all
that it calls, which takes nearly half of the time and is never used. This reaches into numba's
code generator, so pyproject.toml holds numba to the release that it is tested with.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, registry

# The entry point, with the C calling convention, around numba's own: a status, then the result and
# the exception through pointers.
_ENTRY = """
declare i32 @"{name}"(ptr, ptr, {types})
define i64 @kernel({parameters}) {{
  %result = alloca i64
  %error = alloca ptr
  store i64 -1, ptr %result
  call i32 @"{name}"(ptr %result, ptr %error, {parameters})
  %status = load i64, ptr %result
  ret i64 %status
}}
"""


class _Unlinked(codegen.JITCodeLibrary):
    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


@cache
def stop_at_intermediate_code() -> None:
    generator: Any = registry.cpu_target.target_context.codegen()
    generator._library_class = _Unlinked
    generator.set_env = lambda *_: None


def linked(result: Any) -> Any:
    """One module for a compiled function and all that it calls. Only `kernel` is visible from outside."""
    count = len(result.signature.args)
    entry = _ENTRY.format(
        name=result.fndesc.mangled_name,
        types=", ".join(["ptr"] * count),
        parameters=", ".join(f"ptr %p{i}" for i in range(count)),
    )
    module, libraries = result.library._final_module.clone(), [result.library]
    for library in libraries:
        for callee in library._linking_libraries:
            if callee not in libraries:
                libraries.append(callee)
                module.link_in(callee._final_module, preserve=True)
    module.link_in(llvm.parse_assembly(entry))
    for item in (*module.functions, *module.global_variables):
        if not item.is_declaration and item.name != "kernel":
            item.linkage = "internal"
    return module
