"""Paint: the materials, UVs and attributes that the user has set on a mesh.

Paint is stored on unconnected triangles in map space, with a value at each corner whatever the
layer's domain. So it can follow its brush side into any mesh, or be kept while that side has no
face.
"""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    cross,
    lengths,
    owners_of,
    pack_pairs,
    ranges,
    starts_of,
    unit,
)
from ..geometry.polygons import Planes
from ..level.source import SourceBrushes
from .successors import MIDDLE, Successors, are_rotated, find_rotation, nearest_sides


class Layer(NamedTuple):
    """One kind of per-element data: an attribute, a vertex group, materials or custom normals."""

    name: str
    domain: str
    data_type: str


class Triangles(NamedTuple):
    """Triangulated faces, with a row for each triangle."""

    points: Floats  # (n, 3, 3), in map units.
    faces: Ints
    sides: Ints  # The brush side's index, as in `FaceSources`, or -1 while it is unknown.
    has_edge: Bools  # (n, 3): True if the edge from this corner is a face edge, not a diagonal.

    def take(self, rows: Ints) -> "Triangles":
        return Triangles._make(column[rows] for column in self)

    def area_vectors(self) -> Floats:
        points = self.points
        return cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]) / 2


@dataclass(frozen=True, slots=True)
class Paint:
    triangles: Triangles
    # The points, moved with their brush but not resized. UVs use these, so that textures do not
    # stretch.
    unstretched: Floats
    primitives: Floats  # The row of `level_primitives` for each triangle's brush or patch.
    is_set: Bools  # Whether the user has set any value on the triangle's face.
    may_be_stored: Bools  # False if an object in Set Aside still has these values.
    layers: dict[Layer, Floats]  # Each is (n, 3, channels), with NaN where the user set no value.

    def __len__(self) -> int:
        return len(self.is_set)

    def take(self, rows: Ints) -> "Paint":
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        layers = {layer: values[rows] for layer, values in self.layers.items()}
        return Paint(self.triangles.take(rows), **columns, layers=layers)

    @staticmethod
    def join(parts: Sequence["Paint"]) -> "Paint":
        """Concatenate parts. Faces are renumbered, so that no two parts share a number."""
        starts = starts_of(np.array([part.triangles.faces.max(initial=0) + 1 for part in parts]))
        offsets = zip((part.triangles for part in parts), starts, strict=False)
        renumbered = [each._replace(faces=each.faces + start) for each, start in offsets]
        triangles = Triangles(*map(np.concatenate, zip(*renumbered, strict=True)))
        widths = {layer: values.shape[2] for part in parts for layer, values in part.layers.items()}
        layers = {}
        for layer, width in widths.items():
            values = [p.layers.get(layer, np.full((len(p), 3, width), np.nan)) for p in parts]
            layers[layer] = np.concatenate(values)
        columns = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _COLUMNS}
        return Paint(triangles, **columns, layers=layers)

    def to_bytes(self) -> bytes:
        own = self.triangles
        layers = {layer: each for layer, each in self.layers.items() if not np.isnan(each).all()}
        names = np.frombuffer(json.dumps(list(layers)).encode(), np.uint8)
        stream = io.BytesIO()
        arrays = names, own.points, own.faces, own.has_edge, self.primitives, *layers.values()
        for array in arrays:
            np.save(stream, np.asarray(array))
        return stream.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "Paint":
        stream = io.BytesIO(data)
        names, points, faces, has_edge, primitives = (np.load(stream) for _ in range(5))
        layers = {Layer(*row): np.load(stream) for row in json.loads(names.tobytes())}
        triangles = Triangles(points, faces, np.full_like(faces, -1), has_edge)
        all_true = faces >= 0
        return Paint(triangles, points, primitives, all_true, all_true, layers)


_COLUMNS = ("unstretched", "primitives", "is_set", "may_be_stored")


def carry_paint(
    paint: Paint, owners: Ints, successors: Successors, brushes: SourceBrushes, table: Floats
) -> Paint:
    """Move paint along with its brushes, and find the sides that it is on now.

    `owners` has each triangle's row of `successors.before`, and `table` is the new level's
    `level_primitives`. Paint whose brush is gone is returned unchanged.
    """
    before, after, links = successors
    continuing = np.argsort(links, kind="stable")[np.count_nonzero(links < 0) :]
    counts = np.bincount(links[continuing], minlength=len(before))
    rows = owners_of(counts[owners])
    news = continuing[ranges(starts_of(counts)[owners], counts[owners])]
    moved, old, new = paint.take(rows), before[owners[rows]], after[news]

    # The parts of a brush that was cut stay where they were.
    old = np.where((counts[owners[rows]] > 1)[:, np.newaxis], new, old)
    stretched, unstretched = _resized(moved.triangles.points, old[:, None], new[:, None])
    for brush in np.unique(news[are_rotated(old, new)]).tolist():
        own = np.flatnonzero(news == brush)
        start, end = old[own[0], MIDDLE], new[own[0], MIDDLE]
        points = _rotated(moved.triangles.take(own), start, end, brush, brushes)
        if points is not None:
            stretched[own] = unstretched[own] = points
    faces = np.unique(pack_pairs(moved.triangles.faces, news, len(after)), return_inverse=True)[1]
    triangles = moved.triangles._replace(points=stretched, faces=faces)
    triangles = triangles._replace(sides=_sides_of(triangles, news, brushes))
    moved = replace(moved, triangles=triangles, unstretched=unstretched, primitives=table[news])
    return Paint.join([moved, paint.take(np.flatnonzero(counts[owners] == 0))])


def _resized(points: Floats, old: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Map points from the `old` box to the `new` box. Returns (stretched, only translated)."""
    lows, highs = new[..., :3] - old[..., :3], new[..., 3:6] - old[..., 3:6]
    sizes = old[..., 3:6] - old[..., :3]
    growth = np.divide(highs - lows, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    shifts = np.median([lows, highs, np.zeros_like(lows)], axis=0)
    return points + lows + (points - old[..., :3]) * growth, points + shifts


def _rotated(
    triangles: Triangles, start: Floats, end: Floats, brush: int, brushes: SourceBrushes
) -> Floats | None:
    """Rotate triangles with a brush whose centre went from `start` to `end`, or return None."""
    vectors, planes = triangles.area_vectors(), brushes.hulls.planes[brushes.hulls.brushes == brush]
    is_wide, spokes = lengths(vectors) > 1, triangles.points - start
    if not is_wide.any():
        return None
    about_end = Planes(planes.normals, planes.distances - planes.normals @ end)
    rotation = find_rotation(spokes[is_wide], unit(vectors[is_wide]), about_end)
    return None if rotation is None else spokes @ rotation.T + end


def _sides_of(triangles: Triangles, primitives: Ints, brushes: SourceBrushes) -> Ints:
    """Find for each triangle the side of its brush whose normal is nearest to its face's."""
    normals = np.zeros((len(primitives), 3))
    np.add.at(normals, triangles.faces, triangles.area_vectors())
    return nearest_sides(unit(normals)[triangles.faces], primitives, brushes)
