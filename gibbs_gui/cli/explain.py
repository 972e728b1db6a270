"""`gibbs-gui explain`."""

from __future__ import annotations

from argparse import Namespace

from core.derive.formulas import as_text
from core.errors import listing
from core.target.guesses import check_guesses
from gibbs_gui.cli.output import say, say_json
from gibbs_gui.cli.target import open_target


def main(options: Namespace) -> int:
    target = open_target(options)
    checks = check_guesses(target)
    described = {
        c.name: {
            "family": c.family(target.values),
            "formula": as_text(target.model, c, target.values),
            "depends_on": list(c.blanket),
        }
        for c in target.conditionals
    }
    if options.json:
        say_json(
            {
                "conditionals": described,
                "guesses": {c.variable: {"right": c.right, "why": c.why} for c in checks},
            }
        )
    else:
        for c in target.conditionals:
            entry = described[c.name]
            say(f"{c.name}{' | ' * bool(c.blanket)}{', '.join(c.blanket)} ~ {entry['formula']}")
            family = entry["family"] or "no named family, so it is slice-sampled"
            say(f"    {family}; depends on {listing(c.blanket) or 'no other variable'}")
        for check in checks:
            say(f"\nYour guess for {check.variable} is {'right' if check.right else 'wrong'}. {check.why}")
    return int(not all(check.right for check in checks))
