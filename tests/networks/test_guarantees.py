"""Every network is closed and simple, whatever its weights."""

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from nig_gis import InputError, nn  # noqa: E402
from nig_gis.nn.activations import ACTIVATIONS  # noqa: E402
from nig_gis.nn.injective import MOST_STRETCH  # noqa: E402

pytestmark = pytest.mark.usefixtures("one_torch_thread")


def relu_mlp():
    """A network that ends in a ReLU, and so is often exactly zero."""
    layers = torch.nn
    return layers.Sequential(
        layers.Linear(2, 10), layers.Tanh(), layers.Linear(10, 1), layers.ReLU()
    )


MAPS = {
    "linear": nn.InvertibleLinear,
    "learnable": nn.Monotone,
    "skip": nn.Skip,
    **{name: lambda name=name: nn.Injective(4, activation=name) for name in ACTIVATIONS},
    "deep": lambda: nn.Injective(16, pieces=4),
    "warp": lambda: nn.Warp(0.7),
    "polar": nn.Polar,
    "post-aux": nn.PostAuxiliary,
    "injective, post-aux": lambda: nn.NIGnet(nn.Circle(), nn.Injective(), nn.PostAuxiliary()).maps,
    "own post-aux": lambda: nn.PostAuxiliary(relu_mlp()),
}
NETWORKS = {
    "circle": lambda **size: nn.NIGnet(nn.Circle(), nn.Injective(**size)),
    "square": lambda **size: nn.NIGnet(nn.Square(), nn.Injective(3, activation="prelu", **size)),
    "pre-aux": lambda **size: nn.NIGnet(nn.PreAuxiliary(**size), nn.Injective(3, **size)),
    "own pre-aux": lambda **size: nn.NIGnet(nn.PreAuxiliary(relu_mlp()), nn.Injective(2, **size)),
    "polar": lambda **size: nn.NIGnet(nn.Circle(), nn.Injective(4, **size), nn.Polar()),
    "post-aux": lambda **size: nn.NIGnet(
        nn.Circle(), nn.Injective(3, activation="tanh", **size), nn.PostAuxiliary(**size)
    ),
    "warps": lambda **size: nn.NIGnet(nn.Circle(), *(nn.Warp(1 / n, **size) for n in range(1, 7))),
    "both": lambda **size: nn.NIGnet(
        nn.PreAuxiliary(**size), nn.Injective(2, **size), nn.PostAuxiliary(**size)
    ),
}
weights = given(seed=st.integers(0, 2**31), size=st.sampled_from([1.0, 10.0, 1000.0]))


def randomised(module, seed, size):
    torch.manual_seed(seed)
    module.double().requires_grad_(False)
    for value in module.parameters():
        value.normal_(0, size)
    return module


def jacobians(module, points):
    points = points.clone().requires_grad_()
    moved = module(points).sum(0)
    return torch.stack([torch.autograd.grad(x, points, retain_graph=True)[0] for x in moved], 1)


def simple_when_sampled_finely(network):
    """Halve the longest chords until GEOS finds no crossing and no two samples coincide."""
    t = torch.linspace(0, 1, 1001, dtype=torch.float64)
    points = network(t)
    while len(t) < 300_000:
        chords = points.diff(dim=0).norm(dim=1)
        if chords.min() > 0 and shapely.LinearRing(points.numpy()).is_simple:
            return True
        middles = ((t[1:] + t[:-1]) / 2)[chords > chords.max() / 2]
        t, order = torch.cat([t, middles]).sort()
        points = torch.cat([points, network(middles)])[order]
    return False


@pytest.mark.parametrize("name", MAPS)
@settings(max_examples=10)
@weights
def test_a_map_keeps_orientation_and_round_trips(name, seed, size):
    module = randomised(MAPS[name](), seed, size)
    points = 3 * torch.randn(100, 2, dtype=torch.float64)
    assert torch.linalg.det(jacobians(module, points)).min() > 0
    assert torch.allclose(module.inverse(module(points)), points, rtol=0, atol=1e-7)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@settings(max_examples=10)
