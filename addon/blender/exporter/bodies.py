"""Finds a scene's physics bodies (solids, triggers, liquids and movers) and their shapes.

An imported entity gets its collision shapes from its brushes, unless the user has edited its shape.
An object that the user added gets them from its visible mesh.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.engines.scene import (
    CLIP,
    NO_COLLISION,
    SKY,
    SOLID,
    TRIGGER,
    VOLUME_KINDS,
    Body,
    Shape,
    texture_flags,
)
from ...core.engines.typed_keys import with_defaults
from ...core.formats.definitions.records import EntityClass
from ...core.formats.gltf import without_scale
from ...core.formats.map.records import Entity
from ...core.games import USUAL_GAME
from ...core.games.contents import Content
from ...core.games.detection import game_of, profile_of
from ...core.games.entities import GameEntity, game_entities
from ...core.games.movers import MoverBox, Travel, travel_of
from ...core.games.profile import GameProfile
from ...core.geometry.rotations import transformed
from ...core.identity import EntityId, Faces, Part
from ...core.level.level import Level
from ...core.level.nodes import Node
from ...core.options import ImportOptions
from ...core.problems import BrushworkError
from ...core.reload.entity_data import decode_classes
from ..curves.properties import COLLIDER
from ..importer.collections import SET_ASIDE, collection_ids
from ..importer.object_settings import has_own_keyframes
from ..map_import import load
from ..reload.members import originals
from ..reload.migration import read_manifest, recover_records
from ..reload.poses import editor_matrix
from ..reload.scene_reader import Depth, MapObject, SceneReader
from ..rna import HAVE_FACES, read_array
from ..stored import COLLISION, StoredMap, maps_in
from .collision_shapes import shapes_of_node, shapes_of_object
from .folders import OBJECTS, Folders

_KINDS = (SOLID, CLIP, SKY, NO_COLLISION, *VOLUME_KINDS)


class _MapEntity(NamedTuple):
    objects: list[MapObject]
    # If the map was imported without collision: the collision shapes from loading it again.
    collision: list[Node]


class _MapContents:
    """An imported map's objects, grouped by entity, with what the user has changed in each."""

    def __init__(self, stored: StoredMap) -> None:
        manifest = read_manifest(stored)
        self.stored, self.options = stored, stored.options_of(manifest)
        level = self.level = None if self.options.collision != "NONE" else self._read_file()
        found = originals(stored, manifest)
        recover_records(stored, manifest, found, level)

        records = [r for r in manifest.records if not r.is_aside and r.state.pairs is not None]
        # For collision objects, check only whether they have moved (`Depth.OBJECT`). Their current
        # meshes are exported, so it does not matter whether those were edited.
        depths = {
            r.number: Depth.OBJECT if r.state.role.faces is Faces.COLLISION else Depth.SHAPE
            for r in records
            if r.slots or r.state.model
        }
        edits = SceneReader(stored).compare(manifest, found, depths).objects
        entities: dict[EntityId, _MapEntity] = defaultdict(lambda: _MapEntity([], []))
        for record in records:
            member = MapObject(record, found.get(record.number), edits.get(record.number))
            entities[record.entity].objects.append(member)

        game = game_of(level.game) if level else self.options.game.replace("AUTO", USUAL_GAME)
        self.game = profile_of(stored.values.get("game", game))
        self.classes = decode_classes(stored.values.get("classes", b"{}"))
        self.flags = stored.surface_flags or texture_flags(level.surface_types if level else ())
        self.has_collision = self.options.collision != "NONE"
        if level:
            ids = level.source.entity_ids()
            self.has_collision = entities.keys() <= set(ids.values())
            for node in level.nodes if self.has_collision else ():
                if node.collision and node.entity:
                    entities[ids[node.entity]].collision.append(node)
        self.entities = list(entities.values())

    def _read_file(self) -> Level | None:
        """Load the .map again with collision. Returns None if it cannot be read."""
        options = replace(self.options, collision="CONVEX", surfaces="BRUSHES", lighting="LAMPS")
        text = self.stored.edited_text
        try:
            return load(
                self.stored.path, options, is_again=True, data=text.edited if text else None
            )
        except (BrushworkError, OSError):
            return None


