"""`gibbs-gui r`, which prints the R function."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from gibbs_gui.cli.output import say

_CALL = 'c("gibbs-gui")'
_LAUNCH = "import sys; from gibbs_gui.cli import main; sys.exit(main())"


def main(options: Namespace) -> int:
    if options.serve:
        from gibbs_gui.cli.r_exchange import serve

        return serve(Path(options.serve))
    # It calls back this very installation, which need not be on R's PATH. A JSON string reads the same in R.
    isolation = "-I" if sys.flags.isolated else "-P"
    command = ", ".join(json.dumps(word) for word in (sys.executable, isolation, "-c", _LAUNCH))
    say((files("gibbs_resources") / "gibbs.R").read_text("utf-8").rstrip().replace(_CALL, f"c({command})"))
    return 0
