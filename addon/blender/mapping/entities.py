"""Adds point entities, and makes an entity's object show its keys as soon as they change.

Both import a tiny map that has only that entity, so the object is what a real import would make.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Euler, Matrix, Vector

from ...core.editors import trenchbroom
from ...core.files.maps import map_bytes
from ...core.formats.definitions.expressions import number_of
from ...core.formats.map.formatter import entity_text, numbers, plain_key, plain_text
from ...core.formats.text import encode_exactly
from ...core.identity import Part
from ...core.level.pipeline import load_level
from ...core.problems import BrushworkError
from ..assets import AssetLinks, gather_assets
from ..entities import classname_of, keys_of, name_of, set_key
from ..importer.materials import LevelMaterials
from ..importer.models import ModelCollections
from ..importer.object_settings import has_setting, owner_of, read_setting, write_setting
from ..importer.object_specs import ObjectSpec, object_spec
from ..importer.objects import ObjectBuilder, entity_keys
from ..map_import import user_paths
from ..paths import resolve_paths
from ..reload.poses import editor_matrix, set_world_matrix
from ..stored import StoredMap
from ..tools import UNBAKED_TOOLS
from .active_map import add_to_map, catalogue_of, forget_catalogues

# The comments and the version line at the top of a map.
_HEADER = re.compile(rb"(?:\s*(?://|Version)[^\n]*\n)*")
# Typing one of these keys overrules the user's own rotation, or the lamp's power.
_ROTATION_KEYS = ("angle", "angles", "mangle", "rotation")
_STRENGTH_KEYS = ("light", "_light")
_USUAL_BOX = (-8, -8, -8, 8, 8, 8)
_SNAP_DEPTH = 12  # In map units.


class _Preview:
    """What an import would make of some entities, given by their keys."""

    def __init__(self, stored: StoredMap, entities: Sequence[Mapping[str, str]]) -> None:
        world = {**dict(catalogue_of(stored).world.pairs), "classname": "worldspawn"}
        start = {"classname": "info_player_start"}  # This takes the camera, which has no box.
        texts = [entity_text(map(_plain_pair, each.items())) for each in (world, start, *entities)]
        header = _HEADER.match(map_bytes(stored.path))
        data = (header[0] if header else b"") + encode_exactly("\n".join(texts))
        options = replace(stored.options, game=stored.values["game"], surfaces="BRUSHES")
        options = replace(options, lighting="LAMPS", collision="NONE")
        assets, _ = gather_assets(bpy.context.scene, resolve_paths(options.assets))
        chosen = user_paths(options)
        self._level = load_level(stored.path, options, chosen, assets, UNBAKED_TOOLS, data=data)
        links = AssetLinks()
        self.materials = LevelMaterials(self._level, links, stored.token)
        self.models = ModelCollections(self._level, self.materials, links)

    def specs(self, index: int) -> list[ObjectSpec]:
        """List the objects of one entity: its lamp if it has one, and its empty or model."""
        level, parts = self._level, (Part.LIGHT, Part.EMPTY, Part.MODEL)
        own = (each for each in level.nodes if each.entity is level.source.entities[index + 2])
        nodes = [each for each in own if each.role.part in parts]
        nodes.sort(key=lambda each: parts.index(each.role.part))
        return [object_spec(each, self.materials, self.models, level.options) for each in nodes]


def _plain_pair(pair: tuple[str, str]) -> tuple[str, str]:
    return plain_key(pair[0]), plain_text(pair[1])


def add_entity(stored: StoredMap, classname: str, origin: Sequence[float]) -> Object:
    """Add a point entity at `origin`, in map units."""
    catalogue = catalogue_of(stored)
    keys = {"classname": classname, "origin": numbers(round(each, 3) for each in origin)}
    if flags := catalogue.entity_class(classname).default_flags:
        keys["spawnflags"] = str(flags)
    if classname.lower() == "light":
        keys |= catalogue.game.mapping.light_keys
    preview = _Preview(stored, [keys])
    builder = ObjectBuilder(preview.materials, preview.models, entity_keys(), stored.options.scale)
    if not (specs := preview.specs(0)):
        raise BrushworkError(f"{classname} is no point entity")
    added, *models = map(builder.build_one, specs)
    for model in models:  # A torch's model follows its lamp.
        add_to_map(model, stored)
        model.parent, model.matrix_parent_inverse = added, added.matrix_world.inverted_safe()
        model.hide_select = True
    add_to_map(added, stored)
    return added


def clear_of_walls(stored: StoredMap, classname: str, origin: Sequence[float]) -> list[float]:
    """Push an entity's origin away from any floor, wall or ceiling that is inside its box."""
    box = catalogue_of(stored).entity_class(classname).box or _USUAL_BOX
    scene: Any = bpy.context.scene
    scale, depsgraph, place = (
        stored.options.scale,
        bpy.context.evaluated_depsgraph_get(),
        Vector(origin),
    )
    for axis, sign in product((2, 0, 1, 2), (-1, 1)):
        direction, reach = Vector(sign * np.eye(3)[axis]), max(sign * box[axis + 3 * (sign > 0)], 0)
        # Start a little way back, since the origin may have snapped to a point inside the wall.
        start = place - direction * _SNAP_DEPTH
        is_hit, point, normal, *_ = scene.ray_cast(
            depsgraph, start * scale, direction, distance=(_SNAP_DEPTH + reach + 1) * scale
        )
        if is_hit and normal.dot(direction) < -0.5:
            place[axis] = round(point[axis] / scale - sign * reach)
    return list(place[:])


