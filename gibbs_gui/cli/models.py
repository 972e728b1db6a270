"""`gibbs-gui models`."""

from __future__ import annotations

from argparse import Namespace

from gibbs_core.read.gallery import gallery
from gibbs_gui.cli.output import say, say_json, table


def main(options: Namespace) -> int:
    exhibits = gallery().values()
    if options.json:
        say_json({e.name: {"title": e.title, "group": e.group, "lesson": e.caption} for e in exhibits})
    else:
        say(table([(e.name, e.group, e.title) for e in exhibits], left=3))
    return 0
