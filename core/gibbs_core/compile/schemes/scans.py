"""Schemes that update one scalar at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from gibbs_core.compile import rules
from gibbs_core.compile.plated.plans import plated_scan
from gibbs_core.compile.program import Plan
from gibbs_core.compile.single import Rule, Single
from gibbs_core.derive.conditional import Conditional
from gibbs_core.errors import InputError
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.target import Target


def scan(target: Target, rule_for: Callable[[Conditional], Rule], textbook: bool = False) -> Plan:
    if isinstance(target, GraphTarget):
        return plated_scan(target, rule_for, textbook)
    return Plan(tuple(Single(c, target.model, rule_for(c)) for c in target.conditionals))


def systematic(target: Target) -> Plan:
    return scan(target, lambda _: rules.draw, textbook=True)


def random(target: Target) -> Plan:
    return replace(systematic(target), shuffled=True)


def overrelaxed(target: Target) -> Plan:
    if not any(c.is_plain_normal for c in target.conditionals):
        raise InputError("it needs a variable whose conditional is an untruncated normal.")
    return scan(target, lambda c: rules.overrelax if c.is_plain_normal else rules.draw)


def metropolis(target: Target) -> Plan:
    return scan(target, lambda _: rules.walk)
