"""docs/api.md lists every public name, with the signature that the code has."""

import inspect
import math
import re
from pathlib import Path

import nig_gis
import nig_gis.files
import nig_gis.nn
from nig_gis.curves.result.smoothed import Smoothed
from nig_gis.curves.tiles.partitioned import PartitionedCurves
from nig_gis.rings.fit import RingCurve

PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def signature(function, *, bound=False):
    """The parameters and their defaults, without annotations."""
    parameters = list(inspect.signature(function).parameters.values())[bound:]
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(plain)).replace("'", '"').replace(repr(math.tau), "2π")


def members(kind):
    # A torch module's `forward` is what a call runs, and `opaque` only guides the optimiser.
    # `started` is for the command line, which also wants a summary of the work.
    fields = getattr(kind, "__dataclass_fields__", {})
    own = vars(Smoothed) | vars(kind) if issubclass(kind, Smoothed) else vars(kind)
    for name in dict.fromkeys([*fields, *own]):
        member = own.get(name)
        if name.startswith("_") or name in ("forward", "opaque", "started"):
            continue
        if inspect.isfunction(member):
            yield f"{kind.__name__}.{name}{signature(member, bound=True)}"
        elif isinstance(member, classmethod):
            yield f"{kind.__name__}.{name}{signature(getattr(kind, name))}"
        else:
            yield f"{kind.__name__}.{name}"


def public_entries():
    made_by_users = (nig_gis.LinearSoftmax, *(getattr(nig_gis.nn, n) for n in nig_gis.nn.__all__))
    for module in nig_gis, nig_gis.files, nig_gis.nn:
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isclass(value) and value not in made_by_users:
                yield f"{module.__name__}.{name}"
            elif inspect.isclass(value) and value.__init__.__module__.startswith("torch"):
                yield f"{module.__name__}.{name}()"
            else:
                yield f"{module.__name__}.{name}{signature(value)}"
            if inspect.isclass(value):
                yield from members(value)
    yield from members(RingCurve)
    yield from members(PartitionedCurves)


def test_the_tables_hold_exactly_the_public_names_and_their_signatures():
    listed = re.findall(r"^\| `([^`]+)` \| \S.* \|$", PAGE.read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(public_entries())
