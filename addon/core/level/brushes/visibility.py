"""Removes the parts of brush faces that cannot be seen, as the `surfaces` option asks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...geometry.surfaces import Surface
from ...memo import Memo
from ...problems import Problem, ProblemKind
from ...progress import start_stage
from ..entities.game_map import GameMap
from .contents import Contents
from .csg import (
    CrowdingError,
    amend_joining,
    amend_union,
    joined,
    outer_surface,
    priority_by_contents,
    unite,
)
from .hulls import BrushHulls
from .outside import OutsideFill, flood_map


def visible_surface(
    game_map: GameMap, hulls: BrushHulls, contents: Contents, memo: Memo, *, removes_outside: bool
) -> tuple[Surface | None, OutsideFill]:
    """Run the CSG union, and the outside fill if `removes_outside` is set.

    The surface's `sources` index the map's sides. If too many brushes cross for the union to
    finish, the surface is None and `OutsideFill.problem` says why.
    """
    source, layers = game_map.source, game_map.layers
    priority, fill = priority_by_contents(game_map, hulls, contents), OutsideFill()
    # NumPy releases the GIL, so the outside fill runs in a second thread during the union.
    beside = ThreadPoolExecutor(1)
    try:
        start_stage("Removing buried faces")
        flood = removes_outside and beside.submit(flood_map, game_map, hulls, contents, memo=memo)
        solids = np.flatnonzero(hulls.is_solid)
        fragments, faces = memo.call("union", unite, hulls, priority, solids, amend=amend_union)
        if flood:
            start_stage("Finding the outside")
            fill = flood.result()
    except CrowdingError as error:
        beside.shutdown()
        x, y, z = ((hulls.lows[error.brush] + hulls.highs[error.brush]) / 2).tolist()
        message = "so many brushes cross here that the union is given up, and every face is kept"
        line = int(source.brushes.lines[error.brush])
        problem = Problem(line, message, (x, y, z), kind=ProblemKind.GEOMETRY)
        return None, OutsideFill(problem=problem)
    finally:
        beside.shutdown(wait=False)

    start_stage("Merging faces")
    if fill.inside:
        # Remove outside faces only from the world. Brush entities may move into view, and the
        # editor's layers that are omitted from export take no part in the fill.
        is_fixed = (layers.is_world & ~layers.is_omitted)[source.brushes.entities]
        asked = np.flatnonzero((is_fixed & ~contents.is_fog_or_decal)[hulls.brushes[faces]])
        is_seen = fill.inside.sees(fragments.take(asked), hulls.planes.normals[faces[asked]])
        kept = np.delete(np.arange(len(faces)), asked[~is_seen])
        fragments, faces = fragments.take(kept), faces[kept]
    merged = memo.call("joining", joined, fragments, faces, hulls, priority, amend=amend_joining)
    return memo.call("skin", outer_surface, merged, hulls, priority), fill
