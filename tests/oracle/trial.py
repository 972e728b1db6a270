"""Sampling a generated model, and sorting the outcome."""

import contextlib
import io
import json
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gibbs_gui.cli import main
from tests.oracle.quadrature import Unsure, truth

SCHEMES = ("systematic", "blocked")
FAILURES = ("WRONG under Converged", "needless refusal", "crash")
_ERRORS = 6  # standard errors, which are themselves estimates
_BATCHES = 10  # in each chain


class Refused(Exception):
    """The product gave a message in place of draws."""


@dataclass(frozen=True)
class Outcome:
    kind: str
    detail: str = ""


def data_of(model):
    return {name: np.where(np.isnan(values), None, values).tolist() for name, values in model.data.items()}


def written_out(model):
    return f"{model.text}{json.dumps(data_of(model))}"


def sample(model, scheme, seed):
    """The only way in to the engine. Returns each watched node's draws, and the verdict as in --json."""
    with tempfile.TemporaryDirectory() as folder:
        text, data, out = (Path(folder, name) for name in ("model.bug", "data.json", "draws.npz"))
        text.write_text(model.text)
        data.write_text(json.dumps(data_of(model)))
        options = {"data": data, "out": out, "scheme": scheme, "seed": seed, "draws": 2500}
        words = [f"--{name}={value}" for name, value in options.items()] + [f"--monitor={n}" for n in model.watched]
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(io.StringIO()) as said:
            status = main(["sample", str(text), "--json", *words])
        if status:
            raise Refused(said.getvalue().strip().rpartition("gibbs-gui: ")[2])
        with np.load(out) as arrays:
            draws = {node: _element(arrays, node) for node in model.watched}
    return draws, json.loads(printed.getvalue())["verdict"]


def _element(arrays, node):
    name, _, index = node.rstrip("]").partition("[")
    values = arrays[name].astype(float)
    return values[(..., *(int(k) - 1 for k in index.split(",")))] if values.ndim > 2 else values


def misses(draws, shares):
    """A line for each share that the draws get wrong, by more than both errors allow."""
    lines = []
    for share in shares:
        holds = share.holds(draws[share.node])
        found, batches = holds.mean(), holds.reshape(len(holds) * _BATCHES, -1).mean(axis=1)
        # A rare event comes in runs that the batches may miss, so a few draws' worth is always allowed.
        least = (share.p * (1 - share.p) / holds.size) ** 0.5 + 10 / holds.size
        error = np.hypot(max(batches.std(ddof=1) / len(batches) ** 0.5, least), share.error)
        if abs(found - share.p) > _ERRORS * error:
            lines.append(f"{share} is {share.p:.4f}, not {found:.4f} (error {error:.4f})")
    return lines


def judge(model, seed, schemes=SCHEMES, sampler=sample):
    """An outcome for each scheme. Before any is called a failure, the truth is worked out again with more care."""
    try:
        shares = truth(model)
        runs = {scheme: _attempt(sampler, model, scheme, seed) for scheme in schemes}
        if any(_sorted(run, shares).kind in FAILURES for run in runs.values()):
            rough, shares = shares, truth(model, 2**17, seed=1, like=shares)
            if any(abs(a.p - b.p) > _ERRORS * np.hypot(a.error, b.error) for a, b in zip(rough, shares, strict=True)):
                raise Unsure("two quadratures disagree")
    except (Unsure, OverflowError) as reason:  # SciPy raises the second at extreme arguments
        return dict.fromkeys(schemes, Outcome("oracle unsure", str(reason)))
    return {scheme: _sorted(run, shares) for scheme, run in runs.items()}


def _attempt(sampler, *arguments):
    try:
        return sampler(*arguments)
    except Refused as message:
        return Outcome("needless refusal", str(message))
    except Exception:
        return Outcome("crash", traceback.format_exc(-4))


def _sorted(run, shares):
    if isinstance(run, Outcome):
        return run
    draws, verdict = run
    wrong = "\n".join(misses(draws, shares))
    if verdict["ok"]:
        return Outcome("WRONG under Converged", wrong) if wrong else Outcome("right")
    return Outcome("wrong but flagged" if wrong else "right but flagged", f"{verdict['text']}\n{wrong}".strip())
