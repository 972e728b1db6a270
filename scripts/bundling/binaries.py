"""Native libraries: those that something needs are kept or added, and the rest go."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import lief

from .fetch import Package
from .prune import QT_MODULES, remove
from .systems import HOST, MACOS, Layout

_MAGIC = b"\x7fELF", b"MZ\x90\0", b"MZx\0", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
# Some of Qt's other libraries are under the GPL alone.
_LGPL_QT = (*QT_MODULES, "QtDBus", "QtXcbQpa", "QtWaylandClient")
lief.logging.disable()


def binaries(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix not in (".py", ".pyc"):
            with path.open("rb") as file:
                magic = file.read(4)
            if magic in _MAGIC:
                yield path


def link(layout: Layout, packages: dict[str, Package]) -> list[Package]:
    """Returns the packages that libraries were taken from."""
    present = list(binaries(layout.prefix))
    spare = [path for path in present if _is_library(layout, path)]
    offered = {
        path.name.lower(): (path, package)
        for package in packages.values()
        for pattern in ("lib/*.so.*", "lib/*.dylib", "*.dll", "Library/bin/*.dll")
        for path in package.folder.glob(pattern)
    }
    wanted, used, lacking = [path for path in present if path not in spare], {}, set()
    for binary in wanted:  # which grows
        for needed in _needs(binary):
            name = PurePosixPath(needed).name.lower()
            found = [path for path in spare if path.name.lower() == name]
            # Each looks beside itself, and Python's modules have their own copies of some of the system's.
            is_qts, is_pythons = binary.is_relative_to(layout.qt), not binary.is_relative_to(layout.site)
            provided = re.fullmatch(layout.system.provides, needed.lower())
            if provided and not (is_pythons and name.startswith("libz.so")):
                continue
            if name in offered and (is_pythons or not found or name.startswith("vcruntime")):
                source, package = offered[name]
                folder = layout.qt / "lib" if is_qts and layout.system.name == "linux" else layout.libraries
                found = [folder / source.name]
                if not found[0].exists():
                    shutil.copy(source, found[0])
                used[package.name] = package
            if not found:
                lacking.add(f"{needed} (for {binary.name})")
            wanted += [path for path in found if path not in wanted]
    if lacking:
        raise SystemExit(f"FAIL: neither the application nor the system has {', '.join(sorted(lacking))}")
    for path in wanted:
        module = re.match(r"(?:lib)?Qt6?([A-Z]\w+)", path.name)
        if module and f"Qt{module[1]}" not in _LGPL_QT:
            raise SystemExit(f"FAIL: {path.name} is needed. If it is under the LGPL, list it in {Path(__file__).name}")
    unused = [path for path in spare if path not in wanted]
    remove(next((folder for folder in path.parents if folder.suffix == ".framework"), path) for path in unused)
    return [package for package in used.values() if package.name != "python"]


def shrink(layout: Layout) -> None:
    if layout.system.name == "macos":
        for path in binaries(layout.prefix):
            _keep_arm64(path)
    elif layout.system.name == "linux" and layout.system is HOST and shutil.which("strip"):
        # Only these: strip can break a library that patchelf has rewritten, as most in wheels have been.
        modules = *layout.stdlib.glob("lib-dynload/*.so"), *layout.site.glob("fastnumbers/*.so")
        large = layout.python, *layout.site.glob("llvmlite/binding/*.so")
        subprocess.run(["strip", "--strip-unneeded", *modules, *large, *layout.libraries.glob("*.so.*")], check=True)


def _is_library(layout: Layout, path: Path) -> bool:
    """As against what Python, ctypes or Qt loads by name."""
    if path.is_relative_to(layout.qt / "plugins") or path.is_relative_to(layout.site / "llvmlite"):
        return False
    return not (path == layout.python or path.suffix == ".pyd" or re.search(r"\.(abi3|cpython-.*)\.so$", path.name))


def _needs(path: Path) -> list[str]:
    binary = lief.parse(path)
    if isinstance(binary, lief.MachO.Binary):
        return [library.name for library in binary.libraries if library.command != library.TYPE.ID_DYLIB]
    return list(binary.libraries)


def _keep_arm64(path: Path) -> None:
    """Each processor's part of a universal binary has its own signature, so it is cut out byte for byte."""
    parts = lief.MachO.parse(path, config=lief.MachO.ParserConfig.quick)
    arm = next((part for part in parts if part.header.cpu_type == lief.MachO.Header.CPU_TYPE.ARM64), None)
    if arm is None or not arm.has_code_signature:
        raise SystemExit(f"FAIL: {path.name} has no signed code for Apple silicon")
    # Qt's bindings are marked with the macOS that built them, whatever their wheel's tag promises.
    is_binding = ".abi3." in path.name and {"PySide6", "shiboken6"} & set(path.parts)
    if not is_binding and tuple(arm.build_version.minos[:2]) > tuple(map(int, MACOS.split("."))):
        raise SystemExit(f"FAIL: {path.name} needs a later macOS than {MACOS}")
    if len(parts) > 1:
        end = arm.code_signature.data_offset + arm.code_signature.data_size
        path.write_bytes(path.read_bytes()[arm.fat_offset :][:end])
