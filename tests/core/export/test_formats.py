import json
import shlex
from types import SimpleNamespace

import h5netcdf
import numpy as np
import pytest

from gibbs_core.errors import Cancelled, InputError
from gibbs_core.export import export
from gibbs_core.export.draws import Draws
from gibbs_core.model.model import Domain, Variable
from gibbs_core.read.models import Source
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target
from tests.support import sample, target_of


def made_up(names, draws=3, integer=(), labels=()):
    variables = tuple(Variable(name, Domain(integer=name in integer), labels=labels) for name in names)
    kept = np.arange(len(names) * 2.0 * draws).reshape(len(names), 2, draws) % (len(labels) or np.inf)
    model = SimpleNamespace(name="made up", variables=variables, names=names, is_table=bool(labels), evidence={})
    target = SimpleNamespace(model=model, parameters={})
    return Draws(target, None, Settings(draws, 0, chains=2), draws, kept, kept[:, :, :0])


def arrays_in(path, group="posterior"):
    if path.suffix == ".npz":
        with np.load(path) as file:
            return dict(file)
    with h5netcdf.File(path, decode_vlen_strings=True) as file:
        return {name: variable[...] for name, variable in file[group].variables.items()}


def coda_in(folder, chain):
    lines = np.loadtxt(folder / f"CODAchain{chain}.txt")
    index = map(shlex.split, (folder / "CODAindex.txt").read_text(encoding="utf-8").splitlines())
    return {name: lines[int(first) - 1 : int(last)].T for name, first, last in index}


def test_netcdf_keeps_the_burn_in_apart(tmp_path):
    run = sample(target_of("beta-binomial"), draws=70_000, burn_in=5, thin=2, seed=2**70)
    draws, path = Draws.of(run).with_burn_in(), tmp_path / "d.nc"
    export(draws, path)
    for group, values in (("posterior", run.kept()), ("warmup_posterior", draws.front)):
        arrays = arrays_in(path, group)
        np.testing.assert_array_equal([arrays["x"], arrays["y"]], values)
        np.testing.assert_array_equal(arrays["draw"], np.arange(values.shape[2]))
        assert arrays["x"].dtype == np.int64
    with h5netcdf.File(path) as file:
        attributes = file["posterior"].attrs
        assert file["posterior"]["y"].dimensions == ("chain", "draw")
        assert (attributes["thin"], int(attributes["seed"])) == (2, 2**70)
        assert json.loads(attributes["parameters"]) == run.target.parameters


def test_netcdf_of_a_run_still_in_its_burn_in(tmp_path):
    run = sample(target_of("beta-binomial"), draws=5, burn_in=5)
    export(Draws.of(run, 3).with_burn_in(), tmp_path / "d.nc")
    assert arrays_in(tmp_path / "d.nc")["y"].shape == (2, 0)
    assert arrays_in(tmp_path / "d.nc", "warmup_posterior")["y"].shape == (2, 4)


def test_coda_reads_back_exactly(tmp_path):
    run = sample(target_of("beta-binomial"), draws=2500, burn_in=5, thin=3)
    export(Draws.of(run), tmp_path / "d.coda")
    for chain in (1, 2):
        columns = coda_in(tmp_path / "d.coda", chain)
        np.testing.assert_array_equal(columns["y"][0], 8 + 3 * np.arange(2500))
        np.testing.assert_array_equal([columns["x"][1], columns["y"][1]], run.kept()[:, chain - 1])


def test_coda_thins_the_burn_in_too(tmp_path):
    draws = Draws.of(sample(target_of("beta-binomial"), draws=2, burn_in=5, thin=3)).with_burn_in()
    export(draws, tmp_path / "d.coda")
    sweeps, values = coda_in(tmp_path / "d.coda", 1)["y"]
    assert list(sweeps) == [2, 5, 8, 11]
    assert list(values) == [*draws.front[1, 0, [2, 5]], *draws.kept[1, 0]]


