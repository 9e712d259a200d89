import fcntl
import hashlib
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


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
def tiny_weights(request):
    """Trained once, and kept in pytest's cache for as long as the recipe stays the same."""
    import tiny_tabpfn

    from causynth.adversarial.layers import one_torch_thread

    recipe = hashlib.sha256(Path(tiny_tabpfn.__file__).read_bytes()).hexdigest()[:12]
    folder = request.config.cache.mkdir(f"tabpfn-{recipe}")
    # Torch's threads would compete with the other test process for as long as the weights are used.
    with one_torch_thread():
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # One test process trains them, and the others wait.
            tiny_tabpfn.write_checkpoints(folder)
        yield str(folder)
