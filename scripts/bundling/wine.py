"""A Wine of our own, in which to check the Windows application. Nothing here is shipped."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import lief

from .binaries import binaries
from .fetch import conda_packages
from .launchers import compile_c
from .systems import CACHE, Layout

# Windows has these, and Wine 8 lacks them or some of their functions. Each stand-in only returns this.
_STAND_INS = {"icuuc": 0, "mscms": 0, "bcryptprimitives": 1}
_PREFIX = CACHE / "wine"
_SETTINGS = {
    "WINEPREFIX": str(_PREFIX),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": f"mscoree=;mshtml=;winemenubuilder.exe=;ucrtbase,{','.join(_STAND_INS)}=n,b",
}


@contextmanager
def running(layout: Layout) -> Iterator[dict[str, str]]:
    """Gives the environment that `wine` needs."""
    environment = os.environ | _SETTINGS
    if not (_PREFIX / "ready").exists():
        for command in (("wine", "wineboot", "--init"), ("wine", "winecfg", "-v", "win10"), ("wineserver", "--wait")):
            subprocess.run(command, env=environment, check=True)
        _equip(layout, _PREFIX / "drive_c" / "windows" / "system32")
        (_PREFIX / "ready").touch()
    # Started by a program that is being checked, Wine's own services would hold that one's pipes open.
    subprocess.run(["wineserver", "--persistent"], env=environment, check=False)
    subprocess.run(
        ["wine", "wineboot"], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
    )
    try:
        yield _SETTINGS
    finally:
        subprocess.run(["wineserver", "--kill"], env=environment, check=False)


def _equip(layout: Layout, system32: Path) -> None:
    shutil.copy(conda_packages(layout.system)["ucrt"].folder / "ucrtbase.dll", system32)
    imports = [
        (library.name.lower(), entry.name)
        for binary in map(lief.parse, binaries(layout.prefix))
        for library in binary.imports
        for entry in library.entries
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for library, result in _STAND_INS.items():
            functions = {function for dll, function in imports if dll == f"{library}.dll"}
            lines = (
                f"__declspec(dllexport) long long {function}(void) {{ return {result}; }}\n" for function in functions
            )
            (folder / f"{library}.c").write_text("".join(lines))
            compile_c("x86_64-windows-gnu", "-shared", f"{library}.c", "-o", f"{library}.dll", cwd=folder)
            shutil.copy(folder / f"{library}.dll", system32)
