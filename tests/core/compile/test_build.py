import pytest

from gibbs_core.compile import cache
from gibbs_core.compile.build import COMPILER, Compiler
from gibbs_core.errors import Cancelled
from gibbs_core.run.walker import Sampler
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


def test_compiling_can_be_cancelled(source):
    def stop(_):
        raise Cancelled

    compiler = Compiler()
    with pytest.raises(Cancelled):
        compiler.kernel(source, stop)
    assert compiler.kernel(source).run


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
