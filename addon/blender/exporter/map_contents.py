"""One imported map as the scene has it now: each entity's objects, and the user's edits to them."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from ...core.engines.scene import surface_words
from ...core.games import USUAL_GAME
from ...core.games.detection import game_of, profile_of
from ...core.identity import EntityId, Faces
from ...core.level.level import Level
from ...core.level.nodes import Node
from ...core.problems import BrushworkError
from ..map_import import load
from ..reload.members import originals
from ..reload.migration import read_manifest, recover_records
from ..reload.snapshots import Depth, MapObject, SceneReader
from ..stored import StoredMap


class MapEntity(NamedTuple):
    objects: list[MapObject]
    collision: list[Node]  # From the file, for a map that was imported without any.


class MapContents:
    def __init__(self, stored: StoredMap) -> None:
        manifest = read_manifest(stored)
        self.stored, self.options = stored, stored.options_of(manifest)
        level = self.level = None if self.options.collision != "NONE" else self._read_file()
        found = originals(stored, manifest)
        recover_records(stored, manifest, found, level)

        records = [r for r in manifest.records if not r.is_aside and r.state.pairs is not None]
        # Collision objects give their shapes as they are now, so only their places matter.
        depths = {
            r.number: Depth.OBJECT if r.state.role.faces is Faces.COLLISION else Depth.SHAPE
            for r in records
            if r.slots or r.state.model
        }
        edits = SceneReader(stored).compare(manifest, found, depths).objects
        entities: dict[EntityId, MapEntity] = defaultdict(lambda: MapEntity([], []))
        for record in records:
            member = MapObject(record, found.get(record.number), edits.get(record.number))
            entities[record.entity].objects.append(member)

        game = game_of(level.game) if level else self.options.game.replace("AUTO", USUAL_GAME)
        self.game = profile_of(stored.values.get("game", game))
        self.words = stored.surface_words or surface_words(level.surface_types if level else ())
        self.has_collision = self.options.collision != "NONE"
        if level:
            ids = {e: EntityId(e.line, checksum) for e, checksum in level.source.checksums.items()}
            self.has_collision = entities.keys() <= set(ids.values())
            for node in level.nodes if self.has_collision else ():
                if node.collision and node.entity:
                    entities[ids[node.entity]].collision.append(node)
        self.entities = list(entities.values())

    def _read_file(self) -> Level | None:
        options = replace(self.options, collision="CONVEX", surfaces="BRUSHES", lighting="LAMPS")
        try:
            return load(self.stored.path, options, is_again=True)
        except (BrushworkError, OSError):
            return None
