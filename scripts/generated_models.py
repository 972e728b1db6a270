"""Check the sampler on generated models: `python scripts/generated_models.py FIRST [LAST] [--log FILE]`.

Each failing model is printed with its data. With a log, a run that was stopped carries on where it was. A model that
is named alone is always printed.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

# The repository is not on the path when this file is run as a script.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.oracle.generate import generate
from tests.oracle.trial import FAILURES, judge, written_out

DIED = {"both": ["crash", "The process ended while it ran this model."]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int, nargs="?")
    parser.add_argument("--log", type=Path, help="a line of JSON for each model")
    parser.add_argument("--seed", type=int, default=1, help="of the chains")
    parser.add_argument("--flagged", action="store_true", help="also print the models that did not converge")
    options = parser.parse_args()
    alone = options.last is None
    lines = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    done = dict(map(json.loads, lines))

    def record(number: int, outcomes: dict[str, list[str]]) -> None:
        done[number] = outcomes
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps([number, outcomes]), file=log)

    tally: Counter[str] = Counter()
    for number in range(options.first, (options.first if alone else options.last) + 1):
        model = generate(number)
        if not done.get(number):
            record(number, DIED)  # which stands if a kernel takes the process down
            try:
                record(number, {name: [o.kind, o.detail] for name, o in judge(model, options.seed).items()})
            except KeyboardInterrupt:
                record(number, {})
                break
        kinds = [kind for kind, _ in done[number].values()]
        tally.update(kinds)
        if alone or any(kind in FAILURES or (options.flagged and "flagged" in kind) for kind in kinds):
            print(f"## Model {number}\n{written_out(model)}")
            for scheme, (kind, detail) in done[number].items():
                print(f"{scheme}: {kind}\n{detail}".strip(), flush=True)
            print()
    print(", ".join(f"{kind}: {count}" for kind, count in tally.most_common()))
    return int(any(tally[kind] for kind in FAILURES))


if __name__ == "__main__":
    sys.exit(main())
