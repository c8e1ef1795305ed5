"""Makes Blender objects, and their data, from `ObjectSpec`s."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import bpy
from bpy.types import Object
from mathutils import Matrix

from ...core.level.nodes import Camera, Lamp
from ...core.reload.entity_data import EntityKeys
from ...core.reload.manifest import MapState
from ..curves.properties import FOLLOWS
from ..removal import mark_never_shown, remove_blocks
from ..rna import action_of, name_stem
from ..stored import LIGHT_MAP, TAG
from .curves import CurveData, new_curve
from .materials import LevelMaterials
from .meshes import MeshData
from .models import ModelCollections
from .object_settings import DEFAULT_SETTINGS, OBJECT_SETTINGS, new_camera, write_setting
from .object_specs import ObjectSpec

# How many objects to make between two progress updates: about a tenth of a second's work.
OBJECTS_PER_STEP = 500
# Blender's name suffixes sort in numerical order only below this: ".1000" sorts before ".999".
_SORTED_NUMBERS = 1000


class ObjectBuilder:
    """Makes objects without linking them to a collection, so `discard` can remove them cleanly."""

    def __init__(
        self, materials: LevelMaterials, models: ModelCollections, keys: EntityKeys, scale: float
    ) -> None:
        self._materials, self._keys, self._scale = materials, keys, scale
        self._models = models
        self._made: list[Any] = []
        self._lights: dict[tuple[object, ...], tuple[Any, Mapping[str, Any]]] = {}
        # Meshes and lights that several objects share, by (type, `data_id`). A mesh is paired with
        # a serialised copy of its geometry, from which a reload detects edits.
        self._shared: dict[tuple[type, int], tuple[Any, bytes]] = {}

    def build(
        self, specs: Sequence[ObjectSpec], built: list[tuple[ObjectSpec, Object]]
    ) -> Iterator[float]:
        """Append each spec and its new object to `built`. Yields the fraction done as it goes."""
        # Create in name order, for speed. Blender keeps data-blocks sorted by name, and searches
        # backward from the end for where to insert a new one.
        names = _numbered([spec.node.name for spec in specs])
        order = sorted(range(len(specs)), key=lambda i: names[i].lower())
        made: list[Any] = [None] * len(order)
        # For speed, make all data before any object: assigning a material to a mesh makes Blender
        # visit every object. Likewise, editing a light's nodes visits every light. So start with
        # one template light for each distinct node tree, which the other lights copy.
        lamps = (i for i in reversed(order) if isinstance(specs[i].node.content, Lamp))
        templates = {_node_settings(specs[i].record.state.settings): i for i in lamps}
        for count, index in enumerate(dict.fromkeys([*templates.values(), *order])):
            if count % OBJECTS_PER_STEP == 0:
                yield 0.75 * count / len(order)
            made[index] = self._new_data(specs[index], names[index])
        for count, index in enumerate(order):
            if count % OBJECTS_PER_STEP == 0:
                yield 0.75 + 0.25 * count / len(order)
            made[index] = self._new_object(specs[index], names[index], made[index])
        mark_never_shown(self._made)
        built += zip(specs, made, strict=True)

    def build_one(self, spec: ObjectSpec) -> Object:
        return self._new_object(spec, spec.node.name, self._new_data(spec, spec.node.name))

    def discard(self) -> None:
        mark_never_shown(self._made)
        remove_blocks(self._made + self._models.made)

    def _new_data(self, spec: ObjectSpec, name: str) -> Any:
        content, geometry = spec.node.content, spec.geometry
        data: Any
        if shared := self._shared.get((type(content), spec.node.data_id)):
            data, spec.record.baseline = shared
            return data
        if isinstance(geometry, MeshData):
            data = self._materials.new_mesh(name, spec.record.slots)
        elif isinstance(geometry, CurveData):
            data = new_curve(name)
        elif isinstance(content, Lamp):
            data = self._new_light(name, spec.record.state.settings)
        elif isinstance(content, Camera):
            data = new_camera(name, content, self._scale)
        else:
            return None
        self._made.append(data)
        spec.fill(data)
        if spec.node.data_id:
            self._shared[type(content), spec.node.data_id] = data, spec.record.baseline
        return data

    def _new_light(self, name: str, settings: Mapping[str, Any]) -> Any:
        """Make a light. Copy a similar light if possible, as building nodes is far slower."""
        keys = _node_settings(settings), (settings["type"],)
        template, written = self._lights.get(keys[0]) or self._lights.get(keys[1], (None, {}))
        if template:
            light = template.copy()
            light.name = name
        else:
            light = bpy.data.lights.new(name, settings["type"])
        # The copy may have inherited a setting that `settings` does not mention, such as `bounces`.
        # Reset that to its default.
        defaults = {
            setting: DEFAULT_SETTINGS[setting] for setting in written.keys() & DEFAULT_SETTINGS
        }
        for setting, value in {**defaults, **settings}.items():
            if written.get(setting) != value:
                write_setting(light, setting, value)
        self._lights |= dict.fromkeys(keys, (light, settings))
        return light

    def _new_object(self, spec: ObjectSpec, name: str, data: Any) -> Object:
        state = spec.record.state
        added = bpy.data.objects.new(name, data)
        self._made.append(added)
        spec.record.name = added.name
        _place(added, state)
        added.id_properties_ensure().update(self._keys.properties(state.pairs))
        for setting, value in state.settings.items():
            if data is None or setting in OBJECT_SETTINGS:
                write_setting(added, setting, value)
        if "travel" in state.settings:
            self._made.append(action_of(added))
        if "delta_location" in state.settings or "travel" in state.settings:
            refresh_matrix(added)
        if state.model:
            self._models.show(added, spec.node)
        return added


def entity_keys() -> EntityKeys:
    """Return a converter from entity keys to custom properties.

    It avoids the property names that Brushwork, Blender and other add-ons already use.
    """
    # Reserve add-ons' property names too: before Blender 5 they are stored as custom properties.
    registered = (p.identifier for p in bpy.types.Object.bl_rna.properties if p.is_runtime)
    return EntityKeys(
        [LIGHT_MAP, TAG, FOLLOWS, "_RNA_UI", "cycles", "cycles_visibility", *registered]
    )


def _numbered(names: list[str]) -> list[str]:
    """Add ".001"-style suffixes to names that occur over 1000 times.

    The caller can then sort by the final names before it makes the objects.
    """
    counts, numbered = Counter(names), []
    seen: Counter[str] = Counter()
    for name in names:
        is_many = counts[name] > _SORTED_NUMBERS and seen[name] and name == name_stem(name)
        numbered.append(f"{name}.{seen[name]:03}" if is_many else name)
        seen[name] += 1
    return numbered


def _node_settings(settings: Mapping[str, Any]) -> tuple[object, ...]:
    """Return the settings that decide a light's nodes and drivers."""
    return settings["type"], tuple(settings["falloff"]), tuple(settings["flicker"])


def _place(target: Object, state: MapState) -> None:
    if any(state.rotation) or state.scale != (1, 1, 1):
        target.location, target.rotation_euler = state.location, state.rotation
        target.scale = state.scale
        refresh_matrix(target)
    else:
        target.matrix_world = Matrix.Translation(state.location)


def refresh_matrix(target: Object) -> None:
    """Update `matrix_world`. Blender only does so on evaluation, which skips excluded objects."""
    if target.parent is None and target.rotation_mode == "XYZ":
        kept = target.rotation_euler[:], target.scale[:]
        target.matrix_world = target.matrix_basis
        target.rotation_euler, target.scale = kept
