"""Uses the application as it was packed, from an awkward path, among settings that are meant for other programs."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import check_sampling
import numpy as np
import openpyxl
from PIL import ImageGrab

from . import prune, wine
from .systems import HOST, Layout

_KEPT = ("DISPLAY", "XAUTHORITY", "SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA", "TEMP")
_FOREIGN = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH")
_EXPORTS = ("csv", "npz", "nc", "coda", "html", "gibbs")
_BLUES, _LEAST_BLUE = ((0x00, 0x72, 0xB2), (0x56, 0xB4, 0xE9)), 8000  # of the draws; more pixels than the buttons have


class Trial:
    """Each check returns its fault, or raises it."""

    def __init__(self, layout: Layout, folder: Path, runner: list[str], settings: dict[str, str]) -> None:
        self.layout, self.folder, self.runner = layout, folder, runner
        self.program = [*runner, str(layout.console)]
        foreign = folder / "foreign"
        foreign.mkdir()
        (foreign / "numpy.py").write_text("raise SystemExit('It has imported from PYTHONPATH')")
        self.environment = {name: os.environ[name] for name in _KEPT if name in os.environ} | settings
        self.environment |= dict.fromkeys(_FOREIGN, str(foreign)) | {"PYQTGRAPH_QT_LIB": "PyQt5", "LANG": "C.UTF-8"}
        self.environment |= {"PATH": os.defpath, "HOME": str(folder)}
        self.environment |= {"GIBBS_GUI_CACHE": str(folder / "cache"), "GIBBS_GUI_STATE": str(folder / "state")}
        self.files = self._files()

    def checks(self) -> Iterator[tuple[str, Callable[[], str | None]]]:
        for case in check_sampling.CASES:
            yield (
                f"samples {case[0]}",
                partial(check_sampling.fault, self.program, self.environment, self.folder, *case),
            )
        yield "reads a workbook, and writes every format", self.exports
        yield "prints a function for R that can call back", self.calls_back
        yield "has every import, view and picture format", self.probe
        yield "opens a .gibbs file in its window", self.opens
        yield "writes nothing in its own folder", lambda: ", ".join(str(file) for file, _ in self._files() ^ self.files)

    def exports(self) -> str | None:
        book = openpyxl.Workbook()
        for cell in ("y", 1, 2, 5):
            book.active.append([cell])
        book.save(self.folder / "données.xlsx")
        (self.folder / "mean.bug").write_text("model { m ~ dnorm(0, 1); for (i in 1:3) { y[i] ~ dnorm(m, 1) } }")
        outs = [self.folder / f"é {kind}.{kind}" for kind in _EXPORTS]
        options = (word for out in outs for word in ("--out", self._named(out)))
        printed = self._run(*self.program, "sample", "mean.bug", "--data", "données.xlsx", "--json", *options)
        mean = json.loads(printed)["summary"]["m"]["mean"]
        if abs(mean - 2) > 0.05:
            return f"the mean is 2, but it found {mean}"
        return ", ".join(f"no {out.name}" for out in outs if not out.exists())

    def calls_back(self) -> str | None:
        line = next(line for line in self._run(*self.program, "r").splitlines() if "command <- c(" in line)
        command = json.loads(f"[{line.partition('c(')[2].rpartition(')')[0]}]")
        return None if "pumps" in self._run(*self.runner, *command, "models") else f"{command} lists no models"

    def probe(self) -> None:
        script = self._named(Path(__file__).with_name("probe.py"))
        plain = {name: value for name, value in self.environment.items() if "QT_" not in name}  # as the launcher has it
        self._run(*self.runner, str(self.layout.python), "-I", "-B", script, *prune.STANDARD, environment=plain)

    def opens(self) -> str | None:
        work, remembered = self.folder / "é work.gibbs", self.folder / "state" / "window.json"
        self._run(*self.program, "sample", "bivariate-normal", "--out", work.name)
        before, deadline = _blue_pixels(), time.monotonic() + 120
        command = [*self.runner, str(self.layout.window), self._named(work)]
        pipe = subprocess.PIPE  # Python under Wine fails on any other kind of stream
        window = subprocess.Popen(command, env=self.environment, stdin=pipe, stdout=pipe, stderr=pipe)
        try:
            while window.poll() is None and time.monotonic() < deadline:
                time.sleep(1)
                opened = remembered.exists() and "work.gibbs" in remembered.read_text()
                if opened and _blue_pixels() > before + _LEAST_BLUE:
                    return None
            return f"no draws came on the screen (exit status {window.poll()})"
        finally:
            window.kill()
            window.wait()

    def _run(self, *command: str, environment: dict[str, str] | None = None) -> str:
        environment = environment or self.environment
        done = subprocess.run(command, cwd=self.folder, env=environment, input=b"", capture_output=True, timeout=1200)
        if done.returncode:
            raise RuntimeError(f"exit status {done.returncode}\n{done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace")

    def _named(self, path: Path) -> str:
        return f"Z:{path}".replace("/", "\\") if self.runner else str(path)

    def _files(self) -> set[tuple[Path, float]]:
        return {(path, path.stat().st_mtime) for path in self.layout.folder.rglob("*")}


def passes(built: Layout, archive: Path | None) -> bool:
    system = built.system
    runner = [found] if system is not HOST and system.name == "windows" and (found := shutil.which("wine")) else []
    if system is not HOST and not runner:
        print(f"NOT RUN: the application for {system.name} cannot be run on this computer.")
        return True
    failed = False
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        layout = Layout(system, folder / "Mes téléchargements" / built.folder.name)
        if archive:
            shutil.unpack_archive(archive, layout.folder.parent)
        else:
            shutil.copytree(built.folder, layout.folder)
        settings = stack.enter_context(wine.running(layout)) if runner else {}
        for name, check in Trial(layout, folder, runner, settings).checks():
            try:
                fault = check()
            except (RuntimeError, subprocess.TimeoutExpired) as error:
                fault = str(error)
            print(f"FAIL {name}: {fault}" if fault else f"pass {name}", flush=True)
            failed |= bool(fault)
    print(f"{'FAIL' if failed else 'PASS'}: the application for {system.name}{', under Wine' if runner else ''}.")
    return not failed


def _blue_pixels() -> int:
    screen = np.asarray(ImageGrab.grab().convert("RGB"), int)
    return sum(int((abs(screen - blue).max(axis=2) < 40).sum()) for blue in _BLUES)
