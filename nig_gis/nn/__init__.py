"""NIGnets as torch modules: curves that are simple and closed for any parameter values."""

# ruff: noqa: E402
from nig_gis.core.errors import require_extra

require_extra("torch", "torch", "nig_gis.nn")

from nig_gis.nn.activations import Monotone, Skip
from nig_gis.nn.closed import Circle, PreAuxiliary, Square
from nig_gis.nn.injective import Injective, InvertibleLinear
from nig_gis.nn.losses import chamfer_loss, pointwise_loss
from nig_gis.nn.mlp import MLP
from nig_gis.nn.network import NIGnet
from nig_gis.nn.polar import Polar, PostAuxiliary
from nig_gis.nn.training import Placed, fit
from nig_gis.nn.warp import Warp

__all__ = [
    "MLP",
    "Circle",
    "Injective",
    "InvertibleLinear",
    "Monotone",
    "NIGnet",
    "Placed",
    "Polar",
    "PostAuxiliary",
    "PreAuxiliary",
    "Skip",
    "Square",
    "Warp",
    "chamfer_loss",
    "fit",
    "pointwise_loss",
]
