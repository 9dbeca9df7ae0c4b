"""A whole NIGnet: a closed transform, then one-to-one maps of the plane."""

from torch import Tensor, nn

from nig_gis.core.errors import InputError
from nig_gis.nn.injective import Chain


class NIGnet(nn.Module):
    """A curve that is simple and closed for any values of its parameters.

    Maps t of shape (n,) or (rings, n) to points (n, 2) or (rings, n, 2). It has period 1 in t.
    A network for one ring also takes t as a column, (n, 1).

    Parameters
    ----------
    closed : torch.nn.Module
        `Circle`, `Square` or `PreAuxiliary`.
    *maps : torch.nn.Module
        Any of `Injective`, `Polar`, `PostAuxiliary` and `Warp`, applied in order.

    Examples
    --------
    >>> import torch
    >>> from nig_gis.nn import Injective, PostAuxiliary, PreAuxiliary
    >>> network = NIGnet(PreAuxiliary(), Injective(4), PostAuxiliary())
    >>> network(torch.linspace(0, 1, 100)).shape
    torch.Size([100, 2])
    """

    def __init__(self, closed: nn.Module, *maps: nn.Module) -> None:
        super().__init__()
        if hasattr(closed, "inverse"):
            raise InputError("A NIGnet starts with a closed transform, such as Circle().")
        for layer in maps:
            if not hasattr(layer, "inverse"):
                raise InputError(
                    f"{type(layer).__name__} has no inverse, so it could make the curve cross "
                    "itself: use Injective, Polar, PostAuxiliary or Warp."
                )
        self.closed = closed
        self.maps = Chain(*maps)
        self.batched = any(getattr(part, "rings", None) for part in self.modules())

    def forward(self, t: Tensor) -> Tensor:
        if t.ndim == 2 and t.shape[1] == 1 and not self.batched:
            t = t[:, 0]
        return self.maps(self.closed(t))
