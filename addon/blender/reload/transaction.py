"""Applies a level to a map's collection. An import applies it to an empty collection."""

import json
from collections.abc import Callable, Generator, Iterable, Sequence, Set
from dataclasses import asdict, replace
from typing import Any

from bpy.types import ID, Collection, Material, Object, Scene

from ...core.engines.scene import texture_flags
from ...core.formats.map.records import Entity
from ...core.games.detection import game_of
from ...core.level.level import Level
from ...core.level.nodes import Camera, Mesh
from ...core.reload.entity_data import encode_classes
from ...core.reload.manifest import Manifest, ObjectRecord, Slots
from ...core.reload.object_matcher import match
from ..assets import AssetLinks
from ..importer.collections import SET_ASIDE, MapCollections
from ..importer.materials import LevelMaterials
from ..importer.models import ModelCollections, is_untouched
from ..importer.object_specs import ObjectSpec, object_spec
from ..importer.objects import OBJECTS_PER_STEP, ObjectBuilder, entity_keys
from ..materials.edits import is_unedited
from ..materials.library import remove_materials
from ..removal import remove_batch
from ..rna import name_stem
from ..startup_scene import has_own_camera
from ..stored import AS_MADE, IDENTITY, TEXTURE_NAME, StoredMap, new_token
from .baked_light import LoadedLight, discard_light_maps, make_first_styles
from .face_ids import BorrowedFaces
from .geometry_update import GeometryUpdater
from .members import SharedMeshes, claim_members, separate_lamps, users_objects
from .migration import recover_records
from .object_update import Decision, Matches, ObjectUpdater, Reconciler
from .own_geometry import evaluated_anyway, mesh_digest
from .paint_transfer import PaintTransfer
from .report import ReloadReport
from .scene_reader import SceneReader
from .slots import renew_materials

# The types of data-block in which a rebuilt model takes over the names of the old model.
_NAMED = ("COLLECTION", "OBJECT", "MESH")


def _keep_edited_models(unused: Sequence[Collection], report: ReloadReport) -> None:
    """Give a fake user to each unused model that the user has changed."""
    for collection in unused:
        imported = _imported_materials(collection.objects)
        if not is_untouched(collection) or not all(map(is_unedited, imported)):
            collection.use_fake_user = True
            report.note(
                f'the model "{collection.name}", which you changed, is gone from the map or was '
                "made anew: yours has a fake user"
            )


def _remove_models(unused: Sequence[Collection], made: Sequence[ID]) -> Slots:
    """Remove model collections and the data that only they use.

    Returns the (texture, identity) of each Brushwork material that the models used. The new
    data-blocks in `made` take over the names of the data-blocks that they replace.
    """
    if not unused:
        return ()
    objects = [each for collection in unused for each in collection.objects if each.users == 1]
    materials = {s.material for each in objects for s in each.material_slots if s.material}
    slots = tuple((each[TEXTURE_NAME], each[IDENTITY]) for each in materials if each.get(IDENTITY))
    imported, data = _imported_materials(objects), {each.data for each in objects if each.data}
    going = {*unused, *objects, *data}
    names = {each.name for each in going}
    made = [each for each in made if each.id_type in _NAMED and each not in going]
    made = [each for each in made if name_stem(each.name) in names]
    remove_batch([*unused, *objects])
    remove_batch([each for each in data if not each.users])
    idle = [each for each in imported if not each.users]
    trees = [each.node_tree for each in idle if each.node_tree]
    images = {getattr(node, "image", None) for tree in trees for node in tree.nodes}
    remove_batch(idle)
    remove_batch([each for each in images if each and not each.users])
    for each in made:
        each.name = name_stem(each.name)
    return slots


def _imported_materials(objects: Iterable[Object]) -> set[Material]:
    """Find the materials that came with an OBJ, a glTF or an FBX."""
    found = (slot.material for each in objects for slot in each.material_slots)
    return {each for each in found if each and each.get(AS_MADE) and not each.get(IDENTITY)}


# Pairs a new level's objects with the old records. Write Back supplies its own function for this,
# since it knows which entity each object has become.
Matcher = Callable[[Level, Sequence[ObjectSpec]], Matches]


def _own_mesh_digest(target: Object) -> str | None:
    if target.type != "MESH":
        return None
    with evaluated_anyway([target]) as depsgraph:
        return mesh_digest(target, depsgraph)


