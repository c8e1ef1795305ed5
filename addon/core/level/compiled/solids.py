"""Builds a compiled level's convex solids: its brushes, or else the leaves of its trees."""

from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, dot, order_by, owners_of, ranges, starts_of
from ...formats.bsp.records import BspBrushes, BspFile, BspTree, Filling
from ...games.contents import Content
from ...geometry.boxes import BoxIndex
from ...geometry.polygons import Planes, Polygons
from ...geometry.solids import build_solids
from ...geometry.surfaces import Surface
from ...problems import DamageError
from ..brushes.hulls import BrushHulls, hulls_of

CONTENTS = {
    Filling.EMPTY: Content.MIST,
    Filling.WATER: Content.WATER,
    Filling.SLIME: Content.SLIME,
    Filling.LAVA: Content.LAVA,
    Filling.CLIP: Content.CLIP,
    Filling.SKY: Content.SKY,
    Filling.SOLID: Content.SOLID,
}
# The void round a level is solid leaves, which end this far beyond its model's box.
_MARGIN = 16.0
# No compiler's leaves are this deep in their tree on average. Time and memory grow with the depth.
_MAX_MEAN_DEPTH = 400
# A drawn face lies on a side if its centre is within this many map units of it.
_ON_SIDE = 0.1
_AXIAL = np.vstack([-np.eye(3), np.eye(3)])


class ModelUsers(NamedTuple):
    """The entities that show the level's models. Several may show the same model."""

    entities: Ints
    models: Ints
    origins: Floats

    def copies(self, item_models: Ints) -> tuple[Ints, Ints]:
        """List each user's items, such as faces, given each item's model or -1.

        Returns the items, and each one's user.
        """
        order = order_by(item_models + 1)
        firsts, lasts = (
            np.searchsorted(item_models[order], self.models, s) for s in ("left", "right")
        )
        if (lasts - firsts).sum() > 4 * len(item_models) + 100_000:
            raise DamageError("is damaged: its entities repeat its models too often")
        return order[ranges(firsts, lasts - firsts)], owners_of(lasts - firsts)


class LevelSolids(NamedTuple):
    """Solids in the level's space. A face's "side" counts the planes of all these solids."""

    hulls: BrushHulls
    surface: Surface  # The same faces as in `hulls`.
    textures: Ints  # For each face, an index into `BspFile.textures`, or -1.
    # For each solid:
    numbers: Ints  # The brush's number in the file, or -1 for a leaf.
    entities: Ints
    fillings: Ints


def solids_of(file: BspFile, brushes: BspBrushes, wanted: Bools, users: ModelUsers) -> LevelSolids:
    """Solve the `wanted` ones of `brushes`, for each entity that shows them."""
    numbers, places = users.copies(np.where(wanted, brushes.models, -1))
    counts = np.bincount(brushes.owners, minlength=len(wanted))
    sides, owners = ranges(starts_of(counts)[numbers], counts[numbers]), owners_of(counts[numbers])
    local = brushes.planes[sides]
    shifts = dot(local.normals, users.origins[places[owners]])
    planes = Planes(local.normals, local.distances + shifts)
    surface = build_solids(planes, owners, len(numbers)).surface
    rows = surface.sources
    return LevelSolids(
        hulls_of(surface.polygons(), planes[rows], rows, owners[rows], len(numbers)),
        surface,
        brushes.textures[sides[rows]],
        numbers if file.brushes else np.full_like(numbers, -1),
        users.entities[places],
        brushes.fillings[numbers],
    )


def leaves_as_brushes(tree: BspTree | None, boxes: Floats, models: Ints) -> BspBrushes:
    """Describe each leaf of some `models` that is not empty by the planes on the way down to it."""
    none = np.empty(0, np.int64)
    if tree is None:
        return BspBrushes(Planes(np.empty((0, 3)), np.empty(0)), none, none, none, none)
    # A link is twice a node's index, plus 1 for the way to its back child.
    children, leaves, leaf_models = tree.children.ravel(), [none], [none]
    entries = np.full(len(tree.children), -1, dtype=np.int64)
    entries[children[children >= 0]] = np.flatnonzero(children >= 0)
    nodes, firsts = np.unique(tree.heads[models], return_index=True)
    nodes, owners = nodes[nodes >= 0], models[firsts[nodes >= 0]]
    while len(nodes):
        links, owners = (2 * nodes[:, np.newaxis] + np.arange(2)).ravel(), owners.repeat(2)
        below = children[links]
        is_filled = (below < 0) & (tree.fillings[(-1 - below).clip(min=0)] != Filling.EMPTY)
        leaves.append(links[is_filled])
        leaf_models.append(owners[is_filled])
        nodes, owners = below[below >= 0], owners[below >= 0]
    links, owners = np.concatenate(leaves), np.concatenate(leaf_models)
    fillings, count = tree.fillings[-1 - children[links]], len(links)

    rows, path_links, path_leaves, total = np.arange(count, dtype=np.int64), [none], [none], 0
    while len(rows):
        if (total := total + len(rows)) > _MAX_MEAN_DEPTH * count:
            raise DamageError("is damaged: its tree is far too deep")
        path_links.append(links)
        path_leaves.append(rows)
        links = entries[links // 2]
        rows, links = rows[links >= 0], links[links >= 0]
    links = np.concatenate(path_links)
    # A leaf in front of a node lies behind the reversed plane.
    cuts = tree.planes[links // 2].rows() * (2 * (links % 2) - 1)[:, np.newaxis]
    extents = (boxes[owners] * [[-1], [1]] + _MARGIN).reshape(-1, 1)
    planes = np.vstack([cuts, np.hstack([np.tile(_AXIAL, (count, 1)), extents])])
    sides = np.concatenate([*path_leaves, np.arange(count, dtype=np.int64).repeat(6)])
    # Of a leaf's planes that face the same way, only the innermost can bound it.
    order = np.lexsort((planes[:, 3], *planes[:, :3].T, sides))
    planes, sides = planes[order], sides[order]
    is_inner = np.ones(len(sides), np.bool_)
    is_inner[1:] = (np.diff(sides) != 0) | np.diff(planes[:, :3], axis=0).any(axis=1)
    planes, sides = planes[is_inner], sides[is_inner]
    return BspBrushes(
        Planes(planes[:, :3], planes[:, 3]), sides, np.full_like(sides, -1), fillings, owners
    )


def faces_on_sides(hulls: BrushHulls, drawn: Polygons) -> Ints:
    """Find a drawn face that lies on each face of the hulls, or -1."""
    found, planes, centres = np.full(len(hulls.sides), -1), drawn.planes(), drawn.centres()
    index = BoxIndex(hulls.face_lows - _ON_SIDE, hulls.face_highs + _ON_SIDE)
    # A face may span several leaves, so its corners are tried too. Its centre goes last, and wins.
    owners = np.append(owners_of(drawn.sizes), np.arange(len(drawn)))
    points = np.vstack([0.9 * drawn.corners + 0.1 * centres.repeat(drawn.sizes, axis=0), centres])
    for rows, sides in index.overlaps(points, points):
        is_on = dot(hulls.planes.normals[sides], planes.normals[owners[rows]]) > 0.99
        is_on &= np.abs(hulls.planes[sides].signed_distances(points[rows])) < _ON_SIDE
        found[sides[is_on]] = owners[rows[is_on]]
    return found
