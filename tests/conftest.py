import gc
import os

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Tests never touch the user's own cache or state. GIBBS_TEST_CACHE keeps kernels between runs."""
    os.environ["GIBBS_GUI_CACHE"] = os.environ.get("GIBBS_TEST_CACHE") or str(tmp_path_factory.mktemp("cache"))
    os.environ["GIBBS_GUI_STATE"] = str(tmp_path_factory.mktemp("state"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A closed window is collected here, as `show` does it, and not on some later test's thread."""
    try:
        return (yield)
    finally:
        if "qapp" in item.fixturenames:
            gc.collect()
