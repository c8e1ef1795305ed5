"""Frees the faces that `deformVertexes` moves from the still faces, and subdivides them."""

from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, Ints, cross, lengths, pack_pairs, successors, unit
from ...geometry.clipping import split
from ...geometry.polygons import Planes, Polygons
from ...geometry.remesh import STRAIGHT_SINE
from ...geometry.surfaces import Surface, have_repeats, weld
from .contents import Contents
from .csg import WELD_DISTANCE

# As in q3map2, a grid line within this distance of a face's edge does not cut the face.
_MIN_STRIP = 1.0
# A face is cut into at most about this many strips along each axis, however small `tessSize` is.
_MAX_STRIPS = 64


def with_moving_faces(surface: Surface, contents: Contents, side_bodies: Ints) -> Surface:
    """Give moving faces vertices of their own, and cut them along their shaders' `tessSize` grids.

    `surface.sources` must be indices into the map's brush sides. `side_bodies` has each side's CSG
    group.
    """
    shaders = [each.texture.shader for each in contents.surface_types]
    types = contents.side_types[surface.sources]
    moves = np.array([each.moves_vertices for each in shaders], np.bool_)[types]
    if not moves.any():
        return surface
    is_sprite = np.array([bool(each.sprite) for each in shaders], np.bool_)[types]
    spacings = np.array([0.0 if each.sprite else each.tess_size for each in shaders])[types]

    rows, still = np.flatnonzero(moves), np.flatnonzero(~moves)
    pieces, owners = _cut_on_grids(surface.take(rows).polygons(), spacings[rows])
    rows = rows[owners]
    sides = surface.sources[rows]
    # A sprite turns on its own. Other faces of one shader stay welded, so that no cracks open.
    groups = pack_pairs(side_bodies[sides], types[rows], len(shaders))
    groups = np.unique(np.where(is_sprite[rows], -1 - sides, groups), return_inverse=True)[1]
    corners, firsts = weld(pieces.corners, groups.repeat(pieces.sizes), WELD_DISTANCE / 4)
    # Number the pieces, to follow them while corners and faces are dropped.
    moving = Surface(pieces.corners[firsts], corners, pieces.starts, np.arange(len(pieces)))
    # A sprite must be a quad, so it drops the corners that closed T-junctions on its edges.
    moving = moving.keep_corners(~(is_sprite[rows].repeat(pieces.sizes) & _are_straight(pieces)))
    moving = moving.take(np.flatnonzero(~have_repeats(moving)))
    order = np.argsort(np.append(still, rows[moving.sources]), kind="stable")
    whole = Surface.join([surface.take(still), replace(moving, sources=sides[moving.sources])])
    return whole.take(order).without_loose_vertices()


def _cut_on_grids(polygons: Polygons, spacings: Floats) -> tuple[Polygons, Ints]:
    """Cut polygons at every multiple of their spacing, on each axis. A spacing of 0 cuts nothing.

    Also returns the index of the polygon that each piece comes from.
    """
    low, high = polygons.bounds()
    has_grid, spacings = spacings > 0, np.maximum(spacings, (high - low).max(axis=1) / _MAX_STRIPS)
    owners = np.arange(len(polygons))
    for axis in range(3):
        while True:
            low, high = (ends[:, axis] for ends in polygons.bounds())
            steps = spacings[owners]
            # Cut at the grid line nearest each polygon's middle, which halves the work each time.
            lines = np.round((low + high) / 2 / steps) * steps
            is_cut = (lines > low + _MIN_STRIP) & (lines < high - _MIN_STRIP) & has_grid[owners]
            if not is_cut.any():
                break
            cut, whole = np.flatnonzero(is_cut), np.flatnonzero(~is_cut)
            planes = Planes(np.tile(np.eye(3)[axis], (len(cut), 1)), lines[cut])
            parts = split(polygons.take(cut), planes, WELD_DISTANCE)
            polygons = Polygons.join([polygons.take(whole), *parts])
            owners = owners[np.r_[whole, cut, cut]]
    return polygons, owners


def _are_straight(polygons: Polygons) -> Bools:
    """Mark the corners at which a polygon's outline does not turn."""
    following = successors(polygons.starts)
    directions = unit(polygons.corners[following] - polygons.corners)
    is_straight = np.empty(len(following), np.bool_)
    is_straight[following] = lengths(cross(directions, directions[following])) < STRAIGHT_SINE
    return is_straight
