"""`clean` and `min_area` on Dask: each partition works on its rows with the parts near them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import numpy as np
import shapely

from nig_gis.core.arrays import Flags, Floats, Ints
from nig_gis.core.geometries import Geometries
from nig_gis.curves.input.options import Options
from nig_gis.curves.input.setting import Setting
from nig_gis.curves.preparation.locks import Locks
from nig_gis.curves.preparation.parts import CHUNK_SHIFT, Parts, size_in_memory
from nig_gis.curves.preparation.slivers import cleaned, lacking, sliver_width, surroundings
from nig_gis.curves.preparation.specks import Sieve, SizedParts, absorbed, settled
from nig_gis.curves.tiles.dask_tasks import kept, of_all, opaque
from nig_gis.curves.tiles.tiling import overlapping

Tasks = list[Any]  # one for each partition

_NODING_MARGIN = 4  # of the widest hairline


@dataclass(frozen=True)
class Edit:
    """A partition's valid geometries, with None for the changed rows that are left with nothing."""

    geometries: Geometries
    changed: Flags

    def __sizeof__(self) -> int:
        return size_in_memory(self.geometries)

    @property
    def kept(self) -> Flags:
        return ~(self.changed & shapely.is_missing(self.geometries))


def edited(edits: Tasks, setting: Setting, options: Options) -> Tasks:
    """The partitions' edits after `clean` and `min_area`, kept on the workers."""
    locks, edits = Locks.of(options.lock_in(setting.ruler.crs)), kept(edits)
    if options.clean is not None and (width := sliver_width(setting, options.clean)):
        edits = _cleaned(edits, width, locks)
    if options.min_area is not None and (
        sieve := Sieve.of(setting, options.min_area, options.keep_rows, locks)
    ):
        edits = _sifted(edits, sieve)
    return edits


def _cleaned(edits: Tasks, width: complex, locks: Locks) -> Tasks:
    def clean(edit: Edit, locks: Locks, chunk: int, near: Parts) -> Edit:
        return Edit(*cleaned(edit.geometries, width, locks, chunk, near))

    chunks = list(range(len(edits)))
    own = kept(_each(lambda edit, at: Parts.of(edit.geometries, at).polygons, edits, chunks))
    boxes, waiting = kept(_each(lambda parts: surroundings(parts.shapes, width), own)), chunks
    while waiting:
        theirs, known = ([tasks[at] for at in waiting] for tasks in (own, boxes))
        more = kept(_each(partial(lacking, width=width), theirs, _near(known, own), known))
        grown = kept(_each(lambda *each: np.vstack(each), known, more))
        for at, task in zip(waiting, grown, strict=True):
            boxes[at] = task
        counts = dask.compute(*_each(len, more))
        waiting = [at for at, count in zip(waiting, counts, strict=True) if count]
    return kept(_each(clean, edits, _for_all(locks, edits), chunks, _near(boxes, own)))


def _sifted(edits: Tasks, sieve: Sieve) -> Tasks:
    def patches_of(sieve: Sieve, edit: Edit, chunk: int) -> SizedParts:
        return sieve.patches(edit.geometries, chunk)

    def finish(sieve: Sieve, edit: Edit, patches: SizedParts, islets: SizedParts) -> Edit:
        return Edit(*sieve.finished(edit.geometries, patches, islets))

    chunks, sieves, reach = list(range(len(edits))), _for_all(sieve, edits), sieve.reach
    patches = kept(_each(patches_of, sieves, edits, chunks))
    specks = _near(
        _each(lambda own: own.polygons.boxes(), patches),
        _each(lambda own: own.specks.as_boxes(reach), patches),
    )
    near = kept(_each(lambda own, found: own.polygons.meeting(found.boxes()), patches, specks))
    around = _near(_each(lambda own: own.boxes(_NODING_MARGIN * reach), near), near)
    linked = _each(Sieve.linked, sieves, near, around)
    fates = of_all(absorbed, [each[1] for each in linked])
    fates = _each(_share, [fates] * len(chunks), chunks)
    near = kept(_each(settled, [each[0] for each in linked], fates))
    patches = kept(_each(Sieve.merged, sieves, patches, near, _members(near)))
    islets = _near(
        _each(lambda own: own.holed.boxes(), patches), _each(lambda own: own.islets, patches)
    )
    return kept(_each(finish, sieves, edits, patches, islets))


def _share(fates: SizedParts, chunk: int) -> SizedParts:
    return fates.taken(np.arange(*fates.number.searchsorted(np.add([0, 1], chunk) << CHUNK_SHIFT)))


def _members(near: Tasks) -> Tasks:
    """For each partition, the patches that its own are to take in, from wherever they lie."""

    def hosts(patches: SizedParts) -> Ints:
        return patches.members.host >> CHUNK_SHIFT

    def sent(patches: SizedParts, chunk: int) -> SizedParts:
        return patches.members.taken(hosts(patches) == chunk)

    parcels: list[Tasks] = [[] for _ in near]
    for at, chunks in enumerate(dask.compute(*_each(lambda own: np.unique(hosts(own)), near))):
        for chunk in {at, *chunks.tolist()}:
            parcels[chunk].append(dask.delayed(sent)(near[at], chunk))
    return [of_all(Parts.joined, each) for each in parcels]


def _near(boxes: Tasks, offered: Tasks) -> Tasks:
    """For each array of boxes, the parts of all the `offered` tables that meet them."""
    boxes, offered = kept(boxes), kept(offered)
    wanted, extents = dask.compute(
        _each(_extent, boxes), _each(lambda parts: _extent(parts.boxes()), offered)
    )
    meeting, extents = dask.delayed(Parts.meeting), np.array(extents)
    # Where there is none to ask, the first gives an empty table of the right kind.
    parcels = [
        [meeting(offered[at], own) for at in overlapping(extents, box).tolist() or [0]]
        for own, box in zip(boxes, wanted, strict=True)
    ]
    return [of_all(Parts.joined, each) for each in parcels]


def _extent(boxes: Floats) -> Floats:
    low, high = boxes[:, :2].min(axis=0, initial=np.inf), boxes[:, 2:].max(axis=0, initial=-np.inf)
    return np.append(low, high)


def _each(function: Callable[..., Any], *columns: Tasks) -> Tasks:
    return [dask.delayed(function)(*arguments) for arguments in zip(*columns, strict=True)]


def _for_all(value: Any, tasks: Tasks) -> Tasks:
    return [opaque(value)] * len(tasks)
