"""The model that a command's options name."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from core.errors import InputError
from core.graph.model import GraphModel
from core.model.model import parse_number
from core.read.attachments import data_from, inits_from
from core.read.models import Source, open_source
from core.target.opening import open_target
from core.target.target import Target


def source_of(options: Namespace) -> Source:
    """Data named here takes the place of a gallery model's own."""
    source = open_source(options.model)
    if (options.data or options.inits) and source.kind != "bugs":
        raise InputError(
            f"--data and --inits are for BUGS models, and {source.name} is a {source.kind}. Use --set or --init."
        )
    data = tuple(file for path in options.data for file in data_from(Path(path)))
    return replace(
        source, data=data or source.data, inits=tuple(file for path in options.inits for file in inits_from(Path(path)))
    )


def target_of(source: Source, options: Namespace, monitor: Sequence[str] = ()) -> Target:
    target = open_target(source, {name: parse_number(text, name) for name, text in options.set}, monitor)
    for text in target.model.notes if isinstance(target.model, GraphModel) else ():
        note(text)
    return target


def note(text: str) -> None:
    print(f"gibbs-gui: note: {text}", file=sys.stderr)
