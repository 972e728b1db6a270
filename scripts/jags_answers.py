"""Regenerate tests/bugs_models/answers.json with JAGS: `python scripts/jags_answers.py [NAME...]`.

The elements to monitor are the keys already in the file. To add a model or an element, add its key with
`{}` for a value, and run this.
"""

import argparse
import json
import math
import sys
from pathlib import Path

from arviz_stats.base import array_stats

# The repository is not on the path when this file is run as a script.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.jags import JagsError, run_jags

MODELS = Path(__file__).resolve().parents[1] / "tests" / "bugs_models"
ANSWERS = MODELS / "answers.json"
LEAST_ESS = 4000
GREATEST_RHAT = 1.01
GREATEST_THIN = 40

Answer = dict[str, dict[str, float]]


class NotConvergedError(RuntimeError):
    """The longest run allowed is not good enough to be an answer."""


def answer(name: str, elements: list[str]) -> Answer:
    """Summarise the elements, from longer and longer runs until one is good enough."""
    model = MODELS / f"{name}.bug"
    # JAGS keeps this distribution in its glm module. Other models get its plainest samplers.
    glm = "dscaled.gamma" in model.read_text(encoding="utf-8")
    thin = 1
    while True:
        draws = run_jags(model, elements, burn_in=2000, draws=10_000, thin=thin, glm=glm)
        ess = min(float(array_stats.ess(x, method="mean")) for x in draws.values())
        rhat = max(float(array_stats.rhat(x, method="split")) for x in draws.values())
        report = f"{name}: thinned by {thin}, least ESS {ess:.0f}, greatest R-hat {rhat:.4f}"
        if ess >= LEAST_ESS and rhat < GREATEST_RHAT:
            break
        if thin == GREATEST_THIN:
            raise NotConvergedError(report)
        thin = min(GREATEST_THIN, max(2 * thin, math.ceil(1.3 * thin * LEAST_ESS / ess)))
    print(report, flush=True)
    return {
        element: {
            "mean": float(f"{draws[element].mean():.7g}"),
            "sd": float(f"{draws[element].std(ddof=1):.7g}"),
            "mcse_mean": float(f"{array_stats.mcse(draws[element], method='mean'):.3g}"),
            "mcse_sd": float(f"{array_stats.mcse(draws[element], method='sd'):.3g}"),
        }
        for element in elements
    }


def write(answers: dict[str, Answer]) -> None:
    """Write one element to a line."""
    blocks = []
    for name, elements in sorted(answers.items()):
        rows = ",\n".join(f'    "{element}": {json.dumps(row)}' for element, row in elements.items())
        blocks.append(f'  "{name}": {{\n{rows}\n  }}')
    ANSWERS.write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the models to run (default: all)")
    answers: dict[str, Answer] = json.loads(ANSWERS.read_text(encoding="utf-8"))
    names = parser.parse_args().names or list(answers)
    if unknown := [name for name in names if not answers.get(name)]:
        parser.error(f"{ANSWERS.name} lists no elements for {', '.join(unknown)}")

    status = 0
    for name in names:
        try:
            answers[name] = answer(name, list(answers[name]))
        except (JagsError, NotConvergedError) as error:
            print(f"FAILED {error}", file=sys.stderr)
            status = 1
        else:
            write(answers)
    return status


if __name__ == "__main__":
    sys.exit(main())
