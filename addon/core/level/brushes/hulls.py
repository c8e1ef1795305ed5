"""Builds a convex polyhedron, or "hull", from the planes of each brush."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    are_within,
    batches,
    cross,
    dot,
    lengths,
    marked,
    owners_of,
    ranges,
    starts_of,
)
from ...formats.map.records import FaceFormat, MapFile, Sides
from ...geometry.boxes import BoxIndex
from ...geometry.corners import MAX_COORDINATE
from ...geometry.polygons import Planes, Polygons, merge_bounds
from ...geometry.solids import MAX_SIDES, Fault, amend_solids, build_solids
from ...geometry.surfaces import Surface
from ...memo import Memo
from ...problems import Problem, ProblemKind
from ..entities.game_map import EntityTransforms, GameMap

# A side's three points are collinear if twice the area of their triangle is below this.
MIN_CROSS_PRODUCT = 1e-9
# Limit on the coordinates of a side's three points. They may lie far from the brush, but no editor
# puts them this far out.
MAX_NUMBER = 1e3 * MAX_COORDINATE

_FAULTS = {
    Fault.EMPTY: "its faces enclose no volume",
    Fault.OPEN: f"it is open on one side, or reaches beyond {MAX_COORDINATE:.0f} units",
    Fault.TOO_MANY_SIDES: f"it has more than {MAX_SIDES} faces",
}

# The number of planes that are tested at once. It limits memory use.
PLANES_PER_BATCH = 1 << 19


@dataclass(frozen=True, slots=True)
class BrushSolids:
    # The faces of all the brushes. `surface.sources` has the index of each face's brush side, in
    # ascending order.
    surface: Surface
    planes: Planes  # Every side's plane in world space.
    file_normals: Floats  # Every side's normal as written, before its entity's rotation.
    is_solid: Bools  # True for each brush that encloses a volume.
    problems: tuple[Problem, ...]


def solve_brushes(source: MapFile, transforms: EntityTransforms, memo: Memo) -> BrushSolids:
    """Build a solid from each brush's planes, and report the sides and brushes that are skipped."""
    sides = source.sides
    written, is_valid = planes_as_written(sides)
    entities = source.brushes.entities[sides.brushes]
    planes = transforms.planes_to_world(
        written, entities, is_local=sides.formats == FaceFormat.BRUSH_DEF3
    )
    rows = np.flatnonzero(is_valid)
    solids = memo.call(
        "solids",
        build_solids,
        planes[rows],
        sides.brushes[rows],
        len(source.brushes.lines),
        amend=amend_solids,
    )

    # Give each problem the position of the side's first point, so that the user can find it in the
    # level.
    def problem(line: int, side: int, message: str) -> Problem:
        x, y, z = sides.planes[side, :3].tolist()
        is_point = is_valid[side] and sides.formats[side] != FaceFormat.BRUSH_DEF3
        position = (x, y, z) if is_point else None
        return Problem(int(line), message, position, kind=ProblemKind.GEOMETRY)

    problems = [
        problem(sides.lines[side], side, "face skipped: its numbers define no plane")
        for side in np.flatnonzero(~is_valid).tolist()
    ]
    problems += [
        problem(sides.lines[side], side, "face skipped: its brush already has this plane")
        for side in rows[solids.repeated]
    ]
    for brush in np.flatnonzero(solids.faults):
        line, side = int(source.brushes.lines[brush]), _first_side(sides.brushes, int(brush))
        message = f"brush skipped: {_FAULTS[Fault(solids.faults[brush])]}"
        problems.append(
            Problem(line, "brush skipped: it has no faces", kind=ProblemKind.GEOMETRY)
            if side is None
            else problem(line, side, message)
        )
    surface = replace(solids.surface, sources=rows[solids.surface.sources])
    return BrushSolids(surface, planes, written.normals, solids.faults == 0, tuple(problems))


def _first_side(owners: Ints, brush: int) -> int | None:
    side = int(np.searchsorted(owners, brush))
    return side if side < len(owners) and owners[side] == brush else None


