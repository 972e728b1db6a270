import gc
import os
import signal

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for a job in the background
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Tests never touch the user's own cache or state. GIBBS_TEST_CACHE keeps kernels between runs."""
    own = tmp_path_factory.getbasetemp()
    shared = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache"  # so that workers compile once
    os.environ["GIBBS_GUI_CACHE"] = os.environ.get("GIBBS_TEST_CACHE") or str(shared)
    os.environ["GIBBS_GUI_STATE"] = str(tmp_path_factory.mktemp("state"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A closed window is collected here, as `show` does it, and not on some later test's thread."""
    try:
        return (yield)
    finally:
        if "qapp" in item.fixturenames:
            from PySide6.QtCore import QCoreApplication, QEvent

            QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # or the next test would restyle it
            gc.collect()
            gc.freeze()  # or each collection would walk all that earlier tests imported and cached


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that no worker is left to finish it alone."""
    items.sort(key=lambda item: not item.nodeid.endswith("test_oracle.py::test_generated_models"))
    gc.freeze()
    gc.set_threshold(20_000)  # as the command sets it
