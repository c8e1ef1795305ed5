"""Writes the text of a new map: a sealed room with a start and a light."""

import re
from pathlib import Path

import numpy as np

from ..formats.map.formatter import NO_TEXTURE, numbers
from ..formats.map.parser import parse_map
from ..formats.map.records import Entity, Pairs
from ..games.detection import empty_map
from ..games.entities import KeyValues
from ..games.profile import GameProfile
from ..options import UserPaths
from ..writing.context import WritingContext, dialect_of, with_keys
from ..writing.editor import MapEditor
from ..writing.mesh_brushes import box_brush
from .catalogue import Catalogue

# The corners of the space inside the room, and the thickness of its walls.
_LOW, _HIGH, _WALL = np.array([-192.0, -192, 0]), np.array([192.0, 192, 192]), 16
_START, _LIGHT = (-128, 0), (0, 0, 128)
# Words in the names of textures that suit the floor and the walls.
_FLOOR_WORDS, _WALL_WORDS = "floor|paving|tile|ground", "wall|brick|stone"
_TRIED_TEXTURES = 50


def new_map_text(path: Path, game: GameProfile, chosen: UserPaths) -> bytes:
    """The room has textures of the game, if any are found from `path`."""
    file = parse_map(empty_map(game, game.mapping.editor_format))
    # An editor finds a WAD beside the map only once the map names it.
    nearby = ";".join(sorted(each.name for each in path.parent.glob("*.[wW][aA][dD]")))
    catalogue = Catalogue(path, game, Entity(0, (("wad", nearby),)), chosen)
    floor, wall = (_plain_texture(catalogue, each) for each in (_FLOOR_WORDS, _WALL_WORDS))
    world = KeyValues(file.worldspawn)
    context = WritingContext(game, dialect_of(file, game), world, {}, catalogue.search.texture)

    editor = MapEditor(file)
    wads = catalogue.wad_key_with(wall, catalogue.wad_key_with(floor, ""))
    editor.pairs[0] = with_keys(editor.pairs[0], {"wad": wads or None})
    for axis in range(3):
        # The walls across a later axis cover the edges of those across an earlier one.
        margin = _WALL * (np.arange(3) < axis)
        for start in (_LOW[axis] - _WALL, _HIGH[axis]):
            low, high = _LOW - margin, _HIGH + margin
            low[axis], high[axis] = start, start + _WALL
            editor.add_primitives(0, [box_brush(low, high, floor if axis == 2 else wall, context)])

    rules, start_class = game.mapping, game.mapping.start_class
    feet = (catalogue.entity_class(start_class).box or (0,) * 6)[2]
    entities: list[Pairs] = [
        (("classname", start_class), ("origin", numbers([*_START, -feet])), ("angle", "0")),
        (
            ("classname", "light"),
            ("origin", numbers(_LIGHT)),
            *rules.light_keys,
            *rules.room_light_keys,
        ),
    ]
    for pairs in entities:
        name = editor.unused(f"{pairs[0][1]}_") if game.writing.has_unique_names else None
        editor.add_entity(with_keys(pairs, {game.entities.name_key: name}))
    return editor.result()[0]


def _plain_texture(catalogue: Catalogue, words: str) -> str:
    """Choose a texture that makes an ordinary wall, by preference one with `words` in its name."""
    names = sorted(catalogue.textures, key=lambda name: not re.search(words, name))
    tried = (catalogue.surface_type(name) for name in names[:_TRIED_TEXTURES])
    plain = [each.texture for each in tried if each.is_plain]
    # A shader's stages may glow or move.
    return min(plain, key=lambda each: bool(each.shader.stages)).name if plain else NO_TEXTURE
