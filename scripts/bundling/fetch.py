"""Python from conda-forge, whose files work from any folder, and the locked wheels."""

from __future__ import annotations

import asyncio
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import rattler
from rattler.package_streaming import download_and_extract

from .systems import CACHE, HOST, MACOS, PYTHON, PYTHON_DLL, ROOT, Layout, System


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    folder: Path


def conda_packages(system: System) -> dict[str, Package]:
    """They are unpacked and not installed, since installing writes the folder's path into them."""

    async def fetch(record: rattler.RepoDataRecord) -> Package:
        folder = CACHE / system.conda / record.file_name
        if not folder.is_dir():
            unfinished = folder.with_suffix(".partial")
            shutil.rmtree(unfinished, ignore_errors=True)
            await download_and_extract(rattler.Client(), record.url, unfinished, record.sha256)
            unfinished.rename(folder)
        return Package(record.name.normalized, str(record.version), record.license or "", folder)

    async def fetch_all() -> list[Package]:
        offers = [
            rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
            for name, version in system.offers.items()
        ]
        wanted = [f"python {PYTHON}.* *_cp{PYTHON.replace('.', '')}", *system.extras]
        found = await rattler.solve(
            ["conda-forge"], wanted, platforms=[system.conda, "noarch"], virtual_packages=offers
        )
        return await asyncio.gather(*map(fetch, found))

    return {package.name: package for package in asyncio.run(fetch_all())}


def install_python(layout: Layout, python: Package) -> None:
    copy = partial(shutil.copytree, ignore=shutil.ignore_patterns("__pycache__", "site-packages"))
    copy(python.folder / layout.stdlib.relative_to(layout.prefix), layout.stdlib)
    layout.python.parent.mkdir(exist_ok=True)
    shutil.copy(_interpreter(layout.system, python), layout.python)
    if layout.system.name == "windows":
        copy(python.folder / "DLLs", layout.prefix / "DLLs")
        # With this file, Python reads neither the registry nor the environment.
        (layout.prefix / f"{PYTHON_DLL}._pth").write_text("Lib\nDLLs\nLib/site-packages\n")


def install_wheels(layout: Layout) -> None:
    with tempfile.TemporaryDirectory() as folder:
        locked = Path(folder) / "locked.txt"
        locked.write_bytes(_uv("export", "--frozen", "--no-dev", "--no-emit-project"))
        _uv("build", "--wheel", "--out-dir", folder)
        _uv(
            *("pip", "install", "--no-deps", "--no-compile", "--only-binary", ":all:", "--link-mode", "copy"),
            *("--python-platform", layout.system.wheels, "--python-version", PYTHON, "--target", str(layout.site)),
            *("--requirements", str(locked), *map(str, Path(folder).glob("*.whl"))),
        )


def compile_bytecode(layout: Layout) -> None:
    """Unchecked, because unpacking changes the files' times, and the folder may be read-only."""
    assert HOST
    packages = conda_packages(HOST)
    path = os.pathsep.join(str(p.folder / part) for p in packages.values() for part in ("", "Library/bin"))
    options = "-q", "-f", "--invalidation-mode", "unchecked-hash", "-s", layout.prefix, layout.stdlib
    command = _interpreter(HOST, packages["python"]), "-I", "-m", "compileall", *options
    subprocess.run(command, env=os.environ | {"PATH": path}, check=True)


def _interpreter(system: System, python: Package) -> Path:
    return python.folder / ("python.exe" if system.name == "windows" else f"bin/python{PYTHON}")


def _uv(*arguments: str) -> bytes:
    command = os.environ.get("UV", "uv"), "--quiet", *arguments
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": MACOS}
    return subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, check=True).stdout
