# /// script
# requires-python = ">=3.11,<3.15"
# dependencies = [
#     "fonttools==4.69.1", "lief==1.0.0", "openpyxl==3.1.5", "pillow==13.0.0", "platformdirs==4.16.0",
#     "py-rattler==0.30.0", "resvg-py==0.5.0", "scipy>=1.15,<2", "spdx==2.5.1", "ziglang==0.17.1",
# ]
# ///
"""Builds the self-contained application into dist/, and checks it. Any system can build for any other."""

from __future__ import annotations

import argparse
import shutil
import time
from pathlib import Path

from bundling import binaries, check, fetch, launchers, notices, prune
from bundling.systems import HOST, ROOT, SYSTEMS, VERSION, Layout


def build(layout: Layout) -> None:
    shutil.rmtree(layout.folder, ignore_errors=True)
    packages = fetch.conda_packages(layout.system)
    fetch.install_python(layout, packages["python"])
    fetch.install_wheels(layout)
    wheels = notices.of_wheels(layout.site)
    prune.prune(layout)
    used = binaries.link(layout, packages)
    binaries.shrink(layout)
    launchers.add(layout)
    notices.write(layout, wheels, [packages["python"], *used])
    shutil.copyfile(ROOT / "docs" / "install.md", layout.folder / "Read me.txt")
    fetch.compile_bytecode(layout)


def pack(layout: Layout) -> Path:
    folder = layout.folder
    kind = "zip" if layout.system.name == "windows" else "xztar"
    return Path(shutil.make_archive(str(folder), kind, folder.parent, folder.name))


def main() -> int:
    parser = argparse.ArgumentParser("scripts/bundle", description=__doc__)
    parser.add_argument("systems", nargs="*", metavar="SYSTEM", help=f"{', '.join(SYSTEMS)} (default: this one)")
    parser.add_argument("--into", type=Path, default=ROOT / "dist", metavar="FOLDER", help="in place of dist/")
    parser.add_argument("--no-archive", action="store_true", help="leave it unpacked, which saves minutes")
    parser.add_argument("--no-check", action="store_true", help="do not run it")
    options = parser.parse_args()
    if HOST is None:
        parser.error("it builds on Linux or Windows for x86-64, or on a Mac with Apple silicon")
    if unknown := set(options.systems) - set(SYSTEMS):
        parser.error(f"there is no system '{min(unknown)}': choose from {', '.join(SYSTEMS)}")
    failed = False
    for system in [SYSTEMS[name] for name in options.systems] or [HOST]:
        layout = Layout(system, options.into.resolve() / f"gibbs-gui-{VERSION}-{system.name}")
        print(f"Building {layout.folder}", flush=True)
        began = time.monotonic()
        build(layout)
        sizes = [file.stat().st_size for file in layout.folder.rglob("*") if file.is_file()]
        print(f"Built {len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB, in {time.monotonic() - began:.0f} s", flush=True)
        archive = None if options.no_archive else pack(layout)
        if archive:
            print(f"Packed {archive}, {archive.stat().st_size / 1e6:.0f} MB", flush=True)
        if not options.no_check:
            failed |= not check.passes(layout, archive)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
