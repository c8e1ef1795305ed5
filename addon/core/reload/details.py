"""Detail: what the user has set on a mesh's faces, corners, edges and vertices.

It is held on loose triangles in the map's space, with a value at each corner whatever its domain.
So it can follow its brush side into any mesh, or wait while that side has no face.
"""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    cross,
    dot,
    lengths,
    owners_of,
    pack_pairs,
    ranges,
    starts_of,
    unit,
)
from ..geometry.polygons import Planes
from ..level.source import SourceBrushes
from .primitives import MIDDLE, Successors, are_turned, find_turn

# A side has turned into one that faces within 60 degrees of its own direction.
_LEAST_COSINE = 0.5


class Layer(NamedTuple):
    """An attribute, a vertex group, the materials or the custom normals."""

    name: str
    domain: str
    data_type: str


@dataclass(frozen=True, slots=True)
class Triangles:
    """A row for each triangle of some faces."""

    points: Floats  # (n, 3, 3), in map units.
    faces: Ints
    sides: Ints  # As in `FaceSources`; -1 until that is known.
    has_edge: Bools  # (n, 3) the way from each corner to the next is an edge of the face.

    def take(self, rows: Ints) -> "Triangles":
        return Triangles(*(getattr(self, each.name)[rows] for each in fields(self)))

    def area_vectors(self) -> Floats:
        return (
            cross(self.points[:, 1] - self.points[:, 0], self.points[:, 2] - self.points[:, 0]) / 2
        )


@dataclass(frozen=True, slots=True)
class Details:
    triangles: Triangles
    # Where they were before their brush was resized. A texture goes on, and does not stretch.
    unstretched: Floats
    primitives: Floats  # What its brush or patch is recognised by.
    is_set: Bools  # Its face has something of the user's.
    may_wait: Bools  # It has no other home than this.
    layers: dict[Layer, Floats]  # Each (n, 3, channels), with NaN where the map decides.

    def __len__(self) -> int:
        return len(self.is_set)

    def take(self, rows: Ints) -> "Details":
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        layers = {layer: values[rows] for layer, values in self.layers.items()}
        return Details(self.triangles.take(rows), **columns, layers=layers)

    @staticmethod
    def join(parts: Sequence["Details"]) -> "Details":
        """With the faces numbered anew, so that no two parts share one."""
        starts = starts_of(np.array([part.triangles.faces.max(initial=0) + 1 for part in parts]))
        soups = [
            replace(p.triangles, faces=p.triangles.faces + s)
            for p, s in zip(parts, starts, strict=False)
        ]
        triangles = Triangles(
            *(np.concatenate([getattr(s, each.name) for s in soups]) for each in fields(Triangles))
        )
        widths = {layer: values.shape[2] for part in parts for layer, values in part.layers.items()}
        layers = {
            layer: np.concatenate(
                [p.layers.get(layer, np.full((len(p), 3, width), np.nan)) for p in parts]
            )
            for layer, width in widths.items()
        }
        columns = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _COLUMNS}
        return Details(triangles, **columns, layers=layers)

    def to_bytes(self) -> bytes:
        own = self.triangles
        layers = {
            layer: values for layer, values in self.layers.items() if not np.isnan(values).all()
        }
        names = np.frombuffer(json.dumps(list(layers)).encode(), np.uint8)
        stream = io.BytesIO()
        for array in (
            names,
            own.points,
            own.faces,
            own.has_edge,
            self.primitives,
            *layers.values(),
        ):
            np.save(stream, np.asarray(array))
        return stream.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "Details":
        stream = io.BytesIO(data)
        names, points, faces, has_edge, primitives = (np.load(stream) for _ in range(5))
        layers = {Layer(*row): np.load(stream) for row in json.loads(names.tobytes())}
        triangles, yes = Triangles(points, faces, np.full_like(faces, -1), has_edge), faces >= 0
        return Details(triangles, points, primitives, yes, yes, layers)