@pytest.mark.parametrize("room", [500, 5000, 30_000])
@pytest.mark.parametrize("name", ["d.nc", "d.coda"])
def test_running_out_of_room(tmp_path, name, room):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(InputError, match="too large"):
            export(made_up(["x", "y"], draws=5000), tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_labels_are_indicators_in_netcdf_and_coda(tmp_path):
    run = sample(Target(Source("t", "table", "draw/sex\tmale\tit's #2\n男\t1\t2\nb\t3\t4\n").read()), draws=50)
    for name in ("d.nc", "d.coda"):
        export(Draws.of(run), tmp_path / name)
    np.testing.assert_array_equal(arrays_in(tmp_path / "d.nc")["draw_"], run.kept()[0][..., None] == [0, 1])
    columns = coda_in(tmp_path / "d.coda", 1)
    assert list(columns) == ["draw[男]", "draw[b]", "sex[male]", "sex[it's #2]"]
    np.testing.assert_array_equal(columns["sex[male]"][1], run.kept()[1, 0] == 0)


@pytest.mark.parametrize("name", ["d.npz", "d.nc"])
def test_elements_make_arrays(tmp_path, name):
    names = ["W[2,3]", "z[2]", "mu", "k[3]", "W[1,2]", "z[1]", "a[1]", "a"]
    draws = made_up(names, integer=("z[1]", "z[2]", "k[3]"))
    export(draws, tmp_path / name)
    arrays, values = arrays_in(tmp_path / name), dict(zip(names, draws.kept, strict=True))
    expected = np.full((2, 3, 2, 3), np.nan)
    expected[..., 1, 2], expected[..., 0, 1] = values["W[2,3]"], values["W[1,2]"]
    np.testing.assert_array_equal(arrays["W"], expected)
    np.testing.assert_array_equal(arrays["z"], np.dstack([values["z[1]"], values["z[2]"]]))
    assert arrays["z"].dtype == np.int64
    assert np.isnan(arrays["k"][..., :2]).all()
    for scalar in ("mu", "a", "a[1]"):
        np.testing.assert_array_equal(arrays[scalar], values[scalar])


@pytest.mark.parametrize("name", ["d.csv", "d.npz", "d.nc", "d.coda"])
def test_undefined_and_vast_draws_read_back(tmp_path, name):
    names, path = ["x", "n", "vast", "k"], tmp_path / name
    draws = made_up(names, integer=names[1:])
    draws.kept[0, 0], draws.kept[1, 0, 1], draws.kept[2, 0, 2] = (np.nan, -np.inf, 1e-7), np.nan, 1e30
    export(draws, path)
    if name == "d.csv":
        assert path.read_text().splitlines()[1:3] == ["1,1,NaN,6,12,18", "1,2,-inf,NaN,13,19"]
        found = np.loadtxt(path, delimiter=",", skiprows=1)[:3, 2:].T
    elif name == "d.coda":
        found = [column[1] for column in coda_in(path, 1).values()]
    else:
        found = [arrays_in(path)[own][0] for own in names]
        assert found[-1].dtype == np.int64
    np.testing.assert_array_equal(found, draws.kept[:, 0])


def test_csv_of_more_variables_than_are_written_at_once(tmp_path):
    draws = made_up([f"theta[{i + 1}]" for i in range(12_000)])
    export(draws, tmp_path / "d.csv")
    found = np.loadtxt(tmp_path / "d.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(found[:, 2:].T, draws.kept.reshape(-1, 6))


def test_a_tables_names_are_never_elements(tmp_path):
    export(made_up(["q[1]", "q[2]"], labels=("no", "yes")), tmp_path / "d.npz")
    assert set(arrays_in(tmp_path / "d.npz")) == {"q[1]", "q[2]", "settings"}


def test_many_elements_in_any_order(tmp_path):
    order = np.random.default_rng(0).permutation(100_000)
    draws = made_up([f"theta[{i + 1}]" for i in order])
    export(draws, tmp_path / "d.nc")
    np.testing.assert_array_equal(arrays_in(tmp_path / "d.nc")["theta"][..., order], draws.kept.transpose(1, 2, 0))


def test_a_vast_sparse_array_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Export as \.csv"):
        export(made_up(["W[100000,100000]"]), tmp_path / "d.npz")


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.is_file() and file.read_text() for file in folder.rglob("*")}


def test_a_coda_folder_is_replaced_whole_or_not_at_all(tmp_path):
    def stop(_):
        raise Cancelled

    folder = tmp_path / "d.coda"
    folder.mkdir()
    (folder / "CODAchain3.txt").write_text("old")
    with pytest.raises(Cancelled):
        export(made_up(["x"]), folder, stop)
    assert contents(tmp_path) == {"d.coda": False, "d.coda/CODAchain3.txt": "old"}
    export(made_up(["x"]), folder)
    assert set(contents(tmp_path)) == {"d.coda", *(f"d.coda/CODA{n}.txt" for n in ("index", "chain1", "chain2"))}


@pytest.mark.parametrize("meanwhile", [False, True])
@pytest.mark.parametrize("other", ["d.coda/notes.txt", "d.coda/CODAchain1.txt/notes.txt", "d.coda"])
def test_nothing_but_coda_files_is_ever_replaced(tmp_path, other, meanwhile):
    def put(_):
        (tmp_path / other).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / other).write_text("mine")

    if not meanwhile:
        put(None)
    with pytest.raises(InputError, match="Choose another name"):
        export(made_up(["x"]), tmp_path / "d.coda", put)
    assert {name: text for name, text in contents(tmp_path).items() if text} == {other: "mine"}
