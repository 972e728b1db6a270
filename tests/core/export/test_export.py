import csv
import json

import numpy as np
import pytest

from gibbs_core.errors import Cancelled, InputError
from gibbs_core.export import export
from gibbs_core.export.draws import Draws
from gibbs_core.read.models import Source
from gibbs_core.target.target import Target
from tests.support import sample, target_of


def rows_of(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def test_csv_reads_back_exactly(tmp_path):
    run = sample(target_of("beta-binomial"), draws=1500, burn_in=5, thin=3)
    export(Draws.of(run), tmp_path / "d.csv")
    header, *rows = rows_of(tmp_path / "d.csv")
    assert header == ["chain", "sweep", "x", "y"]
    assert [row[:2] for row in (rows[0], rows[1], rows[-1])] == [["1", "8"], ["1", "11"], ["2", "4505"]]
    assert rows[0][2].isdigit()
    np.testing.assert_array_equal(np.array(rows, float)[:, 2:].T, run.kept().reshape(2, -1))


def test_the_start_and_burn_in_on_request(tmp_path):
    run = sample(target_of("bivariate-normal"), draws=2, burn_in=3, thin=2, chains=1)
    export(Draws.of(run).with_burn_in(), tmp_path / "d.csv")
    header, *rows = rows_of(tmp_path / "d.csv")
    assert header[-1] == "phase"
    assert rows[0] == ["1", "0", "-10.0", "-10.0", "start"]
    assert [(row[1], row[-1]) for row in rows[1:]] == [*((n, "burn-in") for n in "123"), ("5", "kept"), ("7", "kept")]


def test_npz_reads_back_exactly_without_pickle(tmp_path):
    run = sample(target_of("bivariate-normal", rho=0.2), draws=70_000)
    export(Draws.of(run), tmp_path / "d.NPZ")
    with np.load(tmp_path / "d.NPZ", allow_pickle=False) as arrays:
        np.testing.assert_array_equal([arrays["x"], arrays["y"]], run.kept())
        assert json.loads(arrays["settings"].item())["parameters"]["rho"] == 0.2


def test_users_text_stays_text(tmp_path):
    source = Source("t", "table", 'chain/settings\t=cmd()\t"a,""b"""\n-1\t1\t2\n男\t3\t4\n')
    run = sample(Target(source.read()), draws=200)
    for name in ("d.csv", "d.npz"):
        export(Draws.of(run), tmp_path / name)
    header, *rows = rows_of(tmp_path / "d.csv")
    assert header == ["chain", "sweep", "chain_", "settings"]
    assert {cell for row in rows for cell in row[2:]} == {"-1", "男", "'=cmd()", 'a,"b"'}
    with np.load(tmp_path / "d.npz") as arrays:
        assert set(arrays["settings"].ravel()) == {"=cmd()", 'a,"b"'}


@pytest.mark.parametrize("failure", [Cancelled(), OSError(28, "No space left on device")])
@pytest.mark.parametrize("name", ["d.csv", "d.npz", "d.nc"])
def test_a_failed_write_leaves_the_old_file(tmp_path, failure, name):
    def fail(_):
        raise failure

    (tmp_path / name).write_text("old")
    with pytest.raises((Cancelled, InputError)):
        export(Draws.of(sample(target_of("bivariate-normal"))), tmp_path / name, fail)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "old")]


@pytest.mark.parametrize(("name", "words"), [("missing/d.csv", "does not exist"), ("d.xyz", "must end in")])
def test_bad_destinations(tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        export(Draws.of(sample(target_of("bivariate-normal"), draws=5)), tmp_path / name)