class SceneBodies:
    """Collects a scene's physics bodies in `bodies`, and messages for the user in `notes`."""

    def __init__(self, scene: Scene, folders: Folders) -> None:
        self.folders, self.maps = folders, [_MapContents(each) for each in maps_in(scene)]
        self.scale = self.maps[0].options.scale if self.maps else ImportOptions().scale
        self.flags = {name: flags for each in self.maps for name, flags in each.flags.items()}
        # The definition of each class. The first map that defines a class wins.
        self.classes = {name: c for each in self.maps[::-1] for name, c in each.classes.items()}
        self.notes: list[str] = []
        self.objects = list(scene.objects)
        self.bodies = [body for each in self.maps for body in self._map_bodies(each)]
        imported = {
            o.target for each in self.maps for entity in each.entities for o in entity.objects
        }
        game = self.game = self.maps[0].game if self.maps else profile_of(USUAL_GAME)
        entities = self._game_entities(self.objects, game, self.scale)
        added = (
            self._user_body(e, entities.get(e), game) for e in self.objects if e not in imported
        )
        self.bodies += filter(None, added)

    def _map_bodies(self, contents: _MapContents) -> Iterator[Body]:
        if not contents.has_collision:
            self.notes.append(
                f"{contents.stored.path.name} has changed or is gone, so its drawn meshes are used "
                "for collision, and its clip brushes and liquids are lost: reload and export again"
            )
        # A train's route can include empties from outside this map, so list every empty. This map's
        # entities come first, so that they win if a targetname is used twice.
        members = [o.target for entity in contents.entities for o in entity.objects if o.target]
        others = (each for each in self.objects if each.type == "EMPTY")
        named = [each for each in dict.fromkeys([*members, *others]) if each.get(COLLISION) is None]
        entities = self._game_entities(named, contents.game, contents.options.scale)
        for entity in contents.entities:
            if body := self._entity_body(entity, contents, entities):
                yield body

    def _entity_body(
        self, entity: _MapEntity, contents: _MapContents, entities: dict[Object, GameEntity]
    ) -> Body | None:
        """Return an imported entity's physics body, or None if it needs none or was deleted."""
        record = Entity(0, entity.objects[0].record.state.pairs or ()) if entity.objects else None
        game, hulls = contents.game, [each for each in entity.objects if _is_collision(each)]
        meshes = [o for o in entity.objects if o.record.has_brushes]
        drawn = [each for each in meshes if each.record.state.role.faces is Faces.DRAWN]
        (game_entity,) = game_entities(
            [record or entity.collision[0].entity or Entity(0, ())], game.entities
        )
        if not meshes and (
            hulls or entity.collision or game.collision.has_solid_model(game_entity)
        ):
            drawn = [each for each in entity.objects if each.record.state.model]
        rendered = [each for each in drawn if each.target in self.folders.of_object]
        main_objects = rendered if drawn else [each for each in meshes if each.target]
        if not main_objects and (drawn or meshes or not (hulls or entity.collision)):
            return None

        matrix, move, is_changed = _placement(main_objects)
        is_changed |= len(rendered) < len(drawn) or not contents.has_collision
        is_changed |= not meshes and not (hulls or entity.collision)
        content = game.collision.content_of(game_entity)
        shapes = self._shapes(entity, contents, matrix, move)
        if is_changed and rendered:
            shapes = [each for each in shapes if each.kind not in (SOLID, SKY)]
        elif is_changed and content is Content.TRIGGER:
            shapes = [
                each
                for main_object in main_objects
                for each in self._hull(main_object.target, matrix, TRIGGER)
            ]
        keys = extras_of(main_objects[0].target) if main_objects else dict(game_entity.record.pairs)
        if keys.get(COLLISION) == NO_COLLISION:
            shapes, content = [], Content.MIST
        main_object: Any = main_objects[0].target if main_objects else None
        folders = self.folders
        body = Body(
            name=re.sub(r" tools(?=(\.\d+)?$)", "", main_object.name)
            if main_object
            else f"{game_entity.name} collision",
            folder=folders.of_object.get(main_object)
            or folders.of_entity(contents.stored.token, keys),
            keys=keys,
            matrix=matrix,
            drawn=[each.target.name for each in rendered],
            shapes=shapes,
            collides_as_drawn=is_changed and bool(rendered) and content is None,
            is_world=game_entity.classname in game.contents.world_classes,
            source=next((o.target.name for o in (*main_objects, *entity.objects) if o.target), ""),
        )
        targets = [each.target for each in entity.objects if each in meshes and each.target]
        has_origin = all(each.record.state.has_origin for each in meshes)
        scale = contents.options.scale
        return _as_mover(body, targets, entities.get(main_object), game, scale, move, has_origin)

    def _shapes(
        self, entity: _MapEntity, contents: _MapContents, matrix: Floats, move: Floats
    ) -> list[Shape]:
        """Return an entity's collision shapes, in the local space of its physics body.

        `move` is how the user has moved the entity. It is applied to each shape too, unless the
        user has moved that shape's object separately.
        """
        to_body, shapes = np.linalg.pinv(matrix), list[Shape]()
        for node in entity.collision:
            assert contents.level
            shapes += shapes_of_node(node, contents.level, to_body @ move, self.flags)
        for each in entity.objects:
            target, edits = each.target, each.edits
            if (
                _is_collision(each)
                and edits
                and target.type == "MESH"
                and (kind := self._kind(target))
            ):
                world = edits.state.matrix if edits.is_moved else move @ edits.state.matrix
                is_convex = each.record.state.role.part is Part.BRUSH
                shapes += shapes_of_object(
                    target, kind, to_body @ world, self.flags, is_convex=is_convex
                )
        return shapes

    def _user_body(
        self, target: Object, entity: GameEntity | None, game: GameProfile
    ) -> Body | None:
        """Return the physics body of an object that the user added, or None if it needs none.

        The visible mesh is used for collision, unless the object's `map_collision` property or its
        entity class says otherwise.
        """
        is_drawn = target in self.folders.of_object
        content = entity and game.collision.content_of(entity)
        kind = SOLID if is_drawn or target.get(COLLIDER) else ""
        if target.get(COLLISION) is not None:
            kind = self._kind(target)
        elif content:
            kind = "" if content is Content.MIST else content.name.lower()
        elif entity and target.type == "EMPTY" and not game.collision.has_solid_model(entity):
            return None
        has_faces = target.type in HAVE_FACES or target.instance_type != "NONE"
        if not has_faces or not (kind or entity) or self._is_set_aside(target):
            return None
        matrix, shapes = editor_matrix(target), []
        is_hidden = kind in (TRIGGER, CLIP) or not is_drawn
        if kind and target.type == "MESH" and (is_hidden or kind in VOLUME_KINDS):
            is_convex = kind in VOLUME_KINDS
            shapes = list(
                shapes_of_object(target, kind, np.eye(4), self.flags, is_convex=is_convex)
            )
        if is_hidden and not shapes:
            return None
        body = Body(
            name=target.name,
            folder=self.folders.of_object.get(target, (OBJECTS,)),
            keys=extras_of(target),
            matrix=matrix,
            drawn=[target.name] if is_drawn else [],
            shapes=shapes,
            collides_as_drawn=bool(kind) and not shapes,
            is_hidden=is_hidden,
            source=target.name,
        )
        return _as_mover(body, [target], entity, game, self.scale, np.eye(4), has_origin=True)

    def _is_set_aside(self, target: Object) -> bool:
        return target not in self.folders.of_object and any(
            collection_ids(each) == SET_ASIDE.path for each in target.users_collection
        )

    def _hull(self, target: Object, body: Floats, kind: str) -> Iterator[Shape]:
        if target.type == "MESH":
            matrix = np.linalg.pinv(body) @ editor_matrix(target)
            yield from shapes_of_object(target, kind, matrix, self.flags, is_convex=True)

    def _kind(self, target: Object) -> str:
        """Read an object's `map_collision`. Returns "" for no collision."""
        kind = str(target.get(COLLISION, SOLID)).strip().lower()
        if kind not in _KINDS:
            known = ", ".join(_KINDS)
            self.notes.append(
                f'"{target.name}" is made solid: its {COLLISION} must be one of {known}'
            )
            return SOLID
        return "" if kind == NO_COLLISION else kind

    def _game_entities(
        self, objects: list[Object], game: GameProfile, scale: float
    ) -> dict[Object, GameEntity]:
        """Make a `GameEntity` from the current keys and position of each entity object."""
        objects, records = (
            [e for e in objects if e.get("classname") is not None and e.type != "CURVE"],
            [],
        )
        for each in objects:
            origin = " ".join(f"{value:.6f}" for value in editor_matrix(each)[:3, 3] / scale)
            keys = extras_of(each) | {"origin": origin}
            record = Entity(0, tuple((key, str(value)) for key, value in keys.items()))
            if game.entities.reads_definitions:
                record = with_defaults(record, self.classes.get(record.classname, EntityClass()))
            records.append(record)
        return dict(zip(objects, game_entities(records, game.entities), strict=True))


