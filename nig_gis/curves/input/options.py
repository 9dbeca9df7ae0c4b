"""The options of a fit, and those of a drawing. `fit_curves` and `Curves.to_layer` explain them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyproj import CRS

from nig_gis.core.errors import InputError, require_choice
from nig_gis.core.geometries import Geometries
from nig_gis.curves.input.inputs import in_crs
from nig_gis.rings.fit import require_network


@dataclass(frozen=True, kw_only=True)
class Options:
    tolerance: float | str | None = None
    network: str = "outline"
    preserve_area: bool = True
    keep_corners: bool = False
    lock: Any = None
    along: Sequence[Any] = ()
    invalid: str = "repair"
    min_area: float | str | None = None
    keep_rows: bool = False
    clean: float | str | None = None

    def __post_init__(self) -> None:
        require_network(self.network)
        require_choice("invalid", self.invalid, ("repair", "error"))
        if self.keep_rows and self.min_area is None:
            raise InputError("keep_rows spares rows from min_area: give that too.")

    @property
    def carried(self) -> list[Any]:
        """The layers of `along`, which may have been given as one, or as None."""
        if isinstance(self.along, list | tuple):
            return list(self.along)
        return [] if self.along is None else [self.along]

    def lock_in(self, crs: CRS | None) -> Geometries | None:
        return None if self.lock is None else in_crs(self.lock, crs, "lock")


@dataclass(frozen=True)
class Density:
    deviation: float | str | None = None
    spacing: float | str | None = None
    precision: float | str | None = None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Density":
        return cls(*(options.pop(name, None) for name in cls.__dataclass_fields__))
