"""Smooth polygon layers with curves that cannot cross, and turn them into softmax zones."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `nig-gis --help` imports neither geopandas nor numba.
_MODULE_OF = {
    "Curves": "curves.result.model",
    "FeatureZones": "zones.per_feature",
    "InputError": "core.errors",
    "LimitError": "core.errors",
    "LinearSoftmax": "zones.kernel.linear",
    "Location": "zones.locate.location",
    "Zones": "zones.model",
    "fit_curves": "curves.api",
    "fit_ring": "curves.ring",
    "load_curves": "curves.api",
    "smooth": "curves.api",
    "softmax_zones": "zones.api",
    "vectorize": "curves.api",
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'nig_gis' has no attribute {name!r}")
    return getattr(import_module(f"nig_gis.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
