"""Classifies faces and brushes by their textures and flags, as the game's compiler does.

This decides how each face is drawn, and whether each brush is solid, water, clip and so on.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Ints, marked, pack_pairs
from ...games.contents import LIQUIDS, Content
from ...games.entities import HIDDEN, NORMAL
from ...materials.surface_types import EntityTraits, Flags, SideType, SurfaceType, classify_side
from ...materials.textures import Texture
from ..entities.game_map import EntityTable, GameMap

_NO_CONTENT = Content.SOLID + 1


@dataclass(frozen=True, slots=True)
class Contents:
    surface_types: tuple[SurfaceType, ...]
    side_types: Ints
    patch_types: Ints
    side_collision: Ints  # For each brush side, the `Content` that the player collides with.
    patch_collision: Ints
    is_tool_entity: Bools  # True for each entity whose faces are all invisible.
    # The remaining fields have one value per brush.
    kinds: Ints  # The brush's `Content`.
    seals: Bools  # The brush seals the level against the void.
    encloses: Bools  # The brush is an opaque part of the world, so the outside fill stops at it.
    # True if the brush merges with others of the same content: CSG removes the faces between them.
    merges: Bools
    is_invisible: Bools  # The brush is invisible, and hides no drawn faces.
    is_fog_or_decal: Bools  # Such a brush keeps all its faces, and hides no others.

    def are_tools(self, surface_types: Ints, entities: Ints) -> Bools:
        """Return True for each face that the game does not draw, such as a clip face."""
        is_tool = np.array([each.tool for each in self.surface_types], dtype=np.bool_)
        return is_tool[surface_types] | self.is_tool_entity[entities]


def find_contents(game_map: GameMap, textures: Sequence[Texture], side_textures: Ints) -> Contents:
    """Classify every side, patch and brush.

    `side_textures` has each side's index in `textures`, after terrain shaders are substituted.
    """
    source, rules = game_map.source, game_map.game.contents
    sides = source.sides
    # To save time, classify each combination of texture, flags and `EntityTraits` only once.
    flagged = np.flatnonzero(sides.has_flags)
    distinct: dict[tuple[int, ...], int] = {}
    side_rows = side_textures.copy()
    side_rows[flagged] = [
        distinct.setdefault(tuple(row), len(textures) + len(distinct))
        for row in np.column_stack([side_textures, sides.flags])[flagged].tolist()
    ]
    written: list[tuple[Texture, Flags | None]] = [(texture, None) for texture in textures]
    written += [(textures[t], (c, f, v)) for t, c, f, v in distinct]
    patches = np.array([(p.texture, p.entity) for p in source.patches], np.int64).reshape(-1, 2)
    all_traits, entity_traits = find_entity_traits(game_map)
    keys = pack_pairs(
        np.concatenate([side_rows, patches[:, 0]]),
        entity_traits[np.concatenate([source.brushes.entities[sides.brushes], patches[:, 1]])],
        len(all_traits),
    )
    used, rows = np.unique(keys, return_inverse=True)
    pairs = (
        (written[key // len(all_traits)], all_traits[key % len(all_traits)])
        for key in used.tolist()
    )
    types = [classify_side(texture, flags, traits, rules) for (texture, flags), traits in pairs]
    side_rows, patch_rows = np.split(rows, [len(side_rows)])
    side_rows = _with_whole_fogs(side_rows, sides.brushes, types)

    surface_types: dict[SurfaceType, int] = {}
    numbers = np.array(
        [surface_types.setdefault(each.surface, len(surface_types)) for each in types], np.int64
    )
    is_hidden = np.array([traits.render_mode.is_hidden for traits in all_traits], dtype=np.bool_)
    is_tool_entity = is_hidden[entity_traits]
    collision = np.array([each.collision for each in types], dtype=np.int64)
    return Contents(
        tuple(surface_types),
        numbers[side_rows],
        numbers[patch_rows],
        collision[side_rows],
        collision[patch_rows],
        is_tool_entity,
        *_brush_contents(game_map, types, side_rows, is_tool_entity),
    )


def _with_whole_fogs(side_rows: Ints, brushes: Ints, types: list[SideType]) -> Ints:
    """If one side of a brush is fog, make all its sides fog. A volume needs a closed mesh."""
    is_fog = np.array([each.surface.texture.shader.is_volume for each in types], dtype=np.bool_)
    sides = np.flatnonzero(is_fog[side_rows])
    fogs = np.full(brushes.max(initial=0) + 1, -1)
    fogs[brushes[sides]] = side_rows[sides]
    return np.where(fogs[brushes] < 0, side_rows, fogs[brushes])


def find_entity_traits(game_map: EntityTable) -> tuple[list[EntityTraits], Ints]:
    """Return the distinct `EntityTraits` in the map, and each entity's index in that list."""
    game, all_traits = game_map.game, {EntityTraits(): 0}
    numbers = np.zeros(len(game_map.entities), dtype=np.int64)
    for index in sorted(game_map.source.entities_with_geometry()):
        entity, is_world = game_map.entities[index], bool(game_map.layers.is_world[index])
        is_invisible = game.entities.invisible_key and entity.number(game.entities.invisible_key)
        if is_invisible or re.fullmatch(game.contents.tool_classes, entity.classname):
            mode = HIDDEN
        else:
            mode = NORMAL if is_world else game.entities.render_mode(entity)
        numbers[index] = all_traits.setdefault(EntityTraits(is_world, mode), len(all_traits))
    return list(all_traits), numbers


