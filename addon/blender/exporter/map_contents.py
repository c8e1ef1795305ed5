"""One imported map as the scene has it now: each entity's objects, and what the user has moved."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

from ...core.arrays import Floats
from ...core.engines.scene import surface_words
from ...core.games import USUAL_GAME
from ...core.games.detection import game_of, profile_of
from ...core.level.level import Level
from ...core.level.nodes import Node
from ...core.problems import BrushworkError
from ...core.reload.anchors import anchor_of, rest_matrix
from ...core.reload.manifest import ObjectRecord
from ..map_import import load
from ..reload.members import originals
from ..reload.migration import stored_scale, upgrade
from ..reload.shapes import inspect_shape
from ..reload.transforms import map_pose, matrix_of
from ..stored import COLLISION, StoredMap


class MapObject(NamedTuple):
    record: ObjectRecord
    target: Any  # None once the user has deleted it.

    @property
    def is_collision(self) -> bool:
        return COLLISION in self.record.state.settings

    @property
    def is_tool(self) -> bool:
        return self.record.state.kind.endswith("tools")

    def rest(self) -> Floats:
        return rest_matrix(self.record.anchor or anchor_of(self.record.state))

    def inspect(self) -> tuple[Floats, bool]:
        """Its matrix if it had not been moved, and whether it has another shape than the map's."""
        state = self.record.state
        if not state.shape:
            return matrix_of(map_pose(state)), False
        anchor, is_reshaped = inspect_shape(self.target, self.record)
        return rest_matrix(anchor), is_reshaped or any(m.show_render for m in self.target.modifiers)


class MapEntity(NamedTuple):
    objects: list[MapObject]
    collision: list[Node]  # From the file, for a map that was imported without any.


class MapContents:
    def __init__(self, stored: StoredMap) -> None:
        stored.check_version()
        manifest = stored.read_manifest()
        self.stored, self.options = stored, stored.options_of(manifest)
        records = [r for r in manifest.records if not r.is_aside]
        found = originals(stored, manifest)
        if manifest.options is None:
            self.options = replace(self.options, scale=stored_scale(records, self.options.scale))
            for record in (record for record in records if record.number in found):
                upgrade(record, found[record.number], None, self.options.scale)
        self._has_checksums = all(record.checksum is not None for record in records)
        entities: dict[object, MapEntity] = defaultdict(lambda: MapEntity([], []))
        for record in (record for record in records if record.state.pairs is not None):
            objects = entities[record.line, record.checksum].objects
            objects.append(MapObject(record, found.get(record.number)))

        level = self.level = None if self.options.collision != "NONE" else self._read_file()
        game = game_of(level.game) if level else self.options.game.replace("AUTO", USUAL_GAME)
        self.game = profile_of(stored.values.get("game", game))
        self.words = stored.surface_words or surface_words(level.surface_types if level else ())
        self.has_collision = self.options.collision != "NONE"
        if level and entities.keys() <= set((keys := self._keys_of(level)).values()):
            self.has_collision = True
            for node in (node for node in level.nodes if node.collision):
                entities[keys[node.entity]].collision.append(node)
        self.entities = list(entities.values())

    def _read_file(self) -> Level | None:
        options = replace(self.options, collision="CONVEX", surfaces="BRUSHES", lighting="LAMPS")
        try:
            return load(self.stored.path, options, is_again=True)
        except (BrushworkError, OSError):
            return None

    def _keys_of(self, level: Level) -> dict[object, object]:
        return {
            entity: (entity.line, checksum if self._has_checksums else None)
            for entity, checksum in level.source.checksums().items()
        }
