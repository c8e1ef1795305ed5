"""Sorts objects into collections, so that a level's thousands can be found in the Outliner."""

import re
from functools import lru_cache

from ..nodes import Group

TOOL_FACES = Group("tools", "Tool Faces", hidden=True, omitted=True)
COLLISION = Group("collision", "Collision", hidden=True, omitted=True)
VOLUME_SHAPES = Group("volumes", "Volumes", hidden=True, omitted=True)
LIGHTS_OFF = Group("off", "Lights That Start Off", hidden=True, omitted=True)
BAKED_LIGHTS = Group("baked", "Baked Lights", hidden=True, omitted=True)

# A collection's name, and the classes that go in it. The first that matches counts.
_POINT_COLLECTIONS = {
    "Lights": r"light.*|worldspawn",
    "Player Starts": r"info_(player_.*|intermission|teleport_destination)|team_\w*(spawn|player)",
    "Monsters": r"(ms)?monster_.*|npc_.*|atdm:ai_.*",
    "Items": r"(item|weapon|ammo|holdable|key)_.*",
    "Paths": r"path_.*|func_splinemover",
    "Sounds": r"ambient_.*|(target_)?speaker",
    "Logic": r"(trigger|target|logic|game|multi)_.*",
    "Models": r"misc_(model|external_map)|func_static|env_model",
    "Other Entities": r".*",
}
_BRUSH_COLLECTIONS = {
    "": r"worldspawn|func_group",
    "Detail": r"func_detail.*",
    "Brush Entities": r".*",
}


def collection_for(classname: str, group: Group | None, *, has_faces: bool) -> Group | None:
    """The collection for an entity that its author put in `group`."""
    name = kind_of(classname, has_faces=has_faces)
    # A TrenchBroom group is small, and its author has already said what belongs together.
    if not name or (group and group.key.startswith("group")):
        return group
    return Group(name.lower(), name, group)


@lru_cache(maxsize=1024)
def kind_of(classname: str, *, has_faces: bool) -> str:
    """The name of its collection. The world and its groups have none."""
    patterns = _BRUSH_COLLECTIONS if has_faces else _POINT_COLLECTIONS
    return next(
        name for name, pattern in patterns.items() if re.fullmatch(pattern, classname, re.S)
    )