def _brush_contents(
    game_map: GameMap, types: list[SideType], side_rows: Ints, is_tool_entity: Bools
) -> tuple[Ints, Bools, Bools, Bools, Bools, Bools]:
    """Compute the per-brush fields of `Contents`, from `kinds` onward, in the order declared."""
    source, game = game_map.source, game_map.game
    side_brushes, count = source.sides.brushes, len(source.brushes.lines)

    def any_side(by_type: list[bool]) -> Bools:
        return marked(side_brushes[np.array(by_type, dtype=np.bool_)[side_rows]], count)

    contents = [_NO_CONTENT if s.content is None else s.content for s in types]
    side_contents = np.array(contents, dtype=np.int64)[side_rows]
    kinds = np.full(count, Content.SOLID, dtype=np.int64)
    if game.has_shaders:
        np.minimum.at(kinds, side_brushes, side_contents)
    else:
        # The first side that has a content decides the brush's content. The sides are reversed
        # because NumPy keeps the last of several assignments to one index.
        deciding = np.flatnonzero(side_contents != _NO_CONTENT)[::-1]
        kinds[side_brushes[deciding]] = side_contents[deciding]
        is_glazed = any_side([s.content is Content.WINDOW for s in types])
        kinds[is_glazed & (kinds == Content.SOLID)] = Content.WINDOW
        deciding = np.flatnonzero(np.array([s.overrides for s in types], np.bool_)[side_rows])[::-1]
        kinds[side_brushes[deciding]] = side_contents[deciding]

    entities = source.brushes.entities
    world_classes = [
        game.contents.world_classes.get(entity.classname) for entity in source.entities
    ]
    seals = np.array([bool(c and c.seals) for c in world_classes], dtype=np.bool_)[entities]
    seals &= (kinds >= Content.SKY) & ~any_side([s.is_detail for s in types])
    max_content = np.array([c.max_content if c else Content.SOLID for c in world_classes], np.int64)
    has_holes = any_side([s.surface.cut_out or s.surface.texture.shader.translucent for s in types])
    limits = np.minimum(max_content[entities], np.where(has_holes, Content.WINDOW, Content.SOLID))
    kinds = np.where(kinds >= Content.SKY, np.minimum(kinds, limits), kinds)

    encloses = np.array([bool(c and c.encloses) for c in world_classes], dtype=np.bool_)[entities]
    encloses &= kinds >= Content.SKY

    # Decide which invisible brushes may remove the drawn faces that they touch. Doing so leaves a
    # visible hole, and only some compilers do it.
    is_drawn = any_side([not s.surface.tool for s in types])
    may_hide = np.array([not c or c.invisible_hides_faces for c in world_classes], dtype=np.bool_)[
        entities
    ]
    may_hide &= game.contents.invisible_hides_faces & (kinds >= Content.SKY)
    may_hide &= ~any_side([s.surface.texture.is_tool for s in types])
    is_unseen = ~is_drawn | (is_tool_entity & game_map.layers.is_world)[entities]
    is_invisible = is_unseen & ~may_hide & (kinds >= Content.MIST) & ~np.isin(kinds, LIQUIDS)
    encloses &= seals | ~is_invisible

    keeps_faces = [bool(entity.number("_noclipfaces")) for entity in game_map.entities]
    is_liquid = np.isin(kinds, LIQUIDS)
    # In games with shaders, unrelated things such as glass and light beams have the same content.
    # So two drawn brushes keep the faces between them even if their contents are equal.
    stands_alone = (has_holes | game.has_shaders | (kinds < Content.MIST)) & is_drawn & ~is_liquid
    merges = ~stands_alone & ~np.array(keeps_faces, dtype=np.bool_)[entities]
    shaders = [each.surface.texture.shader for each in types]
    is_fog_or_decal = any_side([each.is_volume or each.polygon_offset for each in shaders])
    return kinds, seals, encloses, merges, is_invisible, is_fog_or_decal & (kinds < Content.SKY)
