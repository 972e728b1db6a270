"""The model that a command's options name."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gibbs_core.errors import InputError
from gibbs_core.model.model import parse_number
from gibbs_core.read.attachments import data_from, inits_from
from gibbs_core.read.models import open_source
from gibbs_core.run.settings import Settings
from gibbs_core.target.opening import open_target
from gibbs_core.target.target import Target
from gibbs_core.work import SUFFIX, Work, open_work


def work_of(options: Namespace) -> tuple[Work | None, Work]:
    """The saved work that is named, if it is, and the work once the options have changed its model."""
    path = Path(options.model).expanduser()
    saved = open_work(path) if path.suffix.lower() == SUFFIX else None
    work = saved or Work(open_source(options.model), {}, Settings(scheme=""))
    source = work.source
    if (options.data or options.inits) and source.kind != "bugs":
        raise InputError(
            f"--data and --inits are for BUGS models, and {source.name} is a {source.kind}. Use --set or --init."
        )
    data = tuple(file for name in options.data for file in data_from(Path(name)))
    inits = tuple(file for name in options.inits for file in inits_from(Path(name)))
    parameters = {**work.parameters, **{name: parse_number(text, name) for name, text in options.set}}
    return saved, replace(
        work, source=replace(source, data=data or source.data, inits=inits or source.inits), parameters=parameters
    )


def target_of(work: Work, monitor: Sequence[str] = ()) -> Target:
    target = open_target(work.source, work.parameters, monitor)
    for text in target.model.notes:
        note(text)
    return target


def note(text: str) -> None:
    print(f"gibbs-gui: note: {text}", file=sys.stderr)
