"""The conda prefix that holds CmdStan and NIMBLE. `scripts/benchmark` makes it."""

from __future__ import annotations

import os
from pathlib import Path

from benchmarks.common import ROOT

PREFIX = Path(os.environ.get("GIBBS_BENCHMARK_PEERS") or ROOT / ".tools" / "peers").absolute()
# Conda's own flags are for old processors, and its -O2 would override Stan's -O3.
_ACTIVATE = """
export CONDA_PREFIX=$0 PATH=$0/bin:$PATH
for script in "$0"/etc/conda/activate.d/*.sh; do source "$script"; done
CXXFLAGS=-march=native CPPFLAGS=-DNDEBUG exec "$@"
"""


def activated(*command: object) -> list[str]:
    return ["bash", "-c", _ACTIVATE, str(PREFIX), *map(str, command)]
