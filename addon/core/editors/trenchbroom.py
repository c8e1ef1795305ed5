"""What TrenchBroom keeps in a map's `_tb_` keys: layers, groups, links and the files to load.

A layer or a group is a `func_group` entity, called a container here. Any entity, a container too,
names the container that it is in.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..identity import GroupId, GroupKind

# Gives the value of one of an entity's keys, or "" if it has no such key.
Get = Callable[[str], str]

# Worldspawn's keys for the entity definition file, the mods and the texture collections.
DEFINITIONS_KEY, MODS_KEY, TEXTURES_KEY = "_tb_def", "_tb_mod", "_tb_textures"
ID_KEY, NAME_KEY = "_tb_id", "_tb_name"
# Copies of a linked group have one value for the first key, and each its own matrix in the second.
LINK_KEY, LINK_MATRIX_KEY = "_tb_linked_group_id", "_tb_transformation"

_TYPE_KEY, _LAYER_STATE = "_tb_type", "_tb_layer_"
# These are the keys that name an entity's container, and also the values of a container's type.
_WORDS = {GroupKind.GROUP: "_tb_group", GroupKind.LAYER: "_tb_layer"}
_KINDS = {word: kind for kind, word in _WORDS.items()}
PARENT_KEYS = tuple(_KINDS)


class LayerState(NamedTuple):
    hidden: bool
    omitted: bool
    locked: bool


def container_id(get: Get) -> GroupId | None:
    """Return the layer or group that an entity is, or None for any other entity."""
    kind = _KINDS.get(get(_TYPE_KEY))
    return GroupId(kind, get(ID_KEY)) if kind else None


def parent_id(get: Get) -> GroupId | None:
    """Return the group or layer that an entity is in, or None for the default layer."""
    return next((GroupId(kind, get(key)) for key, kind in _KINDS.items() if get(key)), None)


def parent_keys(parent: GroupId | None) -> dict[str, str | None]:
    """Return the changes of keys that move an entity into a container. None removes a key."""
    return dict.fromkeys(PARENT_KEYS) | ({_WORDS[parent.kind]: parent.key} if parent else {})


def layer_state(get: Get) -> LayerState:
    """Read a layer's switches. Worldspawn holds those of the default layer."""
    states = ("hidden", "omit_from_export", "locked")
    return LayerState(*(get(_LAYER_STATE + state) == "1" for state in states))


def keys_for_copy(keys: Iterable[str], new_id: Callable[[], str]) -> dict[str, str | None]:
    """Return the changes that a copy of an entity needs: a container becomes an unlinked group."""
    keys, changes = list(keys), dict[str, str | None].fromkeys((LINK_KEY, LINK_MATRIX_KEY))
    if ID_KEY in keys:
        changes |= {ID_KEY: new_id(), _TYPE_KEY: _WORDS[GroupKind.GROUP]}
        changes |= dict.fromkeys(key for key in keys if key.startswith(_LAYER_STATE))
    return changes