_COLUMNS = ("unstretched", "primitives", "is_set", "may_wait")


def carry(
    details: Details, owners: Ints, successors: Successors, brushes: SourceBrushes, table: Floats
) -> Details:
    """Move detail with its brushes, and name the sides that it is on now.

    `owners` has each triangle's row of `successors.before`. One whose brush is gone stays as it is.
    `table` is the level's own.
    """
    before, after, links = successors
    heirs = np.argsort(links, kind="stable")[np.count_nonzero(links < 0) :]
    counts = np.bincount(links[heirs], minlength=len(before))
    rows = owners_of(counts[owners])
    news = heirs[ranges(starts_of(counts)[owners], counts[owners])]
    moved, old, new = details.take(rows), before[owners[rows]], after[news]

    # The parts of a brush that was cut stay where they were.
    old = np.where((counts[owners[rows]] > 1)[:, np.newaxis], new, old)
    stretched, unstretched = _resized(
        moved.triangles.points, old[:, np.newaxis], new[:, np.newaxis]
    )
    for brush in np.unique(news[are_turned(old, new)]).tolist():
        own = np.flatnonzero(news == brush)
        points = _turned(
            moved.triangles.take(own), old[own[0], MIDDLE], new[own[0], MIDDLE], brush, brushes
        )
        if points is not None:
            stretched[own] = unstretched[own] = points
    faces = np.unique(pack_pairs(moved.triangles.faces, news, len(after)), return_inverse=True)[1]
    triangles = replace(moved.triangles, points=stretched, faces=faces)
    triangles = replace(triangles, sides=_sides_of(triangles, news, brushes))
    moved = replace(moved, triangles=triangles, unstretched=unstretched, primitives=table[news])
    return Details.join([moved, details.take(np.flatnonzero(counts[owners] == 0))])


def _resized(points: Floats, old: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Points from one box to another: stretched, and only moved as far as the whole box has."""
    lows, highs = new[..., :3] - old[..., :3], new[..., 3:6] - old[..., 3:6]
    sizes = old[..., 3:6] - old[..., :3]
    growth = np.divide(highs - lows, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    shifts = np.median([lows, highs, np.zeros_like(lows)], axis=0)
    return points + lows + (points - old[..., :3]) * growth, points + shifts


def _turned(
    triangles: Triangles, start: Floats, end: Floats, brush: int, brushes: SourceBrushes
) -> Floats | None:
    """The points of a brush whose middle has gone from `start` to `end`, if it was turned too."""
    vectors, planes = triangles.area_vectors(), brushes.hulls.planes[brushes.hulls.brushes == brush]
    is_wide, spokes = lengths(vectors) > 1, triangles.points - start
    if not is_wide.any():
        return None
    about_end = Planes(planes.normals, planes.distances - planes.normals @ end)
    turn = find_turn(spokes[is_wide], unit(vectors[is_wide]), about_end)
    return None if turn is None else spokes @ turn.T + end


def _sides_of(triangles: Triangles, primitives: Ints, brushes: SourceBrushes) -> Ints:
    """For each triangle, the side of its brush that faces most nearly as its face does."""
    hulls, brush_count = brushes.hulls, brushes.count
    sides = np.where(
        primitives < brush_count, -1, primitives - brush_count + len(brushes.side_textures)
    )
    normals = np.zeros((len(primitives), 3))
    np.add.at(normals, triangles.faces, triangles.area_vectors())
    flat = np.flatnonzero(primitives < brush_count)
    faces, counts = hulls.faces_of(primitives[flat])
    cosines = dot(
        hulls.planes.normals[faces], unit(normals)[triangles.faces[flat]].repeat(counts, axis=0)
    )
    best = np.lexsort((-cosines, owners_of(counts)))[starts_of(counts)[:-1]]
    sides[flat] = np.where(cosines[best] > _LEAST_COSINE, hulls.sides[faces[best]], -1)
    return sides