def shown_keys(target: Object) -> dict[str, str]:
    """Return an entity's keys. If the user has turned it, `angle` is what Write Back will write."""
    keys = keys_of(target)
    if target.type == "EMPTY" and keys.keys().isdisjoint(_ROTATION_KEYS[1:]) and "origin" in keys:
        ahead, _, up = editor_matrix(target)[:3, :3].T
        yaw = round(math.degrees(math.atan2(ahead[1], ahead[0])), 2) % 360
        is_turned = abs((yaw - number_of(keys.get("angle", "")) + 180) % 360 - 180) > 0.01
        if is_turned and np.allclose(up[:2], 0, atol=1e-4):
            keys["angle"] = numbers([yaw])
    return keys


def change_key(target: Object, stored: StoredMap, key: str, value: str) -> None:
    """Set or remove a key, and update the entity's model, rotation or lamp to match."""
    if not entity_keys().can_name(key):
        raise BrushworkError(f'"{key}" cannot be the name of a key in Blender')
    before = keys_of(target)
    set_key(target, key, value.strip())
    key = key.lower()
    if classname_of(target) == "worldspawn":
        forget_catalogues()
    elif (
        "game" in stored.values
        and target.type in ("EMPTY", "LIGHT")
        and key not in ("targetname", "name")
    ):
        _show_change(target, stored, before, key)


def _show_change(target: Object, stored: StoredMap, before: dict[str, str], key: str) -> None:
    """Apply only what the key changes, so that the user's other edits of the object stay."""
    versions = [_at_present_place(target, stored, each) for each in (before, keys_of(target))]
    aims = {each.get("target") for each in versions} - {None}
    named = (each for each in stored.root.all_objects if aims and each.type == "EMPTY")
    others = [(each, keys_of(each)) for each in named]
    aimed_at = [_at_present_place(e, stored, keys) for e, keys in others if name_of(keys) in aims]
    preview = _Preview(stored, [*versions, *aimed_at])
    old, new = (next(iter(preview.specs(index)), None) for index in (0, 1))
    if old and new and (new.node.role.part is Part.LIGHT) == (target.type == "LIGHT"):
        _update_pose(target, old, new, is_typed=key in _ROTATION_KEYS)
        _update_settings(target, old, new, is_typed=key in _STRENGTH_KEYS)
        if old.record.state.model != new.record.state.model and target.type == "EMPTY":
            preview.models.show(target, new.node)
    preview.materials.discard_unused(())


def _at_present_place(target: Object, stored: StoredMap, keys: dict[str, str]) -> dict[str, str]:
    origin = numbers((editor_matrix(target)[:3, 3] / stored.options.scale).round(3))
    return {k: v for k, v in keys.items() if k not in trenchbroom.PARENT_KEYS} | {"origin": origin}


def _update_pose(target: Object, old: ObjectSpec, new: ObjectSpec, *, is_typed: bool) -> None:
    before, after = old.record.state, new.record.state
    has_rotation, has_scale = (
        is_typed or before.rotation != after.rotation,
        before.scale != after.scale,
    )
    if has_rotation or has_scale:
        location, rotation, scale = Matrix(editor_matrix(target).tolist()).decompose()
        turned: Any = Euler(after.rotation) if has_rotation else rotation
        matrix = Matrix.LocRotScale(location, turned, after.scale if has_scale else scale)
        set_world_matrix(target, np.array(matrix))


def _update_settings(target: Object, old: ObjectSpec, new: ObjectSpec, *, is_typed: bool) -> None:
    before = old.record.state.settings
    for name, value in new.record.state.settings.items():
        owner, base = owner_of(target, name), before.get(name)
        is_power = name == "energy"
        if not has_setting(owner, name) or (value == base and not (is_power and is_typed)):
            continue
        # Another key, such as a colour, changes the power in proportion to what the user has set.
        factor = read_setting(owner, name).value / base if is_power and base and not is_typed else 0
        write_setting(owner, name, value * factor if factor else value)


def link(sources: Sequence[Object], target: Object, stored: StoredMap) -> str:
    """Make each source target `target`, which gets a name if it has none. Returns the name."""
    game = catalogue_of(stored).game
    for each in (*sources, target):
        if classname_of(each) in ("", *game.contents.world_classes):
            raise BrushworkError(f'"{each.name}" is a part of the world: make it an entity first')
    name = name_of(keys_of(target))
    if not name:
        # A name that a source fires already is shared, so that its earlier link stays.
        fired = (keys_of(each).get("target") for each in sources if each.type != "LIGHT")
        name = "" if game.writing.has_unique_names else next(filter(None, fired), "")
        name = name or _unused_name(stored, classname_of(target).rpartition("_")[2])
        set_key(target, game.entities.name_key, name)
    for source in sources:
        keys, key = keys_of(source), "target"
        if game.writing.has_unique_names:
            numbered = ("target", *(f"target{number}" for number in range(len(keys) + 1)))
            key = next(each for each in numbered if keys.get(each, name) == name)
        change_key(source, stored, key, name)
    return name


def _unused_name(stored: StoredMap, stem: str) -> str:
    taken = {value for each in stored.root.all_objects for value in keys_of(each).values()}
    return next(name for n in range(1, len(taken) + 2) if (name := f"{stem}{n}") not in taken)
