import json
import os
import subprocess
import sys

import numpy as np
import pytest

from gibbs_gui.cli import main
from gibbs_gui.cli.window import missing_library


def run(capsys, line, status=0):
    assert main(line.split()) == status
    return capsys.readouterr()


def command(*arguments, **environment):
    clean = {
        key: value for key, value in os.environ.items() if key not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    return subprocess.run(
        [sys.executable, *arguments], env=clean | environment, capture_output=True, text=True, timeout=120
    )


def test_sample_as_json(capsys, tmp_path):
    answer = json.loads(
        run(capsys, f"sample bivariate-normal --set mu_x=3 --estimate x>3 --json --out {tmp_path}/d.npz").out
    )
    with np.load(tmp_path / "d.npz") as arrays:
        assert arrays["x"].shape == (4, 1000)
        assert answer["summary"]["x"]["mean"] == pytest.approx(arrays["x"].mean())
        assert answer["summary"]["x>3"]["mean"] == pytest.approx((arrays["x"] > 3).mean())
    assert set(answer["summary"]["y"]) >= {"mean", "sd", "mcse", "ess_bulk", "ess_tail", "rhat"}
    assert (answer["verdict"]["ok"], answer["verdict"]["reasons"]) == (True, [])
    assert answer["sampling_seconds"] > 0


def test_labels_get_a_key_each(capsys):
    summary = json.loads(run(capsys, "sample vaccines --init sex=female --chains 1 --json").out)["summary"]
    assert list(summary) == ["vaccine[AZ]", "vaccine[BNT]", "vaccine[MVC]", "sex[male]", "sex[female]"]
    assert summary["sex[male]"]["rhat"] is None


def test_a_bad_verdict_still_exits_with_0(capsys):
    assert "Not converged" in run(capsys, "sample no-joint").out


def test_explain(capsys, tmp_path):
    answer = json.loads(run(capsys, "explain gamma-gaussian --json").out)
    assert answer["conditionals"]["x"] == {
        "family": "gamma",
        "formula": "Gamma(shape = 3, rate = y^2 + 4)",
        "depends_on": ["y"],
    }
    (tmp_path / "m.density").write_text("var x\ndensity = exp(-x^2)\nguess x ~ normal(mean = 0, var = 1)")
    assert "Your variance is 1; it should be 0.5" in run(capsys, f"explain {tmp_path}/m.density", 1).out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sample bivariate-normal --set rho=1", "less than 1"),
        ("sample bivariate-normal --set rho=high", "must be a number"),
        ("sample bivariate-normal --init z=1", "no variable 'z'"),
        ("sample bivariate-normal --scheme blokced", "Did you mean 'blocked'"),
        ("sample bivariate-normal --estimate 2x", "column 2"),
        ("sample bivariate-normal --out missing/d.csv", "does not exist"),
        ("sample bivariate-normal --draws 1e13", "memory"),
        ("sample vaccines --init sex=other", "male and female"),
        ("sample bivariate-nromal", "Did you mean 'bivariate-normal'"),
        ("explain missing.density", "No such file"),
    ],
)
def test_bad_input(capsys, line, words):
    assert words in run(capsys, line, 2).err


def test_sampling_imports_neither_qt_nor_numba():
    check = "assert not {'PySide6', 'numba'} & set(sys.modules)"
    done = command("-c", f"import sys; from gibbs_gui.cli import main; main(['sample', 'gamma-gaussian']); {check}")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("environment", [{}, {"DISPLAY": ":987"}])
def test_no_display_is_said_plainly(environment):
    done = command("main.py", **environment)
    assert done.returncode == 2
    assert "display" in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_missing_library_is_named_with_its_package():
    assert missing_library("libxcb-cursor.so.0: cannot open shared object file").endswith("install libxcb-cursor0")
    assert missing_library("libEGL.so.1: cannot open shared object file").endswith("install libegl1")
