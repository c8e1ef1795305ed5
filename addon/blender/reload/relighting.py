"""Gives a map's meshes its new light map. Every bake lays the whole atlas out anew."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats, owners_of
from ...core.digests import digest
from ...core.formats.images.image import GAMMA
from ...core.formats.images.png import png_of_colours
from ...core.geometry.polygons import Polygons
from ...core.geometry.rotations import transformed
from ...core.level.level import Level
from ...core.level.nodes import Mesh, PlacedFaces, placed_faces
from ...core.reload.baseline import Baseline
from ..importer.meshes import MeshData, read_arrays
from ..importer.object_specs import ObjectSpec
from ..materials.light_maps import LIGHT_MAP_OF, LIGHTMAP, OCCLUSION, VALUES, find_image, new_image
from ..removal import remove_batch
from ..rna import read_array
from ..stored import AS_MADE, LIGHT_MAP
from ..tools import tree_of
from .changes import ReloadReport


def relight(
    level: Level, token: str, objects: Sequence[tuple[ObjectSpec, Any]], changes: ReloadReport
) -> None:
    """`objects` are the map's."""
    if level.light_map is None:
        for _, target in objects if find_image(token, VALUES) else ():
            target.pop(LIGHT_MAP, None)
        return
    shown = (np.arange(256) / level.game.lights.full) ** GAMMA
    greys = (255 * shown[level.light_map].mean(axis=2, keepdims=True).clip(max=1)).round()
    _replace_image(level, token, OCCLUSION, greys.astype(np.uint8).repeat(3, axis=2), changes)
    image, is_new = _replace_image(level, token, VALUES, level.light_map, changes)

    done = set()
    for spec, target in objects:
        mesh = spec.node.content
        if isinstance(mesh, Mesh) and mesh.light_map_uvs is not None and target.type == "MESH":
            if target.get(LIGHT_MAP) != image:
                target[LIGHT_MAP] = image
            assert isinstance(spec.geometry, MeshData)
            if read_arrays(target.data).has_topology_of(spec.geometry.arrays):
                _write_uvs(target.data, mesh.light_map_uvs, spec)
                done.add(target.data)
    specs = {target: spec for spec, target in objects}
    # Those that the user has reshaped or duplicated, and those that were set aside.
    others: list[Any] = [
        e for e in bpy.data.objects if e.get(LIGHT_MAP) == image and e.type == "MESH"
    ]
    others = [
        e for e in others if e.data not in done and (is_new or LIGHTMAP not in e.data.uv_layers)
    ]
    if others:
        projector = _Projector(level)
        for target in others:
            _write_uvs(target.data, projector.uvs(target), specs.get(target))


def discard_light_maps() -> None:
    """Those that nothing uses."""
    remove_batch([e for e in bpy.data.images if e.get(LIGHT_MAP_OF) and not e.users])


def _replace_image(
    level: Level, token: str, role: str, pixels: Any, changes: ReloadReport
) -> tuple[Any, bool]:
    old = find_image(token, role)
    content = digest(np.ascontiguousarray(pixels), repr(pixels.shape).encode())
    was, file = old.get(AS_MADE, b" ").decode().split(" ") if old else ("", "")
    if was == content:
        return old, False
    image, name = new_image(token, role), f"{level.path.stem} {role}"
    data = png_of_colours(pixels[::-1])
    image.filepath_raw = f"//textures/{bpy.path.clean_name(name)}_{token[:6]}.png"
    image.pack(data=data, data_len=len(data))
    image.source, image[AS_MADE] = "FILE", f"{content} {digest(data)}".encode()
    image.colorspace_settings.is_data = True
    if old:
        old.user_remap(image)
        if was and (old.is_dirty or not old.packed_file or digest(old.packed_file.data) != file):
            del old[LIGHT_MAP_OF]
            old.use_fake_user, old.name = True, f"{name} (mine)"
            changes.note(f'the light is baked anew: the image that you changed is "{old.name}"')
        else:
            bpy.data.images.remove(old)
    image.name = name
    return image, True


def _write_uvs(mesh: Any, uvs: Floats, spec: ObjectSpec | None) -> None:
    values = uvs.astype(np.float32)
    layer = mesh.uv_layers.get(LIGHTMAP) or (not mesh.library and mesh.uv_layers.new(name=LIGHTMAP))
    if not layer or mesh.library:
        return
    if not np.array_equal(read_array(layer.uv, "vector", 2), values):
        mesh.attributes[LIGHTMAP].data.foreach_set("vector", values.ravel())
        mesh.update_tag()
    if spec and spec.record.baseline:
        baseline = Baseline.from_bytes(spec.record.baseline)
        if len(baseline.uvs) == len(values):
            spec.record.baseline = baseline._replace(lightmap_uvs=values).to_bytes()


class _Projector:
    """Gives each face of any mesh the light of the level's nearest."""

    def __init__(self, level: Level) -> None:
        meshes = [(n.content, n) for n in level.nodes if isinstance(n.content, Mesh)]
        lit = [(mesh, node) for mesh, node in meshes if mesh.light_map_uvs is not None]
        self._polygons = PlacedFaces.join(placed_faces(*each) for each in lit).polygons
        self._uvs = np.vstack([np.empty((0, 2)), *(mesh.light_map_uvs for mesh, _ in lit)])  # type: ignore[list-item]
        self._tree, self._scale = tree_of(self._polygons), level.options.scale

    def uvs(self, target: Any) -> Floats:
        arrays, matrix = read_arrays(target.data), np.array(target.matrix_basis)
        matrix[:3, 3] -= target.delta_location  # A door is baked where it is shut.
        points = transformed(matrix, arrays.positions)[arrays.corner_vertices] / self._scale
        uvs, own = np.zeros((len(points), 2)), Polygons(points, arrays.surface().starts)
        if not len(own) or not len(self._polygons):
            return uvs
        nearest = np.array(
            [self._tree.find_nearest(each)[2] or 0 for each in own.centres().tolist()]
        )
        sources = nearest[owners_of(own.sizes)]
        order = np.argsort(sources, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(sources[order])) + 1):
            span = slice(*self._polygons.starts[sources[rows[0]] :][:2])
            corners, known = self._polygons.corners[span], self._uvs[span]
            middle, centre = corners.mean(axis=0), known.mean(axis=0)
            slopes = np.linalg.lstsq(corners - middle, known - centre, rcond=1e-4)[0]
            uvs[rows] = ((points[rows] - middle) @ slopes + centre).clip(
                known.min(axis=0), known.max(axis=0)
            )
        return uvs
