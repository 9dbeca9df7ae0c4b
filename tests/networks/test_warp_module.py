import numpy as np
import pytest
from scipy import ndimage

torch = pytest.importorskip("torch")

from nig_gis import LimitError, nn  # noqa: E402

pytestmark = pytest.mark.usefixtures("one_torch_thread")


def random_warp(**size):
    torch.manual_seed(0)
    warp = nn.Warp(0.5, reach=1.0, **size).double()
    warp.coefficients.data.normal_(0, 0.3)
    return warp


def test_the_displacement_is_scipys_spline_inside_and_outside_the_grid():
    warp = random_warp(rings=2)
    points = 1.5 * torch.randn(2, 500, 2, dtype=torch.float64)
    moves = (warp(points) - points).detach().numpy()
    grids = 0.5 * 0.4 * np.tanh(warp.coefficients.detach().numpy() / 0.4)
    for ring, axis in np.ndindex(2, 2):
        rows_and_columns = points[ring].numpy().T[::-1] / 0.5 + 2
        expected = ndimage.map_coordinates(
            grids[ring, ..., axis], rows_and_columns, prefilter=False, mode="grid-constant"
        )
        assert np.allclose(moves[ring, :, axis], expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("rings", [None, 2])
def test_gradients_agree_with_finite_differences(rings):
    warp = random_warp(rings=rings)
    points = (1.5 * torch.randn(12, 2, dtype=torch.float64)).requires_grad_()

    def moved(coefficients, points):
        return torch.func.functional_call(warp, {"coefficients": coefficients}, (points,))

    assert torch.autograd.gradcheck(moved, (warp.coefficients, points))


def test_points_that_are_not_finite_spoil_no_others():
    warp = random_warp()
    points = torch.tensor([[torch.nan, 0], [torch.inf, -torch.inf], [0.1, 0.2]]).double()
    assert torch.equal(warp(points)[2], warp(points[2:])[0])


def test_a_shape_can_be_optimised_under_a_users_own_loss():
    """The shortest curve round a given area is a circle."""
    network = nn.NIGnet(nn.Square(), nn.Warp(1.0), nn.Warp(0.6))
    optimiser = torch.optim.Adam(network.parameters(), lr=0.02)
    for _ in range(150):
        optimiser.zero_grad()
        points = network(torch.linspace(0, 1, 201))
        area = torch.linalg.det(torch.stack([points[:-1], points[1:]], 1)).sum() / 2
        ratio = points.diff(dim=0).norm(dim=1).sum() ** 2 / (4 * torch.pi * area)
        ratio.backward()
        optimiser.step()
    assert ratio < 1.03  # a square's is 1.27


def test_fit_trains_a_stack_of_warps(bean):
    t = np.linspace(0, 1, 200)
    network = nn.NIGnet(nn.Circle(), *(nn.Warp(h) for h in (1.5, 1.2, 1.0, 0.8, 0.6, 0.4)))
    curve = nn.fit(network, bean(t), steps=100)
    assert np.square(curve(torch.tensor(t)).detach().numpy() - bean(t)).mean() < 1e-4


def test_a_huge_grid_is_refused():
    with pytest.raises(LimitError, match="raise spacing"):
        nn.Warp(1e-6)