class ImportTransaction:
    """One import or reload of a map.

    `prepare` does the slow work without touching the scene. Then call `commit` to change the scene,
    or `discard` to remove what `prepare` made.
    """

    def __init__(
        self,
        level: Level,
        manifest: Manifest,
        stamp: str,
        token: str = "",
        changed: Set[Entity | None] | None = None,
    ) -> None:
        """`stamp` is the map file's `stamp_of` from before it was read. A new map has no `token`.

        If `changed` is given, only the objects of those entities are updated. That requires every
        brush and entity to be on the same line as at the last load.
        """
        self._all_records = manifest.records
        self._is_partial = changed is not None
        self.whole_level, self.stored_manifest = level, manifest
        if changed is not None:
            lines = {each.line if each else 0 for each in changed}
            nodes = tuple(n for n in level.nodes if (n.entity.line if n.entity else 0) in lines)
            level = replace(level, nodes=nodes)
            manifest.records = [each for each in manifest.records if each.line in lines]
        self.token = token or new_token()
        self.level, self._manifest, self.stamp = level, manifest, stamp
        self._links, self._keys = AssetLinks(), entity_keys()
        make_first_styles(level, self.token)
        self._materials = LevelMaterials(level, self._links, self.token)
        self._models = ModelCollections(level, self._materials, self._links)
        self._builder = ObjectBuilder(
            self._materials, self._models, self._keys, level.options.scale
        )
        self._kept: list[tuple[ObjectSpec, ObjectRecord]] = []
        self._new: list[tuple[ObjectSpec, Object]] = []
        self._specs: list[ObjectSpec] = []
        self._matches = Matches()
        self.changes = ReloadReport()
        # Objects that `commit` copies to Set Aside before it updates them.
        self.copied: list[Object] = []
        self.light = LoadedLight()  # Gives the objects their baked light.

    def prepare(self, matcher: Matcher | None = None) -> Generator[float, None, None]:
        """Match the level to the existing objects and build the missing ones. Yields progress."""
        nodes, specs = self.level.nodes, self._specs
        for count, node in enumerate(nodes):
            if count % (4 * OBJECTS_PER_STEP) == 0:
                yield 0.2 * count / len(nodes)
            specs.append(object_spec(node, self._materials, self._models, self.level.options))
        checksums = self.level.source.checksums
        for spec in specs:
            spec.record.checksum = checksums[spec.node.entity] if spec.node.entity else 0
        if matcher:
            self._matches = matcher(self.level, specs)
        else:
            self._matches = Matches(match(self._manifest.records, [s.record.state for s in specs]))
        earlier = self._matches.records
        self._kept = [(each, old) for each, old in zip(specs, earlier, strict=True) if old]
        fresh = [each for each, old in zip(specs, earlier, strict=True) if not old]
        for fraction in self._builder.build(fresh, self._new):
            yield 0.2 + 0.8 * fraction

    def discard(self) -> None:
        self._builder.discard()
        remove_materials(self._materials.added)
        self._links.discard()
        discard_light_maps()

    def commit(self, stored: StoredMap, scene: Scene, decision: Decision) -> Any:
        """Apply the import to the scene. Returns the Text of the map's problems, or None."""
        with self._matches.committing():
            return self._commit(stored, scene, decision)

    def _commit(self, stored: StoredMap, scene: Scene, decision: Decision) -> Any:
        manifest, level = self._manifest, self.level
        whole = replace(manifest, records=self._all_records)
        every, found, text = claim_members(stored, whole, self.token)
        objects = {e.number: every[e.number] for e in manifest.records if e.number in every}
        collections = MapCollections(stored, manifest.collections, found)
        for spec in self._specs:
            collections.follow(spec.node.group)
        for target in self._matches.superseded:
            for collection in target.users_collection:
                collection.objects.unlink(target)
            collections.collection(SET_ASIDE).objects.link(target)
        recover_records(stored, manifest, objects, level, self._kept)
        self.light.prepare(self._kept, objects)
        # A partial update changes no face's id, so joined and separated faces need no update.
        imported = {} if self._is_partial else objects
        added_by_user = set() if self._is_partial else users_objects(stored, objects)
        borrowed = BorrowedFaces(level, manifest, self._kept, imported, added_by_user)
        meshes = SharedMeshes(manifest, objects)
        separate_lamps(manifest, objects, self._kept)
        transfer = PaintTransfer(level, manifest, stored)
        geometry = GeometryUpdater(every.values(), self._materials, transfer, level.options.scale)
        updater = ObjectUpdater(geometry, self._models, self._keys, collections)
        reconciler = Reconciler(level, manifest, self._kept, objects, collections, self.changes)
        reconciler.apply_scale()
        refills = self._matches.refills
        for target in (*self.copied, *(objects[n] for n in refills if refills[n].keeps_copy)):
            reconciler.copy_aside(target)
        reader = SceneReader(stored, transfer.lookup_table, _own_mesh_digest)
        reconciler.find_edits(reader, self._matches)
        returning = reconciler.update(updater, decision, self._matches, borrowed.outdated)
        self._new += [(spec, self._builder.build_one(spec)) for spec in returning]
        aside = reconciler.retire(geometry, transfer)

        for number, (spec, added) in enumerate(self._new, manifest.next_number):
            spec.record.number = number
            stored.tag(added, number)
            collections.collection(spec.node.group).objects.link(added)
            if isinstance(spec.node.content, Camera) and not has_own_camera(scene):
                scene.camera = added
            elif isinstance(spec.node.content, Mesh):
                transfer.expect(added, spec)
        self.changes.added = len(self._new)
        orphans, faces = transfer.finish()
        pairs = {id(s): (s, objects.get(old.number)) for s, old in self._kept}
        pairs |= {id(spec): (spec, added) for spec, added in self._new}
        present = [(spec, target) for spec, target in pairs.values() if target]
        borrowed.update(geometry.refilled, self._materials.by_identity)
        meshes.share(present)
        own = (target for spec, target in present if spec.record.has_own_geometry)
        renew_materials(own, self._materials)
        self.light.apply(level, self.token, present, self.changes)
        stored.is_baked_from_scene = self.light.is_from_scene
        if faces:
            self.changes.note(
                f"{faces} of the faces that you edited are gone or buried: "
                "their materials and attributes are kept, and return if the faces do"
            )
        # Linking the collection last makes Blender update the scene once, and not for each object.
        if not stored.root.users:
            scene.collection.children.link(stored.root)

        self.stored_manifest = Manifest(
            records=self._new_records() + aside,
            collections=collections.finish(removes_empty=not self._is_partial),
            next_number=manifest.next_number + len(self._new),
            options=asdict(level.options),
            faults=[fault.fingerprint for fault in level.source.faults],
            primitives=transfer.table.tobytes(),
            orphans=orphans,
        )
        stored.store_manifest(self.stored_manifest)
        for material in dict.fromkeys(geometry.displaced):
            if not material.users and not material.library:
                material.use_fake_user = True
                self.changes.note(
                    f'the map no longer uses your material "{material.name}": it has a fake user'
                )
        _keep_edited_models(self._unused_models(), self.changes)
        self.changes.notes += self._models.problems
        stored.values["digest"] = level.source.digest
        if self._is_partial:
            return text
        stored.values["classes"] = encode_classes(level.classes, level.source.entities)
        stored.values["game"] = game_of(level.game)
        stored.values["surfaces"] = json.dumps(texture_flags(level.surface_types)).encode()
        return text

    def _new_records(self) -> list[ObjectRecord]:
        """List the records of the map's objects. A partial update keeps them in their order."""
        if not self._is_partial:
            return [spec.record for spec in self._specs]
        updated = {each.number for each in self._manifest.records}
        news = {spec.record.number: spec.record for spec in self._specs}
        kept = [news.pop(e.number, None) if e.number in updated else e for e in self._all_records]
        return [*filter(None, kept), *news.values()]

    def clean_up(self) -> None:
        """Remove unused data. Commit every map first, as two maps may share a material."""
        earlier = {record.slots for record in self._manifest.records}
        earlier.add(_remove_models(self._unused_models(), self._models.made))
        self._materials.discard_unused(earlier)
        discard_light_maps()

    def _unused_models(self) -> list[Collection]:
        records = [*self._manifest.records, *(spec.record for spec in self._specs)]
        return self._models.unused({record.state.model for record in records})
