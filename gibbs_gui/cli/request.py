"""What a command's options ask for."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from gibbs_core.read.attachments import data_from, inits_from
from gibbs_core.run.settings import parse_step_size
from gibbs_core.setup import Request, open_model
from gibbs_core.work import Work

_SETTINGS = ("draws", "burn_in", "thin", "chains", "seed", "scheme")


def read_options(options: Namespace) -> tuple[Work, Request, tuple[Path, ...]]:
    """The work that is named, what is asked of it, and all the files that were read."""
    work, inputs = open_model(options.model)
    data, inits = ([Path(name).expanduser() for name in names] for names in (options.data, options.inits))
    request = Request(
        dict(options.set),
        tuple(file for path in data for file in data_from(path)),
        tuple(file for path in inits for file in inits_from(path)),
        evidence=tuple(options.observe),
    )
    if options.command == "sample":
        settings = {name: value for name in _SETTINGS if (value := getattr(options, name)) is not None}
        if options.step_size is not None:
            settings["step_size"] = parse_step_size(options.step_size)
        request = replace(
            request,
            start=dict(options.init),
            settings=settings,
            monitor=tuple(options.monitor),
            estimates=tuple(options.estimate),
        )
    return work, request, (*inputs, *data, *inits)
