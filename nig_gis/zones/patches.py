"""Patches: drawn edges put back where thinning let another face's wall take their ground."""

from dataclasses import replace

import numpy as np

from nig_gis.zones.field import Field
from nig_gis.zones.outline import Rings, as_patches
from nig_gis.zones.scene import BX, PATCH_RADIUS, UX, Floats, Ints, Scene, sorted_by_face

# As shares of a feature's size: how far outside its edges to look, and how far a patch holds.
_PROBES = np.array([1e-4, 1e-3, 1e-2])
_RADIUS = 0.02


def patched(
    field: Field, rings: Rings, edge: np.ndarray, member: Ints, thinned: np.ndarray, size: Floats
) -> Scene:
    """The field's scene, in which each edge's own `member` wins just outside it.

    `edge` lists the rings' edges face by face, and `thinned` tells those that are not walls.
    """
    suspect = np.repeat(np.flatnonzero(thinned), len(_PROBES))
    probes = rings.beside(edge[suspect], np.resize(_PROBES, len(suspect)) * size[edge[suspect]])
    scene = field.scene
    drawn = scene._replace(
        walls=as_patches(rings.edges[edge]), wall_member=member, corners=scene.corners[:0]
    )
    check = np.ones(len(suspect), bool)
    while check.any():
        lost = np.flatnonzero(check)
        lost = lost[_labels(field, scene, probes[lost]) != member[suspect[lost]]]
        # In a narrow inlet, a probe can rightly belong to the other side.
        lost = lost[_labels(field, drawn, probes[lost]) == member[suspect[lost]]]
        if not len(mend := np.unique(suspect[lost])):
            break
        patches = as_patches(rings.edges[edge[mend]], _RADIUS * size[edge[mend]])
        walls, members = np.r_[scene.walls, patches], np.r_[scene.wall_member, member[mend]]
        scene = sorted_by_face(scene._replace(walls=walls, wall_member=members))
        # A patch can in turn take ground from a neighbour whose wall is set back.
        left = ~np.isin(suspect, mend)
        suspect, probes = suspect[left], probes[left]
        check = _near(probes, patches)
    return scene


def _labels(field: Field, scene: Scene, xy: Floats) -> Ints:
    return replace(field, scene=scene).at_points(xy, ranks=1).zone[0, 0]


def _near(points: Floats, patches: Floats) -> np.ndarray:
    """Whether each point may be within twice the radius of a patch, judged on a coarse lattice."""
    a, b = patches[:, :BX], patches[:, BX:UX]
    side = (np.abs(b - a).max(axis=1) / 2 + 2 * patches[:, PATCH_RADIUS]).max()
    own, cells = (np.floor(xy / side) @ [1, 1e6] for xy in (points, (a + b) / 2))
    return np.isin(own, cells[:, None] + np.add.outer([-1, 0, 1], [-1e6, 0, 1e6]).ravel())
