"""A map's brushes as solids in the world, and what is wrong with those that are none."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Bools, Floats, Ints, are_within, cross, dot, lengths
from ...formats.map.records import FaceFormat, MapFile, Sides
from ...geometry.corners import MAX_COORDINATE
from ...geometry.planes import Planes
from ...geometry.solids import MAX_SIDES, Fault, amend_solids, build_solids
from ...geometry.surfaces import Surface
from ...memo import Memo
from ...problems import Problem, ProblemKind
from ..entities.transforms import EntityTransforms

# Twice the area of the triangle that a side's three points make. Below this they are in a row.
MIN_CROSS_PRODUCT = 1e-9
# A side's points need not be near its brush, but no editor puts them beyond this.
MAX_NUMBER = 1e3 * MAX_COORDINATE

_FAULTS = {
    Fault.EMPTY: "its faces enclose no volume",
    Fault.OPEN: f"it is open on one side, or reaches beyond {MAX_COORDINATE:.0f} units",
    Fault.TOO_MANY_SIDES: f"it has more than {MAX_SIDES} faces",
}


@dataclass(frozen=True, slots=True)
class BrushSolids:
    surface: Surface  # Its sources are rows of the map's sides, ascending.
    planes: Planes  # For every side, in the world.
    file_normals: Floats  # For every side, before its entity turned it.
    is_solid: Bools  # For every brush.
    problems: tuple[Problem, ...]


def solve_brushes(source: MapFile, transforms: EntityTransforms, memo: Memo) -> BrushSolids:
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

    # At the side's first point, for the user to go and look.
    def problem(line: int, side: int, message: str) -> Problem:
        x, y, z = sides.planes[side, :3].tolist()
        is_point = is_valid[side] and sides.formats[side] != FaceFormat.BRUSH_DEF3
        return Problem(
            int(line), message, (x, y, z) if is_point else None, kind=ProblemKind.GEOMETRY
        )

    problems = [
        problem(sides.lines[side], side, "face skipped: its numbers give no plane")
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
    """Each side's plane, and whether it has one."""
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
