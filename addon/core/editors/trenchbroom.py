"""What TrenchBroom keeps in a map's `_tb_` keys: layers, groups, links and the files to load.

A layer or a group is a `func_group` entity, called a container here. Every entity, including a
container, has a key that names the container that it is in.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..identity import GroupId, GroupKind

# A function that returns the value of an entity's key, or "" if the key is absent.
Get = Callable[[str], str]

# Worldspawn's keys for the entity definition file, the mods and the texture collections.
DEFINITIONS_KEY, MODS_KEY, TEXTURES_KEY = "_tb_def", "_tb_mod", "_tb_textures"
ID_KEY, NAME_KEY = "_tb_id", "_tb_name"
# All copies of a linked group have the same link id, and each has its own matrix.
LINK_KEY, LINK_MATRIX_KEY = "_tb_linked_group_id", "_tb_transformation"

_TYPE_KEY, _LAYER_STATE = "_tb_type", "_tb_layer_"
# Each string has two uses: as the key that holds the id of an entity's parent group or layer, and
# as the value of `_tb_type` on the group or layer itself.
_KIND_NAMES = {GroupKind.GROUP: "_tb_group", GroupKind.LAYER: "_tb_layer"}
_KINDS = {name: kind for kind, name in _KIND_NAMES.items()}
PARENT_KEYS = tuple(_KINDS)


class LayerState(NamedTuple):
    hidden: bool
    omitted: bool
    locked: bool


def container_id(get: Get) -> GroupId | None:
    """Return the entity's own id if it is a layer or a group, or else None."""
    kind = _KINDS.get(get(_TYPE_KEY))
    return GroupId(kind, get(ID_KEY)) if kind else None


def parent_id(get: Get) -> GroupId | None:
    """Return the group or layer that an entity is in, or None for the default layer."""
    return next((GroupId(kind, get(key)) for key, kind in _KINDS.items() if get(key)), None)


def parent_keys(parent: GroupId | None) -> dict[str, str | None]:
    """Return the key changes that move an entity into `parent`. A None value removes its key."""
    return dict.fromkeys(PARENT_KEYS) | ({_KIND_NAMES[parent.kind]: parent.key} if parent else {})


def layer_state(get: Get) -> LayerState:
    """Read whether a layer is hidden, omitted or locked. For the default layer, pass worldspawn."""
    states = ("hidden", "omit_from_export", "locked")
    return LayerState(*(get(_LAYER_STATE + state) == "1" for state in states))


def is_shared_by_copies(key: str, get: Get) -> bool:
    """Whether an entity's key must have the same value in all copies of its linked group."""
    return not key.startswith("_tb_") and key not in get("_tb_protected_properties").split(";")


def keys_for_copy(keys: Iterable[str], new_id: Callable[[], str]) -> dict[str, str | None]:
    """Return the key changes for a copy of an entity.

    A copy of a layer or a group becomes an unlinked group with a new id.
    """
    keys = list(keys)
    changes: dict[str, str | None] = {LINK_KEY: None, LINK_MATRIX_KEY: None}
    if ID_KEY in keys:
        changes |= {ID_KEY: new_id(), _TYPE_KEY: _KIND_NAMES[GroupKind.GROUP]}
        changes |= dict.fromkeys(key for key in keys if key.startswith(_LAYER_STATE))
    return changes