def extras_of(target: Object) -> dict[str, Any]:
    """Return the custom properties that can be written as JSON extras."""
    return {
        key: value
        for key, value in target.items()
        if isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value))
    }


def _is_collision(member: MapObject) -> bool:
    return member.record.state.role.faces is Faces.COLLISION


def _placement(main_objects: Sequence[MapObject]) -> tuple[Floats, Floats, bool]:
    """Find where an entity is now, given its main objects.

    Returns the first object's world matrix, the transform that the user has applied to that object
    since the import, and whether the entity's shape has changed. It has changed if an object was
    reshaped, or moved separately from the others.
    """
    if not (edits := [each.edits for each in main_objects if each.edits]):
        return np.eye(4), np.eye(4), False
    moves = [each.state.matrix @ np.linalg.pinv(each.rest) for each in edits]
    is_moved_apart = not all(np.allclose(move, moves[0], atol=1e-4) for move in moves)
    is_reshaped = any(each.is_reshaped or each.state.has_rendered_modifiers for each in edits)
    return edits[0].state.matrix, moves[0], is_moved_apart or is_reshaped


def _as_mover(
    body: Body,
    meshes: list[Object],
    entity: GameEntity | None,
    game: GameProfile,
    scale: float,
    move: Floats,
    has_origin: bool,
) -> Body:
    """If the entity is a mover, such as a door, return the body with its motion (`travel`) set.

    `move` is the transform that the user applied to the entity. It also rotates a door's direction.
    """
    if entity is None or entity.classname not in game.movers:
        return body
    corners = [
        transformed(editor_matrix(each), read_array(each.data.vertices, "co", 3))
        for each in meshes
        if isinstance(each.data, bpy.types.Mesh)
    ]
    corners = corners or [transformed(body.matrix, shape.points) for shape in body.shapes]
    points = np.vstack([np.empty((0, 3)), *corners])
    if not len(points) or any(map(has_own_keyframes, meshes)):
        return replace(body, moves=True)
    rotation, pivot = without_scale(move)[:3, :3], body.matrix[:3, 3]

    def travel_for(points: Floats) -> Travel | None:
        low, high = points.min(axis=0) / scale, points.max(axis=0) / scale
        box = MoverBox(pivot / scale, low, high, has_origin)
        return travel_of(entity, box, game.movers)

    travel = travel_for(points)
    if travel and not travel.is_route and (travel := travel_for(points @ rotation)):
        travel = replace(travel, offsets=travel.offsets @ rotation.T)
    return replace(
        body, moves=True, travel=travel and replace(travel, offsets=travel.offsets * scale)
    )
