"""Having numba stop at LLVM's intermediate code, which is then linked and optimised once, as a whole.

Left to itself, numba links, optimises and emits machine code for every function together with all
that it calls, which takes nearly half of the time and is never used. This reaches into numba's
code generator, so pyproject.toml holds numba to the release that it is tested with.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, registry, types

# An entry point, with the C calling convention, around numba's own: a status, then the result and
# the exception through pointers.
_ENTRY = """
declare i32 @"{name}"(ptr, ptr, {types})
define i64 @{export}({parameters}) {{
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


def linked(exports: dict[str, Any]) -> Any:
    """One module for some compiled functions and all that they call. Only their names are visible from outside."""
    module, libraries = llvm.parse_assembly(""), [result.library for result in exports.values()]
    module.triple, module.data_layout = libraries[0]._final_module.triple, libraries[0]._final_module.data_layout
    for library in libraries:
        module.link_in(library._final_module, preserve=True)
        libraries += [callee for callee in dict.fromkeys(library._linking_libraries) if callee not in libraries]
    for export, result in exports.items():
        kinds = ["ptr" if isinstance(arg, types.CPointer) else "i64" for arg in result.signature.args]
        entry = _ENTRY.format(
            export=export,
            name=result.fndesc.mangled_name,
            types=", ".join(kinds),
            parameters=", ".join(f"{kind} %p{i}" for i, kind in enumerate(kinds)),
        )
        module.link_in(llvm.parse_assembly(entry))
    for item in (*module.functions, *module.global_variables):
        if not item.is_declaration and item.name not in exports:
            item.linkage = "internal"
    return module
