"""CmdStan, on the programs in benchmarks/stan/. They have the BUGS names, with `_` for `.`, and -1 for missing data."""

from __future__ import annotations

import fcntl
import json
import resource
import signal
import subprocess
import tempfile
import time
from hashlib import sha256
from pathlib import Path

import numpy as np

from benchmarks.cases import Case
from benchmarks.common import ROOT
from benchmarks.measure import Chain, Chains, next_length
from benchmarks.sides.conda import PREFIX, activated

PROGRAMS, BUILT = ROOT / "benchmarks" / "stan", PREFIX / "stan-programs"
_FLAGS = ("PRECOMPILED_HEADERS=true", "STAN_NO_RANGE_CHECKS=true", "STANCFLAGS=--O1")


def chains(case: Case) -> Chains:
    program = PROGRAMS / f"{case.name}.stan"
    if not program.exists():
        return
    binary, compiling = compiled(program.read_text(encoding="utf-8"))
    command = [str(binary), "sample", f"num_warmup={case.burn_in}", f"num_samples={10**9}", "algorithm=hmc"]
    command += [f"metric={case.stan_metric}", "data", "file=data.json", "init=inits.json", "random", "seed=1"]
    command += ["output", "file=draws.csv", "refresh=0", "sig_figs=6"]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for kind in ("data", "inits"):
            values = {name.replace(".", "_"): value for name, value in case.read(kind).items()}
            (folder / f"{kind}.json").write_text(json.dumps(values).replace("null", "-1"), encoding="utf-8")
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            table = _Table(process, folder)
            launched, warmed = table.grow_to(1), table.grow_to(2)
            names = [_element(title) for title in table.lines[0].split(",")]
            columns = [k for k, name in enumerate(names) if name.partition("[")[0] in case.top_level]
            now = warmed
            while True:
                drawn = len(table.lines) - 1
                now = table.grow_to(1 + next_length(drawn, case.burn_in + drawn, now - launched))
                draws = np.loadtxt(table.lines[1:], delimiter=",", usecols=columns, ndmin=2).T
                yield Chain([names[k] for k in columns], draws, compiling + launched, warmed - launched, now - warmed)
        finally:
            process.kill()
            process.wait()


class _Table:
    """The CSV file of a Stan that never ends, and is paused whenever the file is long enough."""

    def __init__(self, process: subprocess.Popen[bytes], folder: Path) -> None:
        self.process, self.folder = process, folder
        self.lines: list[str] = []
        self._read = 0

    def grow_to(self, lines: int) -> float:
        """Returns Stan's processor time so far."""
        self.process.send_signal(signal.SIGCONT)
        while len(self.lines) < lines:
            if self.process.poll() is not None:
                raise RuntimeError(f"Stan stopped: {(self.folder / 'log').read_text()[-2000:]}")
            time.sleep(0.005)
            self._take()
        self.process.send_signal(signal.SIGSTOP)
        self._take()
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9

    def _take(self) -> None:
        with (self.folder / "draws.csv").open("a+") as file:
            file.seek(self._read)
            whole = "".join(file.read().rpartition("\n")[:2])
        self._read += len(whole)
        self.lines += [line for line in whole.splitlines() if line and not line.startswith("#")]


def _element(title: str) -> str:
    """`mu_b.1.2` is `mu.b[1,2]`."""
    name, *index = title.split(".")
    return name.replace("_", ".") + (f"[{','.join(index)}]" if index else "")


def compiled(program: str) -> tuple[Path, float]:
    """The executable and the seconds that compiling it took, which are both kept."""
    _built_once("parameters { real x; }")  # this pays for what all programs share, as installing CmdStan does
    return _built_once(program)


def _built_once(program: str) -> tuple[Path, float]:
    binary = BUILT / f"model_{sha256(f'{_FLAGS}{program}'.encode()).hexdigest()[:16]}"
    record = binary.with_suffix(".seconds")
    BUILT.mkdir(exist_ok=True)
    with binary.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not record.exists():
            binary.with_suffix(".stan").write_text(program, encoding="utf-8")
            before = _children_seconds()
            make = activated("make", "-C", PREFIX / "bin" / "cmdstan", *_FLAGS, binary)
            made = subprocess.run(make, capture_output=True, text=True, check=False)
            if made.returncode:
                raise RuntimeError(f"Stan did not compile: {made.stderr[-2000:]}")
            record.write_text(str(_children_seconds() - before))
    return binary, float(record.read_text())


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
