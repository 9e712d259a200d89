import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=15, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Searching all the loaded libraries for garbage would take a tenth of the time."""
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of public datasets beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public datasets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds a program on PATH or in .tools, or skips the test."""

    def find(name):
        if path := shutil.which(name) or shutil.which(name, path=ROOT / ".tools" / "bin"):
            return path
        stop = pytest.fail if os.environ.get("CAUSYNTH_REQUIRE_PROGRAMS") else pytest.skip
        return stop(f"{name} is not installed")

    return find


@pytest.fixture
def browser(program):
    """One for each test, since an open page of Prefect's UI keeps a core busy."""
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@pytest.fixture(scope="session")
def tiny_weights():
    """The folder that `tiny_tabpfn.py` writes."""
    from causynth.adversarial.layers import one_torch_thread

    # Torch's threads would compete with the other test process for as long as the weights are used.
    with one_torch_thread():
        yield str(ROOT / "tests" / "weights")
