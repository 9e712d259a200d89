import hashlib
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tiny_weights(request):
    """Trained once, and kept in pytest's cache for as long as the recipe stays the same."""
    import tiny_tabpfn

    from causynth.adversarial.layers import one_torch_thread

    recipe = hashlib.sha256(Path(tiny_tabpfn.__file__).read_bytes()).hexdigest()[:12]
    with one_torch_thread():
        return str(tiny_tabpfn.write_checkpoints(request.config.cache.mkdir(f"tabpfn-{recipe}")))
