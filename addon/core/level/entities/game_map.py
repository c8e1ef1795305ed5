"""A level's entities, interpreted by a game's rules, and the transforms of their geometry."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import compress
from typing import Protocol

import numpy as np

from ...arrays import Bools, Floats, Ints, dot
from ...formats.map.records import Entity, FaceFormat, MapFile
from ...games.entities import EntityRules, GameEntity, game_entities, rotation_of
from ...games.profile import GameProfile
from ...geometry.polygons import Planes
from .layers import Layers, find_layers

# In Doom 3's map format (brushDef3), a `rotation` key rotates an entity's brushes. That is so
# whichever game is chosen, so these rules are used instead of the game's.
_LOCAL_SPACE = EntityRules(has_rotation_key=True)


class EntitySource(Protocol):
    """Anything that lists a level's entities, such as a `MapFile` or a `Source`."""

    @property
    def entities(self) -> tuple[Entity, ...]: ...

    def entities_with_geometry(self) -> Set[int]: ...


@dataclass(frozen=True, slots=True)
class _EntityList:
    entities: tuple[Entity, ...]
    with_geometry: set[int]

    def entities_with_geometry(self) -> set[int]:
        return self.with_geometry


@dataclass(frozen=True)
class EntityTable:
    """A level's entities, from any file format, interpreted by one game's rules."""

    source: EntitySource
    game: GameProfile
    worldspawn: Entity  # An entity with no keys if the file has no worldspawn.
    entities: tuple[GameEntity, ...]  # All the entities, in the file's order.
    layers: Layers
    # The entities in TrenchBroom layers that are set to "omit from export".
    omitted: tuple[GameEntity, ...]
    in_game: tuple[GameEntity, ...]  # The entities that are not omitted.

    def take(self, indices: Ints) -> "EntityTable":
        """Return a table of some of the entities, which keep their targets. `indices` ascend."""
        entities = tuple(self.entities[index] for index in indices.tolist())
        has_geometry = np.isin(indices, list(self.source.entities_with_geometry()))
        records = tuple(each.record for each in entities)
        omitted = set(self.omitted)
        return EntityTable(
            _EntityList(records, set(np.flatnonzero(has_geometry).tolist())),
            self.game,
            self.worldspawn,
            entities,
            self.layers.take(indices),
            omitted=tuple(each for each in entities if each in omitted),
            in_game=tuple(each for each in entities if each not in omitted),
        )


def interpret_entities(source: EntitySource, game: GameProfile) -> EntityTable:
    records = source.entities
    worldspawn = next((each for each in records if each.classname == "worldspawn"), Entity(0, ()))
    layers = find_layers(records, worldspawn, game.contents.world_classes)
    # TrenchBroom exports worldspawn's keys even if the default layer is omitted.
    omitted = set(compress(records, layers.is_omitted)) - {worldspawn}
    entities = game_entities(records, game.entities, omitted)
    return EntityTable(
        source,
        game,
        worldspawn,
        entities,
        layers,
        omitted=tuple(entity for entity in entities if entity.record in omitted),
        in_game=tuple(entity for entity in entities if entity.record not in omitted),
    )


@dataclass(frozen=True, slots=True)
class EntityTransforms:
    """The origin and rotation that each entity applies to its brushes and patches.

    Only Doom 3's map format (brushDef3) has these. Other formats store geometry in world space.
    """

    origins: Floats  # (entities, 3)
    rotations: Floats  # (entities, 3, 3)
    is_rotated: Bools

    def planes_to_world(self, planes: Planes, entities: Ints, is_local: Bools) -> Planes:
        """Transform planes into world space.

        Planes with `is_local` set are relative to their entity's origin. The others are already in
        position, and are only rotated about that origin.
        """
        origins = self.origins[entities]
        from_origin = np.where(is_local, planes.distances, -planes.signed_distances(origins))
        normals = self._apply(planes.normals, entities, self.rotations)
        is_moved = is_local | self.is_rotated[entities]
        return Planes(
            normals, np.where(is_moved, from_origin + dot(normals, origins), planes.distances)
        )

    def rotate(self, points: Floats, entities: Ints) -> Floats:
        """Rotate points, which are already in world space, about their entities' origins."""
        origins = self.origins[entities]
        return origins + self._apply(points - origins, entities, self.rotations)

    def rotate_back(self, points: Floats, entities: Ints) -> Floats:
        """Undo `rotate`. Texture projections are evaluated at the unrotated points."""
        if not self.is_rotated.any():
            return points
        origins = self.origins[entities]
        return origins + self._apply(points - origins, entities, self.rotations.transpose(0, 2, 1))

    def _apply(self, vectors: Floats, entities: Ints, rotations: Floats) -> Floats:
        rows = np.flatnonzero(self.is_rotated[entities])
        rotated = vectors.copy()
        rotated[rows] = dot(rotations[entities[rows]], vectors[rows, np.newaxis])
        return rotated


def _find_transforms(source: MapFile, entities: Sequence[GameEntity]) -> EntityTransforms:
    count = len(source.entities)
    origins, rotations = np.zeros((count, 3)), np.tile(np.eye(3), (count, 1, 1))
    for index in _moving_entities(source):
        entity = entities[index]
        if entity.classname != "worldspawn":
            origins[index] = entity.origin
            rotations[index] = rotation_of(entity, _LOCAL_SPACE)
    return EntityTransforms(origins, rotations, (rotations != np.eye(3)).any(axis=(1, 2)))


def _moving_entities(source: MapFile) -> Iterable[int]:
    """List the entities whose origin and rotation apply to their brushes and patches.

    This depends on the file's dialect, not on the game.
    """
    if source.version is not None:
        return source.entities_with_geometry()
    local_brushes = source.sides.brushes[source.sides.formats == FaceFormat.BRUSH_DEF3]
    return set(source.brushes.entities[local_brushes].tolist())


@dataclass(frozen=True)
class GameMap(EntityTable):
    """The entities of a .map, with the parsed file that the brush stages need."""

    source: MapFile
    transforms: EntityTransforms


def interpret_map(source: MapFile, game: GameProfile) -> GameMap:
    table = interpret_entities(source, game)
    return GameMap(**vars(table), transforms=_find_transforms(source, table.entities))