def planes_as_written(sides: Sides) -> tuple[Planes, Bools]:
    """Return each side's plane as written in the file, and a mask of the valid planes."""
    is_sane = are_within(sides.planes, MAX_NUMBER)
    numbers = np.where(is_sane[:, np.newaxis], sides.planes, 0.0)
    first, second, third = numbers[:, 0:3], numbers[:, 3:6], numbers[:, 6:9]
    is_equation = sides.formats == FaceFormat.BRUSH_DEF3
    normals = np.where(is_equation[:, np.newaxis], first, cross(first - second, third - second))
    distances = np.where(is_equation, -numbers[:, 3], dot(normals, first))
    sizes = lengths(normals)
    is_valid = sizes > MIN_CROSS_PRODUCT
    sizes[~is_valid] = 1.0
    return Planes(normals / sizes[:, np.newaxis], distances / sizes), is_valid


@dataclass(frozen=True, slots=True)
class BrushHulls:
    # One entry per face, sorted by brush:
    polygons: Polygons
    planes: Planes
    sides: Ints
    brushes: Ints
    face_lows: Floats
    face_highs: Floats
    # One entry per brush:
    # The index of the brush's first face. A brush that encloses no volume has no faces.
    starts: Ints
    lows: Floats
    highs: Floats

    @property
    def is_solid(self) -> Bools:
        """True for each brush that encloses a volume."""
        return np.diff(self.starts) > 0

    def faces_of(self, brushes: Ints) -> tuple[Ints, Ints]:
        """Return the concatenated face indices of these brushes, and each brush's face count."""
        counts = self.starts[brushes + 1] - self.starts[brushes]
        return ranges(self.starts[brushes], counts), counts

    def grown(self, distance: float) -> "BrushHulls":
        """Return the hulls with every plane moved outward by `distance`."""
        planes = Planes(self.planes.normals, self.planes.distances + distance)
        count = len(self.lows)
        surface = build_solids(planes, self.brushes, count).surface
        rows = surface.sources
        return hulls_of(
            surface.polygons(), planes[rows], self.sides[rows], self.brushes[rows], count
        )

    def contain(self, brushes: Ints, points: Floats, margin: float) -> Bools:
        """Return True for each point that is inside one of `brushes`, or within `margin` of one."""
        index = BoxIndex(self.lows[brushes] - margin, self.highs[brushes] + margin)
        inside = np.zeros(len(points), dtype=np.bool_)
        sizes = np.diff(self.starts)[brushes]
        for near, items in index.overlaps(points, points):
            for batch in batches(sizes[items], PLANES_PER_BATCH):
                rows = batch.start + np.flatnonzero(~inside[near[batch]])
                faces, counts = self.faces_of(brushes[items[rows]])
                pairs = owners_of(counts)
                in_front = self.planes[faces].signed_distances(points[near[rows[pairs]]]) > margin
                inside[near[rows[~marked(pairs[in_front], len(rows))]]] = True
        return inside


def find_hulls(source: MapFile, solids: BrushSolids) -> BrushHulls:
    sides = solids.surface.sources
    brushes, count = source.sides.brushes[sides], len(source.brushes.lines)
    return hulls_of(solids.surface.polygons(), solids.planes[sides], sides, brushes, count)


def hulls_of(
    polygons: Polygons, planes: Planes, sides: Ints, brushes: Ints, count: int
) -> BrushHulls:
    bounds = polygons.bounds()
    starts = starts_of(np.bincount(brushes, minlength=count))
    return BrushHulls(
        polygons, planes, sides, brushes, *bounds, starts, *merge_bounds(*bounds, brushes, count)
    )


def primitive_bounds(game_map: GameMap, hulls: BrushHulls) -> tuple[Floats, Floats]:
    """Return the low and high corners of each brush's bounding box, and then of each patch's."""
    patches = game_map.source.patches
    unset = np.full((len(patches), 3), np.inf)
    lows, highs = np.vstack([hulls.lows, unset]), np.vstack([hulls.highs, -unset])
    for row, patch in enumerate(patches, len(hulls.lows)):
        points = patch.points[..., :3].reshape(-1, 3)
        if (np.abs(points) <= MAX_COORDINATE).all():
            points = game_map.transforms.rotate(points, np.full(len(points), patch.entity))
            lows[row], highs[row] = points.min(axis=0), points.max(axis=0)
    return lows, highs
