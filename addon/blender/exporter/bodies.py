"""The scene's bodies: what stops the player, what is a volume, and what moves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.engines.scene import CLIP, NO_COLLISION, SKY, SOLID, TRIGGER, VOLUME_KINDS, Body, Shape
from ...core.formats.gltf import without_scale
from ...core.formats.map.records import Entity
from ...core.games import USUAL_GAME
from ...core.games.contents import Content
from ...core.games.detection import profile_of
from ...core.games.entities import GameEntity, game_entities
from ...core.games.movers import MoverBox, Travel, travel_of
from ...core.games.profile import GameProfile
from ...core.geometry.rotations import transformed
from ...core.identity import Faces, Part
from ...core.options import ImportOptions
from ..importer.collections import SET_ASIDE, collection_ids
from ..importer.keyframes import has_own_keyframes
from ..reload.snapshots import MapObject
from ..reload.transforms import editor_matrix
from ..rna import HAVE_FACES, read_array
from ..stored import COLLISION, maps_in
from .folders import OBJECTS, Folders
from .map_contents import MapContents, MapEntity
from .shapes import shapes_of_node, shapes_of_object

_KINDS = (SOLID, CLIP, SKY, NO_COLLISION, *VOLUME_KINDS)


class SceneBodies:
    def __init__(self, scene: Any, folders: Folders) -> None:
        self.folders, self.maps = folders, [MapContents(each) for each in maps_in(scene)]
        self.scale = self.maps[0].options.scale if self.maps else ImportOptions().scale
        self.words = {name: words for each in self.maps for name, words in each.words.items()}
        self.notes: list[str] = []
        self._objects = list(scene.objects)
        self.bodies = [body for each in self.maps for body in self._of_map(each)]
        ours = {o.target for each in self.maps for entity in each.entities for o in entity.objects}
        game = self.maps[0].game if self.maps else profile_of(USUAL_GAME)
        entities = self._entities(self._objects, game, self.scale)
        own = (self._of_user(e, entities.get(e), game) for e in self._objects if e not in ours)
        self.bodies += filter(None, own)

    def _of_map(self, contents: MapContents) -> Iterator[Body]:
        if not contents.has_collision:
            self.notes.append(
                f"{contents.stored.path.name} has changed or is gone, so what is drawn of it "
                "collides, and its clip brushes and liquids are lost: reload it and export again"
            )
        # Its own come first, since another map may use the same names.
        members = [o.target for entity in contents.entities for o in entity.objects if o.target]
        others = (each for each in self._objects if each.type == "EMPTY")
        named = [each for each in dict.fromkeys([*members, *others]) if COLLISION not in each]
        entities = self._entities(named, contents.game, contents.options.scale)
        for entity in contents.entities:
            if body := self._of_entity(entity, contents, entities):
                yield body

    def _of_entity(
        self, entity: MapEntity, contents: MapContents, entities: dict[Any, GameEntity]
    ) -> Body | None:
        record = Entity(0, entity.objects[0].record.state.pairs or ()) if entity.objects else None
        game, hulls = contents.game, [each for each in entity.objects if _is_collision(each)]
        meshes = [o for o in entity.objects if o.record.has_brushes]
        drawn = [each for each in meshes if each.record.state.role.faces is Faces.DRAWN]
        (read,) = game_entities(
            [record or entity.collision[0].entity or Entity(0, ())], game.entities
        )
        if not meshes and (hulls or entity.collision or game.collision.has_solid_model(read)):
            drawn = [each for each in entity.objects if each.record.state.model]
        present = [each for each in drawn if each.target in self.folders.of_object]
        leaders = present if drawn else [each for each in meshes if each.target]
        if not leaders and (drawn or meshes or not (hulls or entity.collision)):
            return None

        matrix, move, is_changed = _placement(leaders)
        is_changed |= len(present) < len(drawn) or not contents.has_collision
        is_changed |= not meshes and not (hulls or entity.collision)
        content = game.collision.content_of(read)
        shapes = self._shapes(entity, contents, matrix, move)
        if is_changed and present:
            shapes = [each for each in shapes if each.kind not in (SOLID, SKY)]
        elif is_changed and content is Content.TRIGGER:
            shapes = [
                each for leader in leaders for each in self._hull(leader.target, matrix, TRIGGER)
            ]
        keys = keys_of(leaders[0].target) if leaders else dict(read.record.pairs)
        if keys.get(COLLISION) == NO_COLLISION:
            shapes, content = [], Content.MIST
        folders, leader = self.folders, leaders[0].target if leaders else None
        body = Body(
            name=leader.name.removesuffix(" tools") if leader else f"{read.name} collision",
            folder=folders.of_object.get(leader) or folders.by_keys(contents.stored.token, keys),
            keys=keys,
            matrix=matrix,
            drawn=[each.target.name for each in present],
            shapes=shapes,
            is_own_shape=is_changed and bool(present) and content is None,
            is_world=read.classname in game.contents.world_classes,
        )
        targets = [each.target for each in entity.objects if each in meshes and each.target]
        has_origin = all(each.record.state.has_origin for each in meshes)
        scale = contents.options.scale
        return _as_mover(body, targets, entities.get(leader), game, scale, move, has_origin)

    def _shapes(
        self, entity: MapEntity, contents: MapContents, matrix: Floats, move: Floats
    ) -> list[Shape]:
        """They go along with their entity, unless the user has moved them too."""
        back, shapes = np.linalg.pinv(matrix), list[Shape]()
        for node in entity.collision:
            assert contents.level
            shapes += shapes_of_node(node, contents.level, back @ move, self.words)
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
                    target, kind, back @ world, self.words, is_convex=is_convex
                )
        return shapes

    def _of_user(self, target: Any, entity: GameEntity | None, game: GameProfile) -> Body | None:
        """It collides as it is drawn, unless its `map_collision` or its class says otherwise."""
        is_drawn = target in self.folders.of_object
        content = entity and game.collision.content_of(entity)
        kind = SOLID if is_drawn else ""
        if COLLISION in target:
            kind = self._kind(target)
        elif content:
            kind = "" if content is Content.MIST else content.name.lower()
        elif entity and target.type == "EMPTY" and not game.collision.has_solid_model(entity):
            return None
        has_faces = target.type in HAVE_FACES or target.instance_type != "NONE"
        if not has_faces or not (kind or entity) or self._is_aside(target):
            return None
        matrix, shapes = editor_matrix(target), []
        is_hidden = kind in (TRIGGER, CLIP) or not is_drawn
        if kind and target.type == "MESH" and (is_hidden or kind in VOLUME_KINDS):
            is_convex = kind in VOLUME_KINDS
            shapes = list(
                shapes_of_object(target, kind, np.eye(4), self.words, is_convex=is_convex)
            )
        if is_hidden and not shapes:
            return None
        body = Body(
            name=target.name,
            folder=self.folders.of_object.get(target, (OBJECTS,)),
            keys=keys_of(target),
            matrix=matrix,
            drawn=[target.name] if is_drawn else [],
            shapes=shapes,
            is_own_shape=bool(kind) and not shapes,
            is_hidden=is_hidden,
        )
        return _as_mover(body, [target], entity, game, self.scale, np.eye(4), has_origin=True)

    def _is_aside(self, target: Any) -> bool:
        return target not in self.folders.of_object and any(
            collection_ids(each) == SET_ASIDE.path for each in target.users_collection
        )

    def _hull(self, target: Any, body: Floats, kind: str) -> Iterator[Shape]:
        if target.type == "MESH":
            matrix = np.linalg.pinv(body) @ editor_matrix(target)
            yield from shapes_of_object(target, kind, matrix, self.words, is_convex=True)

    def _kind(self, target: Any) -> str:
        kind = str(target.get(COLLISION, SOLID)).strip().lower()
        if kind not in _KINDS:
            known = ", ".join(_KINDS)
            self.notes.append(f'"{target.name}" is solid: its {COLLISION} is none of {known}')
            return SOLID
        return "" if kind == NO_COLLISION else kind

    def _entities(
        self, objects: list[Any], game: GameProfile, scale: float
    ) -> dict[Any, GameEntity]:
        """With the keys that they have now, and each where it now stands."""
        objects, records = [e for e in objects if "classname" in e and e.type != "CURVE"], []
        for each in objects:
            origin = " ".join(f"{value:.6f}" for value in editor_matrix(each)[:3, 3] / scale)
            keys = keys_of(each) | {"origin": origin}
            records.append(Entity(0, tuple((key, str(value)) for key, value in keys.items())))
        return dict(zip(objects, game_entities(records, game.entities), strict=True))


def keys_of(target: Any) -> dict[str, Any]:
    return {
        key: value
        for key, value in target.items()
        if isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value))
    }


def _is_collision(member: MapObject) -> bool:
    return member.record.state.role.faces is Faces.COLLISION


def _placement(leaders: Sequence[MapObject]) -> tuple[Floats, Floats, bool]:
    """Return the first object's matrix, the user's move of it, and whether they have done more."""
    if not (edits := [each.edits for each in leaders if each.edits]):
        return np.eye(4), np.eye(4), False
    moves = [each.state.matrix @ np.linalg.pinv(each.rest) for each in edits]
    is_parted = not all(np.allclose(move, moves[0], atol=1e-4) for move in moves)
    is_reshaped = any(each.is_reshaped or each.state.has_rendered_modifiers for each in edits)
    return edits[0].state.matrix, moves[0], is_parted or is_reshaped


def _as_mover(
    body: Body,
    meshes: list[Any],
    entity: GameEntity | None,
    game: GameProfile,
    scale: float,
    move: Floats,
    has_origin: bool,
) -> Body:
    """`move` is how the user has moved it, which turns a door's way too."""
    if entity is None or entity.classname not in game.movers:
        return body
    corners = [
        transformed(editor_matrix(each), read_array(each.data.vertices, "co", 3))
        for each in meshes
        if each.type == "MESH"
    ]
    corners = corners or [transformed(body.matrix, shape.points) for shape in body.shapes]
    points = np.vstack([np.empty((0, 3)), *corners])
    if not len(points) or any(map(has_own_keyframes, meshes)):
        return replace(body, moves=True)
    turn, pivot = without_scale(move)[:3, :3], body.matrix[:3, 3]

    def travel_for(points: Floats) -> Travel | None:
        low, high = points.min(axis=0) / scale, points.max(axis=0) / scale
        box = MoverBox(pivot / scale, low, high, has_origin)
        return travel_of(entity, box, game.movers)

    travel = travel_for(points)
    if travel and not travel.is_route and (travel := travel_for(points @ turn)):
        travel = replace(travel, offsets=travel.offsets @ turn.T)
    return replace(
        body, moves=True, travel=travel and replace(travel, offsets=travel.offsets * scale)
    )
