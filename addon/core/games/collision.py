"""Which entities stop the player, and which are volumes to be in."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from .contents import Content
from .keys import KeyValues

# What an entity is made of whatever its brushes are. The first that matches counts.
_CLASSES = {
    r"trigger_.*|func_(ladder|friction|buyzone|bomb_target|hostage_rescue)": Content.TRIGGER,
    r"func_(\w*illusionary\w*|areaportal|portal|monsterclip|aas_\w+|mortar_field)": Content.MIST,
    r"info_hullshape|_decal": Content.MIST,
}


def content_by_class(entity: KeyValues) -> Content | None:
    return next((c for name, c in _CLASSES.items() if re.fullmatch(name, entity.classname)), None)


def is_compiled_solid(entity: KeyValues) -> bool:
    """The compilers give a model collision only if they are told to."""
    if entity.classname == "misc_external_map":
        return "illusionary" not in entity.get("_external_map_classname")
    return entity.classname == "misc_model" and bool(int(entity.number("spawnflags")) & 2)


@dataclass(frozen=True, slots=True, kw_only=True)
class CollisionRules:
    # None leaves it to the entity's brushes. `MIST` stops nothing.
    content_of: Callable[[KeyValues], Content | None] = content_by_class
    has_solid_model: Callable[[KeyValues], bool] = is_compiled_solid
