"""Places a camera where the player enters the level."""

import re
from collections.abc import Sequence

from ...games.entities import GameEntity
from ...geometry.rotations import facing, transform
from ...identity import Part, Role
from ..nodes import Camera, Node

_SPAWNS = ("info_player_start", "info_player_deathmatch")
_INTERMISSIONS = ("info_intermission", "info_player_intermission")
# Team games and mods have many classes of spawn point. Nearly all contain one of these strings.
_OTHER_SPAWNS = ("info_player_", "player_spawn", "team_ctf_redspawn", "team_ctf_bluespawn")
# Spawn classes of custom games, such as player, player_human, PlayerStart or spawn_point. Classes
# such as audio_player and player_trigger must not match.
_CUSTOM_SPAWN = re.compile(
    r"((info|point|entity|actor|char|spawn)_?)?player(?!.*(trigger|clip|strip|saved|kill|block)).*"
    r"|((info|point)_?)?(spawn|start)(_?(point|pos\w*))?"
)


def viewpoint(entities: Sequence[GameEntity]) -> GameEntity | None:
    """Choose the entity that the camera looks from."""
    ranks = {name: rank for rank, name in enumerate(_SPAWNS + _INTERMISSIONS)}
    classes = {entity.classname for entity in entities}
    others = {name for name in classes if any(word in name for word in _OTHER_SPAWNS)}
    ranks = dict.fromkeys(others, len(ranks)) | ranks
    if classes.isdisjoint(ranks):
        entities = [e for e in entities if e.get("origin") and _CUSTOM_SPAWN.fullmatch(e.classname)]
        ranks = {each.classname: "player" not in each.classname for each in entities}
    # Prefer a start with no targetname, since a named start is for arriving from a specific level.
    return min(
        (entity for entity in entities if entity.classname in ranks),
        key=lambda entity: (ranks[entity.classname], bool(entity.get("targetname"))),
        default=None,
    )


def camera_node(entities: Sequence[GameEntity], eye_height: float) -> Node | None:
    entity = viewpoint(entities)
    if entity is None:
        return None
    eye, rotation = entity.origin, entity.rotation
    if entity.classname not in _INTERMISSIONS:
        eye[2] += eye_height
    elif (offset := entity.offset_to_target()) is not None:
        rotation = facing(offset)
    # Leave the entity's keys off the camera. They are already on the spawn's empty, and a script
    # that searches by key should find each spawn only once.
    return Node("Player View", None, Role(Part.CAMERA), transform(rotation, eye), Camera())
