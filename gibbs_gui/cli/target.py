"""The model that a command's options name."""

from __future__ import annotations

from argparse import Namespace

from core.model.model import parse_number
from core.read.models import open_source
from core.target.target import Target


def open_target(options: Namespace) -> Target:
    model = open_source(options.model).read()
    return Target(model, {name: parse_number(text, name) for name, text in options.set})
