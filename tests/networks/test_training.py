import numpy as np
import pytest
from scipy.spatial import KDTree

torch = pytest.importorskip("torch")

from nig_gis import InputError, nn  # noqa: E402

pytestmark = pytest.mark.usefixtures("one_torch_thread")

T = np.linspace(0, 1, 1000)
CIRCLE = np.column_stack([np.cos(2 * np.pi * T), np.sin(2 * np.pi * T)])
SQUARE = CIRCLE / np.abs(CIRCLE).max(1, keepdims=True)
# The error of the circle that is closest to the square.
UNTRAINED = np.linalg.norm(SQUARE, axis=1).var() / 2


def small(**size):
    return nn.NIGnet(nn.PreAuxiliary(nn.MLP(8, **size)), nn.Injective(3, pieces=6, **size))


def sampled(curve, t=T):
    return curve(torch.tensor(t)).detach().numpy()


def error(curve, points):
    return np.square(sampled(curve, np.linspace(0, 1, points.shape[-2])) - points).mean((-2, -1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("closed", "depth", "shape", "published"),
    [
        (nn.Circle, 3, "square", 3.5e-3),
        (nn.Square, 1, "square", 5e-7),
        (nn.PreAuxiliary, 1, "square", 3.6e-5),
        (nn.PreAuxiliary, 1, "stanford_bunny", 4.2e-3),
    ],
)
def test_the_published_experiments_for_ten_seeds(closed, depth, shape, published, turned, request):
    points = SQUARE if shape == "square" else request.getfixturevalue("showcase")[shape]
    targets = np.stack([turned(points, seed) for seed in range(10)])
    start = closed(rings=10) if closed is nn.PreAuxiliary else closed()
    network = nn.NIGnet(start, nn.Injective(depth, activation="prelu", rings=10))
    # Networks start from fixed weights, so each seed also disturbs them.
    for seed in range(10):
        torch.manual_seed(seed)
        for value in network.parameters():
            value.data[seed] += 0.02 * torch.randn_like(value[seed])
    assert error(nn.fit(network, targets), targets).max() <= published


@pytest.mark.parametrize("winding", [1, -1])
def test_a_float32_network_fits_either_winding_in_utm_coordinates(bean, winding):
    points = 5 * bean(T)[::winding] + [500_000, 9_000_000]
    assert error(nn.fit(small(), points, steps=20), points) < 0.02**2


def test_training_starts_on_the_ellipse_of_the_target():
    ellipse = CIRCLE @ [[3, 1], [2, -1]] + [40, 50]
    assert error(nn.fit(small(), ellipse, steps=0), ellipse) < 1e-10


def test_each_ring_of_a_batch_gets_its_own_fit(bean):
    targets = np.stack([bean(T), 1000 * SQUARE[::-1], CIRCLE / 1000])
    relative = error(nn.fit(small(rings=3), targets, steps=25), targets) / [1, 1e6, 1e-6]
    assert relative.max() < 2e-4


def test_points_may_be_uneven_in_t(bean):
    t = np.sort(np.random.default_rng(0).uniform(size=150))
    assert error(nn.fit(small(), bean(t), t=t, steps=20), bean(T)) < 2e-5


def test_training_stops_at_the_precision_asked_for(bean):
    assert 1e-3**2 < error(nn.fit(small(), bean(T), precision=0.03), bean(T)) < 0.031**2


def test_the_chamfer_loss_agrees_with_scipy():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(40, 2)) + 1e6, rng.normal(size=(70, 2)) + 1e6
    expected = (np.mean(KDTree(b).query(a)[0] ** 2) + np.mean(KDTree(a).query(b)[0] ** 2)) / 4
    assert nn.chamfer_loss(torch.tensor(a), torch.tensor(b)).item() == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(("optimiser", "steps"), [("levenberg-marquardt", 30), ("l-bfgs", None)])
def test_the_chamfer_loss_fits_points_in_any_order(optimiser, steps):
    star = CIRCLE * (1 + 0.3 * np.cos(10 * np.pi * T))[:, None] + 100
    cloud = np.random.default_rng(0).permutation(star[::3])
    curve = nn.fit(small(), cloud, loss="chamfer", optimiser=optimiser, steps=steps)
    # The starting circle is 0.15 away on average.
    assert KDTree(sampled(curve)).query(star)[0].mean() < 0.03
    assert KDTree(star).query(sampled(curve))[0].mean() < 0.03


def own_mlp():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))


def test_a_users_own_mlp_is_trained():
    curve = nn.fit(nn.NIGnet(nn.PreAuxiliary(own_mlp())), SQUARE)
    assert error(curve, SQUARE) < UNTRAINED / 10


def test_rings_may_share_a_users_mlp():
    network = nn.NIGnet(nn.PreAuxiliary(own_mlp()), nn.Injective(1, rings=2))
    targets = np.stack([SQUARE, SQUARE[::-1] + 5])
    assert error(nn.fit(network, targets, steps=150), targets).max() < UNTRAINED / 10
    with pytest.raises(InputError, match="l-bfgs"):
        nn.fit(network, targets, optimiser="levenberg-marquardt")


def test_frozen_parameters_stay_as_they_are():
    network = small()
    network.closed.requires_grad_(False)
    curve = nn.fit(network, SQUARE, steps=20)
    assert not network.closed.mlp.output.any()
    assert error(curve, SQUARE) < UNTRAINED / 10


def test_a_fit_survives_its_state_dict(bean):
    curve = nn.fit(small(), bean(T), steps=3)
    copy = nn.fit(small(), CIRCLE, steps=0)
    copy.load_state_dict(curve.state_dict())
    assert np.array_equal(sampled(copy), sampled(curve))


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        (CIRCLE.T, {}, r"must be \(n, 2\)"),
        (CIRCLE[:2], {}, "at least 3"),
        (CIRCLE * np.nan, {}, "finite"),
        (CIRCLE * 0, {}, "all the same"),
        (CIRCLE, {"t": T[:5]}, "one value per point"),
        (CIRCLE, {"loss": "l1"}, "loss must be one of"),
        (CIRCLE, {"optimiser": "adam"}, "optimiser must be one of"),
        (CIRCLE, {"steps": -1}, "steps"),
    ],
)
def test_bad_input_is_named(points, options, cause):
    with pytest.raises(InputError, match=cause):
        nn.fit(small(), points, **options)


@pytest.mark.parametrize(
    ("rings", "points"), [(3, CIRCLE), (3, [CIRCLE] * 2), (None, [CIRCLE] * 2)]
)
def test_a_batch_of_the_wrong_size_is_named(rings, points):
    with pytest.raises(InputError, match="rings="):
        nn.fit(small(rings=rings), points)