@weights
def test_random_weights_survive_float32_too(activation, seed, size):
    network = randomised(nn.Injective(activation=activation), seed, size).float()
    points = torch.randn(100, 2)
    assert torch.linalg.det(jacobians(network, points)).min() > 0
    assert torch.allclose(network.inverse(network(points)), points, rtol=0, atol=0.01)


@pytest.mark.parametrize("depth", [1, 5, 40])
@pytest.mark.parametrize("sign", [-1, 1])
def test_the_worst_weights_stay_within_the_bound_on_stretching(depth, sign):
    network = nn.Injective(depth).double().requires_grad_(False)
    for name, value in network.named_parameters():
        value.fill_(1e9 * sign if name.endswith(("slopes", "scales")) else 0)
    stretches = torch.linalg.svdvals(jacobians(network, torch.zeros(1, 2, dtype=torch.float64)))
    assert 2 < stretches.log().abs().max().exp() <= MOST_STRETCH


@pytest.mark.parametrize("name", NETWORKS)
@settings(max_examples=10)
@weights
def test_a_network_is_closed_and_simple(name, seed, size):
    network = randomised(NETWORKS[name](), seed, size)
    start, end = network(torch.tensor([0.0, 1.0], dtype=torch.float64))
    assert torch.equal(start, end)
    assert simple_when_sampled_finely(network)


@pytest.mark.parametrize(
    "name", ["circle", "square", "pre-aux", "polar", "post-aux", "both", "warps"]
)
def test_a_new_network_is_close_to_its_closed_transform(name):
    network, t = NETWORKS[name](), torch.linspace(0, 1, 50)
    start = (nn.Square if name == "square" else nn.Circle)()(t)
    limit = 0.2 if name in ("polar", "post-aux", "both") else 1e-5
    assert (network(t) - start).abs().max() < limit
    assert torch.equal(network(t[:, None]), network(t))


@pytest.mark.parametrize(
    "name", ["circle", "square", "pre-aux", "polar", "post-aux", "both", "warps"]
)
def test_a_batch_holds_independent_rings(name):
    batch = randomised(NETWORKS[name](rings=3), 0, 0.3)
    t = torch.rand(3, 20, dtype=torch.float64)
    for ring in range(3):
        single = NETWORKS[name]().double()
        single.load_state_dict(
            dict(batch.named_buffers()) | {k: v[ring] for k, v in batch.named_parameters()}
        )
        assert torch.allclose(batch(t)[ring], single(t[ring]))
        assert torch.allclose(batch(t[0])[ring], single(t[0]))


# The warp kernels need real numbers, which the meta device does not hold.
@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "warps"])
def test_a_network_stays_on_its_device(name):
    network = NETWORKS[name](rings=2).to("meta")
    points = network(torch.linspace(0, 1, 7, device="meta"))
    assert (points.device.type, points.shape) == ("meta", (2, 7, 2))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nn.Injective(0), "depth"),
        (lambda: nn.Injective(activation="relu"), "activation must be one of"),
        (lambda: nn.Monotone(stretch=1), "stretch"),
        (lambda: nn.InvertibleLinear(stretch=float("inf")), "stretch"),
        (lambda: nn.PreAuxiliary(rings=0), "rings"),
        (lambda: nn.PreAuxiliary(torch.nn.Linear(2, 2))(torch.rand(5)), "one value per"),
        (lambda: nn.PostAuxiliary(torch.nn.Linear(2, 2))(torch.rand(5, 2)), "one value per"),
        (lambda: nn.NIGnet(nn.Circle(), torch.nn.Linear(2, 2)), "Linear has no inverse"),
        (lambda: nn.NIGnet(nn.Injective()), "closed transform"),
    ],
)
def test_what_would_void_the_guarantee_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
