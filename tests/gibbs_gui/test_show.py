"""The window, opened from Python on work that is in no file."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from gibbs_core.read.models import open_source
from gibbs_core.work import Work
from gibbs_gui.app import show
from gibbs_gui.window import MainWindow
from tests.support import sample, target_of


def test_it_opens_on_the_finished_run_as_often_as_asked(qapp):
    run = sample(target_of("gamma-gaussian"), draws=300, burn_in=10)
    work = Work(open_source("gamma-gaussian"), {}, run.settings, run=run.saved(), estimates=("x*y",))
    seen, before = [], (signal.getsignal(signal.SIGINT), sys.excepthook)
    sys.setswitchinterval(0.005)

    def look():
        for window in QApplication.topLevelWidgets():
            if isinstance(window, MainWindow) and window.isVisible() and window.player.settled:
                seen.append((window.player.frame.draws.kept, window.analyst.estimates))
                window.close()

    timer = QTimer(interval=20)
    timer.timeout.connect(look)
    timer.start()
    for times in (1, 2):
        show(work)
        assert len(seen) == times and seen[-1][1] == ("x*y",)
        np.testing.assert_array_equal(seen[-1][0], run.kept())
    timer.stop()
    assert before == (signal.getsignal(signal.SIGINT), sys.excepthook)
    assert sys.getswitchinterval() == pytest.approx(0.005, rel=0.01)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_raises_and_the_caller_lives():
    script = "import gibbs_gui.app as a\ntry: a.show(None)\nexcept a.InputError as error: print(error)"
    bare = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | {"QT_QPA_PLATFORM": "xcb"}
    done = subprocess.run([sys.executable, "-c", script], env=bare, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "display" in done.stdout
