import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def showcase(real_data):
    table = pd.read_csv(real_data / "showcase_shapes.csv")
    return {name: rows[["x", "y"]].to_numpy() for name, rows in table.groupby("shape")}


@pytest.fixture(scope="session")
def bean():
    """A bent, lobed ring that is not star-shaped, as a function of t."""

    def at(t):
        angle = 2 * np.pi * np.remainder(t, 1)
        x = np.cos(angle)
        return np.column_stack([x, 0.35 * np.sin(angle) + 0.9 * x**2 + 0.05 * np.sin(5 * x)])

    return at


@pytest.fixture(scope="session")
def turned():
    """Rotate points about the origin by an angle drawn from a seed."""

    def turn(points, seed):
        angle = np.random.default_rng(seed).uniform(0, 2 * np.pi)
        return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])

    return turn


@pytest.fixture
def one_torch_thread():
    """These networks are too small to gain from threads, and lose on a busy machine."""
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
