from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
