"""From a plan to the program for it."""

from __future__ import annotations

import numpy as np

from gibbs_core.compile.plated.stored import GraphKernel
from gibbs_core.compile.program import KernelWriter, Plan, Program
from gibbs_core.compile.protocol import FLAWED
from gibbs_core.compile.writer import Writer
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import GraphModel


def write_program(model: Model, plan: Plan) -> Program:
    if isinstance(model, GraphModel):
        kernel = GraphKernel(model.graph, model.recorded)
        return kernel.program(plan, model.recorded, kernel.write_check)

    def write_check(w: Writer) -> None:
        for flaw in model.flaws:
            if not flaw.condition.names.isdisjoint(model.names):
                with w.block(f"if {w.value(flaw.condition)} > 0.0"):
                    w.line(f"return {FLAWED}")

    places = {name: f"s[{i}]" for i, name in enumerate(model.names)}
    return KernelWriter(len(places), places).program(plan, np.arange(len(places)), write_check)
