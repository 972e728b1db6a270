import itertools
import math
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm
import numpy as np
import pytest

from gibbs_core.compile import build, cache, kernel, machine
from gibbs_core.compile.build import COMPILER, Compiler
from gibbs_core.compile.lowering.units import lower
from gibbs_core.emit import kernel as emit
from gibbs_core.errors import Cancelled
from gibbs_core.read.models import open_source
from gibbs_core.run.walker import Sampler
from gibbs_core.target.opening import open_target
from gibbs_core.updates.plan import write_program
from gibbs_core.updates.schemes import default_scheme, plan_for
from tests.support import sample, target_of


@pytest.fixture
def source(tmp_path, monkeypatch):
    text = Sampler.of(target_of("gamma-gaussian")).program.source
    monkeypatch.setenv("GIBBS_GUI_CACHE", str(tmp_path / "cache"))
    return text


def compilations(source):
    compiler = Compiler()
    assert compiler.kernel(source).run
    return compiler.compilations


def test_a_kernel_is_cached_and_a_damaged_one_is_replaced(source):
    assert [compilations(source), compilations(source)] == [1, 0]
    for file in cache.folder().iterdir():
        file.write_bytes(file.read_bytes()[:-20])
    assert [compilations(source), compilations(source)] == [1, 0]


def test_a_cache_that_cannot_be_written_does_no_harm(source, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert compilations(source) == 1


def test_compiling_is_cancelled_without_waiting_for_llvm(source, monkeypatch):
    compile_unit, entered, released, units = machine.machine_code, threading.Event(), threading.Event(), []

    def held(unit, target, quick):
        units.append(unit)
        entered.set()
        assert released.wait(60)
        return compile_unit(unit, target, quick)

    def stop(_):
        if entered.is_set():
            raise Cancelled

    monkeypatch.setattr(machine, "machine_code", held)
    monkeypatch.setattr(build, "_MOST_THREADS", 1)
    compiler, others = Compiler(), set(threading.enumerate())
    with pytest.raises(Cancelled):
        compiler.kernel(source, stop)
    abandoned = set(threading.enumerate()) - others
    released.set()
    for thread in abandoned:
        thread.join()
    assert len(units) == 1
    compiler.kernel(source)
    assert sorted(units) == sorted(lower(source))


def returning(number):
    return f"def run(s, p, a, rng, words, job, out, log): return {number}"


def answer(number):
    return COMPILER.kernel(returning(number)).run(*[None] * 8)


def test_threads_compile_at_once(source):
    numbers = [101, 102, 103] * 4
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(answer, numbers)) == numbers


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_while_another_thread_compiles_can_compile(source):
    begun, polls = threading.Event(), itertools.count()
    with ThreadPoolExecutor(1) as threads:
        compiling = threads.submit(Compiler().kernel, source, lambda _: next(polls) and begun.set())
        compiling.add_done_callback(lambda _: begun.set())
        begun.wait()
        child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(answer(104)), daemon=True)
        child.start()
        child.join(60)
    assert child.exitcode == 104


def test_machine_code_is_freed_only_once_its_kernel_is_unused(monkeypatch):
    create, engines = llvm.create_mcjit_compiler, []
    monkeypatch.setattr(llvm, "create_mcjit_compiler", lambda *args: engines.append(create(*args)) or engines[-1])
    monkeypatch.setattr(build, "_MOST_LOADED", 1)
    compiler = Compiler()
    held = compiler.kernel(returning(1)).run
    for number in (2, 3, 4):
        compiler.kernel(returning(number))
    assert [engine.closed for engine in engines] == [False, True, False, False]
    assert held(*[None] * 8) == 1


def test_a_full_cache_keeps_what_was_used_last(source, monkeypatch):
    monkeypatch.setattr(cache, "MOST_FILES", 4)
    for key in "abcde":
        cache.save(key, b"code")
    for file in cache.folder().iterdir():
        os.utime(file, (0, 0))
    cache.load("a"), cache.load("d")
    cache.prune()
    assert [key for key in "abcde" if cache.load(key)] == ["a", "d"]


def test_a_second_model_shares_the_first_ones_runtime(source):
    first, second = (
        lower(Sampler.of(target_of(f"var x; log_density = {log}")).program.source) for log in ("-x^4", "-cosh(x)")
    )
    assert first[0] != second[0]
    assert first[1:] == second[1:] != []


@pytest.mark.parametrize(
    ("triple", "cpu", "magic"),
    [("arm64-apple-darwin", "apple-m1", "cffaedfe0c000001"), ("x86_64-pc-windows-msvc-elf", "x86-64", "7f454c46")],
)
def test_code_can_be_emitted_for_other_systems(source, triple, cpu, magic):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(triple).create_target_machine(cpu, jit=True)
    assert all(machine.machine_code(unit, target).hex().startswith(magic) for unit in lower(source))


def test_neither_a_parameter_nor_a_number_recompiles():
    sample(target_of("bivariate-normal"), draws=1)
    sample(target_of("var x; var y; log_density = -3*x^2 - 5*(y - x)^2"), draws=1)
    before = COMPILER.compilations
    sample(target_of("bivariate-normal", rho=-0.9, sigma_x=3), draws=1)
    sample(target_of("var x; var y; log_density = -7*x^2 - 11*(y - x)^2"), draws=1)
    assert COMPILER.compilations == before


def test_no_text_of_the_users_reaches_the_source():
    text = Sampler.of(
        target_of("param secret = 77.7; var __import__; density = exp(-secret*__import__^4*123)")
    ).program.source
    assert not any(word in text for word in ("secret", "import", "77.7", "123"))


@pytest.mark.parametrize("name", ["logistic-regression", "mixture", "beta-binomial"])
def test_quick_code_gives_way_to_optimised_code_with_the_same_draws(name, source, monkeypatch):
    for module in (build, emit):
        monkeypatch.setattr(module, "LONG_SOURCE", 0)
    target = open_target(open_source(name))
    program = write_program(target.model, plan_for(default_scheme(target), target))
    quick = Compiler().kernel(program.source)
    monkeypatch.setattr(kernel, "_WORTH_OPTIMISING", math.inf)
    before = sample(target, Sampler(program, quick), draws=100).kept()
    assert not quick.optimised
    monkeypatch.setattr(kernel, "_WORTH_OPTIMISING", 0)
    while not quick.optimised:
        assert np.array_equal(sample(target, Sampler(program, quick), draws=100).kept(), before)
    cached = Compiler().kernel(program.source)
    assert (type(cached), cached.digest) == (kernel.Kernel, quick.digest)
    for optimised in (quick, cached):
        assert np.array_equal(sample(target, Sampler(program, optimised), draws=100).kept(), before)


def test_sums_that_may_be_reordered_never_run_as_quick_code(source, monkeypatch):
    monkeypatch.setattr(build, "LONG_SOURCE", 0)
    target = open_target(open_source("logistic-regression"))
    text = write_program(target.model, plan_for("systematic", target)).source
    assert type(Compiler().kernel(text)) is kernel.Kernel


def test_many_sweeps_are_worth_optimised_code_from_the_start(source, monkeypatch):
    monkeypatch.setattr(build, "LONG_SOURCE", 0)
    assert [type(Compiler().kernel(returning(7), sweeps=n)) for n in (100, 8000)] == [kernel.QuickKernel, kernel.Kernel]
