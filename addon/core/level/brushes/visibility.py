"""Chooses the parts of the brushes' faces that the `surfaces` option keeps."""

from collections.abc import Generator

import numpy as np

from ...geometry.surfaces import Surface
from ...memo import Memo
from ...problems import Problem, ProblemKind
from ..entities.game_map import GameMap
from .amending import amend_joining, amend_union
from .contents import Contents
from .csg import CrowdingError, joined, priority_by_contents, skin_of, unite
from .hulls import BrushHulls
from .outside import OutsideFill, flood_map


def visible_surface(
    game_map: GameMap, hulls: BrushHulls, contents: Contents, memo: Memo, *, removes_outside: bool
) -> Generator[str, None, tuple[Surface | None, OutsideFill]]:
    """The union, with the map's sides as its sources; or no surface, and the reason why."""
    source, layers = game_map.source, game_map.layers
    priority, fill = priority_by_contents(game_map, hulls, contents), OutsideFill()
    try:
        yield "Removing buried faces"
        fragments, faces = memo.call(
            "union", unite, hulls, priority, np.flatnonzero(hulls.is_solid), amend=amend_union
        )
        if removes_outside:
            yield "Finding the outside"
            fill = flood_map(game_map, hulls, contents, memo=memo)
    except CrowdingError as error:
        x, y, z = ((hulls.lows[error.brush] + hulls.highs[error.brush]) / 2).tolist()
        message = "so many brushes cross here that the union is given up, and every face is kept"
        line = int(source.brushes.lines[error.brush])
        problem = Problem(line, message, (x, y, z), kind=ProblemKind.GEOMETRY)
        return None, OutsideFill(problem=problem)

    yield "Merging faces"
    if fill.inside:
        # Doors and platforms move, and an omitted layer is no part of the game.
        is_fixed = (layers.is_world & ~layers.is_omitted)[source.brushes.entities]
        asked = np.flatnonzero((is_fixed & ~contents.is_alone)[hulls.brushes[faces]])
        is_seen = fill.inside.sees(fragments.take(asked), hulls.planes.normals[faces[asked]])
        kept = np.delete(np.arange(len(faces)), asked[~is_seen])
        fragments, faces = fragments.take(kept), faces[kept]
    merged = memo.call("joining", joined, fragments, faces, hulls, priority, amend=amend_joining)
    return memo.call("skin", skin_of, merged, hulls, priority), fill
