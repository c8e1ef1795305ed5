"""Applies the content rules: how each face is drawn, and what each brush hides and seals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Ints, marked
from ...games.contents import LIQUIDS, Content
from ...materials.surface_types import SideType, SurfaceType, classify_side
from ...materials.textures import Texture
from ..entities.game_map import GameMap

_NO_CONTENT = Content.SOLID + 1


@dataclass(frozen=True, slots=True)
class Contents:
    surface_types: tuple[SurfaceType, ...]
    side_types: Ints
    patch_types: Ints
    is_tool_entity: Bools  # For each entity: none of its faces is drawn.
    # For each brush:
    kinds: Ints  # A `Content`.
    seals: Bools  # It keeps the outside out.
    encloses: Bools  # It is part of the world, and nothing that it shuts off can be seen.
    merges: Bools  # It has no faces against or inside brushes of its own kind.

    def are_tools(self, surface_types: Ints, entities: Ints) -> Bools:
        """Which of these faces the game does not draw."""
        is_tool = np.array([each.tool for each in self.surface_types], dtype=np.bool_)
        return is_tool[surface_types] | self.is_tool_entity[entities]


def find_contents(game_map: GameMap, textures: Sequence[Texture]) -> Contents:
    source, rules = game_map.source, game_map.game.contents
    sides = source.sides
    # The rules run once for each distinct texture and flags, and once for each patch's texture.
    flagged = np.flatnonzero(sides.has_flags)
    distinct: dict[tuple[int, ...], int] = {}
    side_rows = sides.textures.copy()
    side_rows[flagged] = [
        distinct.setdefault(tuple(row), len(textures) + len(distinct))
        for row in np.column_stack([sides.textures, sides.flags])[flagged].tolist()
    ]
    types = [classify_side(texture, None, rules) for texture in textures]
    types += [classify_side(textures[t], (c, f, v), rules) for t, c, f, v in distinct]

    patch_rows = np.array([patch.texture for patch in source.patches], dtype=np.int64)
    surface_types: dict[SurfaceType, int] = {}
    numbers = np.zeros(len(types), dtype=np.int64)
    for used in np.unique(np.concatenate([side_rows, patch_rows])):
        numbers[used] = surface_types.setdefault(types[used].surface, len(surface_types))

    classes = [entity.classname for entity in source.entities]
    is_tool_entity = np.array([bool(re.fullmatch(rules.tool_classes, c)) for c in classes], bool)
    return Contents(
        tuple(surface_types),
        numbers[side_rows],
        numbers[patch_rows],
        is_tool_entity,
        *_brush_contents(game_map, types, side_rows),
    )


def _brush_contents(
    game_map: GameMap, types: list[SideType], side_rows: Ints
) -> tuple[Ints, Bools, Bools, Bools]:
    source, game = game_map.source, game_map.game
    owners, count = source.sides.brushes, len(source.brushes.lines)

    def any_side(marks: list[bool]) -> Bools:
        return marked(owners[np.array(marks, dtype=np.bool_)[side_rows]], count)

    contents = [_NO_CONTENT if s.content is None else s.content for s in types]
    side_contents = np.array(contents, dtype=np.int64)[side_rows]
    kinds = np.full(count, Content.SOLID, dtype=np.int64)
    if game.has_shaders:
        np.minimum.at(kinds, owners, side_contents)
    else:
        # The first side that says anything decides.
        telling = np.flatnonzero(side_contents != _NO_CONTENT)[::-1]
        kinds[owners[telling]] = side_contents[telling]
        is_glazed = any_side([s.content is Content.WINDOW for s in types])
        kinds[is_glazed & (kinds == Content.SOLID)] = Content.WINDOW

    entities = source.brushes.entities
    world_classes = [
        game.contents.world_classes.get(entity.classname) for entity in source.entities
    ]
    seals = np.array([bool(c and c.seals) for c in world_classes], dtype=np.bool_)[entities]
    seals &= (kinds >= Content.SKY) & ~any_side([s.is_detail for s in types])
    strongest = np.array([c.strongest if c else Content.SOLID for c in world_classes], np.int64)
    has_holes = any_side([s.surface.cut_out or s.surface.texture.shader.translucent for s in types])
    limits = np.minimum(strongest[entities], np.where(has_holes, Content.WINDOW, Content.SOLID))
    kinds = np.where(kinds >= Content.SKY, np.minimum(kinds, limits), kinds)

    encloses = np.array([bool(c and c.encloses) for c in world_classes], dtype=np.bool_)[entities]
    encloses &= kinds >= Content.SKY

    keeps_faces = [bool(entity.number("_noclipfaces")) for entity in game_map.entities]
    is_drawn = any_side([not s.surface.tool for s in types])
    is_liquid = np.isin(kinds, LIQUIDS)
    # Shaders give unlike things one content, such as glass and a beam of light.
    stands_alone = (has_holes | game.has_shaders | (kinds < Content.MIST)) & is_drawn & ~is_liquid
    merges = ~stands_alone & ~np.array(keeps_faces, dtype=np.bool_)[entities]
    return kinds, seals, encloses, merges
