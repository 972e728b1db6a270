import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from gibbs_core.run.run import Run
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


def test_sampling_imports_no_qt():
    check = "assert 'PySide6' not in sys.modules"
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


def test_a_bugs_model_with_data_inits_and_monitors(capsys, tmp_path):
    (tmp_path / "m.txt").write_text(
        "model { for (i in 1:3) { t[i] ~ dgamma(1, b); y[i] ~ dpois(t[i]) }\nb ~ dexp(1); s <- sum(t) }"
    )
    (tmp_path / "y.csv").write_text("y,site\n1,7\n4,8\nNA,9\n")
    (tmp_path / "i.R").write_text("list(b = 1)\nlist(b = 2)")
    files = f"{tmp_path}/m.txt --data {tmp_path}/y.csv"
    done = run(
        capsys, f"sample {files} --inits {tmp_path}/i.R --estimate s/t[1] --json --keep-burn-in --out {tmp_path}/d.npz"
    )
    assert list(json.loads(done.out)["summary"]) == ["b", "t[1]", "t[2]", "t[3]", "y[3]", "s", "s/t[1]"]
    assert "site" in done.err
    assert np.load(tmp_path / "d.npz")["b"][:, 0].tolist() == [1, 2]
    assert list(json.loads(run(capsys, f"sample {files} --monitor t[2] --json").out)["summary"]) == ["t[2]"]
    assert json.loads(run(capsys, f"explain {files} --json").out)["conditionals"]["t[1]"]["family"] == "gamma"
    assert "no node 'q'" in run(capsys, f"sample {files} --monitor q", 2).err


def test_only_the_top_level_is_recorded_when_memory_is_short(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2e6))
    (tmp_path / "m.bug").write_text("model { for (i in 1:500) { u[i] ~ dnorm(m, 1) }; m ~ dnorm(0, 1) }")
    done = run(capsys, f"sample {tmp_path}/m.bug --json")
    assert list(json.loads(done.out)["summary"]) == ["m"]
    assert "only m" in done.err


def test_saved_work_is_summarised_exported_and_extended(capsys, tmp_path):
    first = run(capsys, f"sample bivariate-normal --set rho=0.2 --json --out {tmp_path}/w.gibbs").out
    assert run(capsys, f"sample {tmp_path}/w.gibbs --json").out == first
    run(capsys, f"sample {tmp_path}/w.gibbs --draws 1500 --monitor y --out {tmp_path}/longer.npz")
    run(capsys, f"sample bivariate-normal --set rho=0.2 --draws 1500 --out {tmp_path}/straight.npz")
    longer, straight = (np.load(tmp_path / f"{name}.npz") for name in ("longer", "straight"))
    np.testing.assert_array_equal(longer["y"], straight["y"])
    assert "x" not in longer


def test_ctrl_c_offers_the_draws_so_far_and_spares_the_old_file(capsys, tmp_path, monkeypatch):
    advance = Run.advance

    def interrupted(run, until, seconds):
        advance(run, 1500, seconds)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Run, "advance", interrupted)
    (tmp_path / "d.npz").write_text("old")
    assert "d-partial.npz" in run(capsys, f"sample bivariate-normal --out {tmp_path}/d.npz", 130).err
    assert (tmp_path / "d.npz").read_text() == "old"
    assert np.load(tmp_path / "d-partial.npz")["x"].shape == (4, 500)
