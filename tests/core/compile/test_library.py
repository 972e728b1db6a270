import re
import threading

import llvmlite.binding as llvm
import numpy as np
import pytest

from gibbs_core.compile import cache, machine
from gibbs_core.compile.build import Compiler
from gibbs_core.compile.lowering import units
from gibbs_core.compile.lowering.units import lower
from gibbs_core.compile.runtime.native import inline, native
from gibbs_core.gradient import formula  # noqa: F401
from gibbs_core.updates.plan import write_program
from gibbs_core.updates.schemes import plan_for
from tests.bugs_support import bugs

SCALE, TABLE = 2.0, np.array([1.0, 2.0])


@inline
def _scaled_entry(k: int) -> float:
    return SCALE * TABLE[k]


@native
def library_pair(k: int) -> tuple[float, int]:
    return _scaled_entry(k), k


@native
def library_spare(x: float) -> float:
    return x + 1.0


def kernel_of(*lines):
    return "\n    ".join(["def run(s, p, a, rng, words, job, out, log):", *lines, "return 0"])


SOURCE = kernel_of("s[0], k = library_pair(1)", "s[1] = simd_exp(p[k])")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GIBBS_GUI_CACHE", str(tmp_path))


def first_number(compiler):
    s = np.zeros(2)
    compiler.kernel(SOURCE).run(s.ctypes.data, s.ctypes.data, *[None] * 6)
    return s[0]


def test_native_functions_come_back_from_the_cache_as_they_were(monkeypatch):
    fresh = lower(SOURCE)
    monkeypatch.setattr(units, "_definition", None)
    assert lower(SOURCE) == fresh


def test_any_one_of_them_may_be_lost():
    fresh = lower(SOURCE)
    for file in list(cache.folder().iterdir()):
        file.unlink()
        assert lower(SOURCE) == fresh


@pytest.mark.parametrize(("name", "value", "expected"), [("SCALE", 3.0, 6), ("TABLE", np.array([1.0, 5.0]), 10)])
def test_a_change_to_what_a_callee_names_is_seen(name, value, expected, monkeypatch):
    assert first_number(Compiler()) == 4
    monkeypatch.setitem(globals(), name, value)
    assert first_number(Compiler()) == expected


def test_a_new_cache_is_stocked_for_later_models(monkeypatch):
    first_number(compiler := Compiler())
    compiler.stock([library_spare])
    for thread in [thread for thread in threading.enumerate() if thread.name == "stock"]:
        thread.join()
    compile_unit, compiled = machine.machine_code, []
    monkeypatch.setattr(machine, "machine_code", lambda unit, *rest: compiled.append(unit) or compile_unit(unit, *rest))
    Compiler().kernel(source := kernel_of("s[0] = library_spare(p[0])"))
    assert compiled == lower(source)[:1] != lower(source)


def test_a_loop_vectorises_with_no_checks_through_a_call_that_stores(monkeypatch):
    loop = "for j in independent(0, a[0]): total = gather_in_order(total, s, at + j, simd_exp(p[j]))"
    unit, optimised = lower(kernel_of("total, at = 0.0, a[1]", loop, "s[0] = total"))[0], []
    monkeypatch.setattr(machine, "object_file", lambda module, _: optimised.append(str(module)))
    machine.host()
    llvm.initialize_all_targets()
    machine.machine_code(unit, llvm.Target.from_triple("x86_64-linux").create_target_machine("skylake-avx512"))
    assert re.search(r"store\S*[ (]<\d+ x double>", optimised[0])
    assert "store double %" not in optimised[0]  # in a second loop, for when the arrays overlap


def test_the_caller_works_while_llvm_does(monkeypatch):
    compile_unit, worked, threads = machine.machine_code, threading.Event(), []
    monkeypatch.setattr(machine, "machine_code", lambda *args: worked.wait(60) and compile_unit(*args))
    assert Compiler().kernel(SOURCE, meanwhile=lambda: threads.append(threading.current_thread()) or worked.set()).run
    assert threads == [threading.current_thread()]


def test_two_updates_of_one_block_share_its_derivatives():
    body = "for (i in 1:4) { y[i] ~ dpois(exp(a + u[i])); u[i] ~ dnorm(0, t) }; a ~ dnorm(0, 1); t ~ dgamma(1, 1)"
    target = bugs(body, y=[1, 0, 2, 5])
    source = write_program(target.model, plan_for("blocked", target)).source
    laplace = re.search(r" laplace_step\(\w+, \w+, (derivatives_\d+)", source)[1]
    one_block = re.search(r" one_block\(\w+, (derivatives_\d+)", source)[1]
    assert laplace == one_block
