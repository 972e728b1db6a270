"""What the user starts: one program for a double click and one for a terminal, with the icon."""

from __future__ import annotations

import io
import plistlib
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from .systems import GLIBC, MACOS, NAME, PYTHON_DLL, ROOT, VERSION, Layout

_IDENTITY = runpy.run_path(str(ROOT / "gibbs_gui" / "desktop" / "__init__.py"))
_START = "from gibbs_gui.launch import {0}; {0}()"
# With a compiled program here, a Mac would call the unsigned application damaged, and offer no way to open it.
_SCRIPT = """#!/bin/sh
exec "$(dirname "$(readlink -f "$0")")/python" -I -B -c '{start}' "$@"
"""
_RESOURCES = f"""1 ICON "icon.ico"
1 24 "manifest.xml"
1 VERSIONINFO FILEVERSION {VERSION.replace(".", ",")},0 {{
    BLOCK "StringFileInfo" {{ BLOCK "040904b0" {{
        VALUE "FileDescription", "{NAME}"
        VALUE "ProductName", "{NAME}"
        VALUE "ProductVersion", "{VERSION}"
    }} }}
    BLOCK "VarFileInfo" {{ VALUE "Translation", 0x409, 1200 }}
}}
"""
# Without its id, Windows 10 claims to be Windows 8.
_MANIFEST = """<assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0">
  <compatibility xmlns="urn:schemas-microsoft-com:compatibility.v1">
    <application><supportedOS Id="{8e0f7a12-bfb3-4fe8-b9a5-48fd50a15a9a}"/></application>
  </compatibility>
  <application xmlns="urn:schemas-microsoft-com:asm.v3"><windowsSettings>
    <longPathAware xmlns="http://schemas.microsoft.com/SMI/2016/WindowsSettings">true</longPathAware>
  </windowsSettings></application>
</assembly>
"""


def add(layout: Layout) -> None:
    for program, entry in ((layout.window, "windowed"), (layout.console, "console")):
        if layout.system.name == "macos":
            program.write_text(_SCRIPT.format(start=_START.format(entry)), newline="\n")
            program.chmod(0o755)
        else:
            _compile(layout, program, entry)
    if layout.system.name == "macos":
        (layout.prefix / "Info.plist").write_bytes(plistlib.dumps(property_list()))
        (layout.prefix / "Resources").mkdir()
        _icon(1024).save(layout.prefix / "Resources" / "icon.icns")


def property_list() -> dict[str, object]:
    identifier = f"org.{_IDENTITY['APPLICATION_ID']}"
    types = [(identifier + suffix, suffix[1:], title) for suffix, title in _IDENTITY["FILE_TYPES"].items()]
    return {
        "CFBundleName": NAME,
        "CFBundleExecutable": NAME,
        "CFBundleIdentifier": f"{identifier}.application",
        "CFBundlePackageType": "APPL",
        "CFBundleVersion": VERSION,
        "CFBundleShortVersionString": VERSION,
        "CFBundleIconFile": "icon.icns",
        "LSMinimumSystemVersion": MACOS,
        "LSArchitecturePriority": ["arm64"],  # or else a script is taken to need Rosetta
        "NSHighResolutionCapable": True,
        "CFBundleDocumentTypes": [
            {"CFBundleTypeName": title, "CFBundleTypeRole": "Editor", "LSItemContentTypes": [name]}
            for name, _, title in types
        ],
        "UTExportedTypeDeclarations": [
            {
                "UTTypeIdentifier": name,
                "UTTypeDescription": title,
                "UTTypeConformsTo": ["public.data", "public.content"],
                "UTTypeTagSpecification": {"public.filename-extension": [extension]},
            }
            for name, extension, title in types
        ],
    }


def compile_c(target: str, *arguments: str | Path, cwd: Path) -> None:
    subprocess.run(
        [sys.executable, "-m", "ziglang", "cc", "-target", target, "-Os", "-s", *arguments], cwd=cwd, check=True
    )


def _compile(layout: Layout, program: Path, entry: str) -> None:
    windowed = entry == "windowed"
    options = [
        str(Path(__file__).with_name("launcher.c")),
        f'-DSTART="{_START.format(entry)}"',
        f"-DWINDOWED={windowed:d}",
    ]
    with tempfile.TemporaryDirectory() as name:
        folder, target = Path(name), f"x86_64-linux-gnu.{GLIBC}"
        if layout.system.name == "windows":
            _icon(256).save(folder / "icon.ico")
            (folder / "manifest.xml").write_text(_MANIFEST)
            (folder / "resources.rc").write_text(_RESOURCES)
            target, subsystem = "x86_64-windows-gnu", "windows" if windowed else "console"
            options += ["resources.rc", "-municode", f'-DPYTHON_DLL="{PYTHON_DLL}"', f"-Wl,--subsystem,{subsystem}"]
        compile_c(target, *options, "-o", "launcher.exe", cwd=folder)
        program.write_bytes((folder / "launcher.exe").read_bytes())
    program.chmod(0o755)


def _icon(size: int) -> Image.Image:
    from resvg_py import svg_to_bytes

    drawing = (ROOT / "resources" / "gibbs_resources" / "icon.svg").read_text("utf-8")
    return Image.open(io.BytesIO(svg_to_bytes(drawing, width=size, height=size)))
