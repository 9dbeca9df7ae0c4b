import signal
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the tests marked slow as well")


@pytest.hookimpl(tryfirst=True)  # so that `-m slow` sees the marks made here
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "real_data" in item.fixturenames or item.path.is_relative_to(ROOT / "tests" / "plugin"):
            item.add_marker("slow")
    if not config.getoption("slow"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)


def pytest_terminal_summary(terminalreporter, config):
    left_out = terminalreporter.stats.get("deselected", [])
    if not config.getoption("slow") and any(item.get_closest_marker("slow") for item in left_out):
        terminalreporter.write_line("The slow tests were left out: add --slow to run them too.")


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A background job ignores SIGINT, and so would the programs that the tests start and stop."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real layers, which belong to other people and so lie outside the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real test layers (../shared/data) are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def cases():
    """Small invented inputs, each for a fault that users of other tools report."""
    return ROOT / "tests" / "cases"


@pytest.fixture(scope="session")
def sample_data():
    return ROOT / "sample_data"


@pytest.fixture
def small_tiles(monkeypatch):
    """Tiles of a size that test layers fill several of. Returns the module that holds it."""
    from nig_gis.curves.tiles import tiling

    monkeypatch.setattr(tiling, "CAPACITY", 6000)
    monkeypatch.setattr(tiling, "_CELL", 48.0)
    return tiling
