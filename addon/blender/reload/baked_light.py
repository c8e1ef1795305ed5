"""Applies a newly baked light map to a map's meshes.

Every bake lays out the whole atlas again, so the light map UVs must be updated too.
"""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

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
from ..materials.fog import FOG, build_fogs
from ..materials.light_maps import (
    LIGHT_MAP_OF,
    LIGHTMAP,
    OCCLUSION,
    STYLES,
    VALUES,
    find_group,
    find_image,
    new_image,
    styles_group,
)
from ..materials.light_styles import build_styles, keep_users_switches
from ..removal import remove_batch
from ..rna import read_array
from ..stored import AS_MADE, LIGHT_MAP
from ..tools import tree_of
from .mesh_layers import mesh_of, write_uvs
from .report import ReloadReport


def relight(
    level: Level, token: str, objects: Sequence[tuple[ObjectSpec, Object]], report: ReloadReport
) -> None:
    """Replace the light map's images, and update the UVs of every mesh that uses them."""
    if level.light_map is None:
        if find_image(token, VALUES):
            for _, target in objects:
                target.pop(LIGHT_MAP, None)
        return
    shown = (np.arange(256) / level.game.lights.full) ** GAMMA
    greys = (255 * shown[level.light_map.values].mean(axis=2, keepdims=True).clip(max=1)).round()
    _replace_image(level, token, OCCLUSION, greys.astype(np.uint8).repeat(3, axis=2), report)
    image, is_new = _replace_image(level, token, VALUES, level.light_map.values, report)
    if layers := level.light_map.layers:
        images = [
            _replace_image(level, token, f"{STYLES} {number}", layer.pixels, report)[0]
            for number, layer in enumerate(layers, 1)
        ]
        build_styles(styles_group(token), f"{level.path.stem} {STYLES}", layers, images)
    if fogs := find_group(token, FOG):
        build_fogs(fogs, f"{level.path.stem} {FOG}", level.fogs, level.options.scale)

    done = set()
    for spec, target in objects:
        mesh = spec.node.content
        if isinstance(mesh, Mesh) and mesh.light_map_uvs is not None and target.type == "MESH":
            if target.get(LIGHT_MAP) != image:
                target[LIGHT_MAP] = image
            assert isinstance(spec.geometry, MeshData)
            if read_arrays(mesh_of(target)).has_topology_of(spec.geometry.arrays):
                _set_light_map_uvs(target, mesh.light_map_uvs, spec)
                done.add(target.data)
    specs = {target: spec for spec, target in objects}
    # Reshaped, duplicated and set-aside meshes get their UVs from the level's nearest faces.
    lit = (e for e in bpy.data.objects if e.get(LIGHT_MAP) == image and e.type == "MESH")
    others = [e for e in lit if e.data not in done]
    others = [e for e in others if is_new or LIGHTMAP not in mesh_of(e).uv_layers]
    if others:
        projector = _Projector(level)
        for target in others:
            _set_light_map_uvs(target, projector.uvs(target), specs.get(target))


def discard_light_maps() -> None:
    """Remove the light map images and the node groups of light styles that nothing uses."""
    keep_users_switches(each for each in bpy.data.node_groups if each.get(LIGHT_MAP_OF))
    for blocks in (bpy.data.node_groups, bpy.data.images):
        remove_batch([e for e in blocks if e.get(LIGHT_MAP_OF) and not e.users])


def _replace_image(
    level: Level, token: str, role: str, pixels: NDArray[np.uint8], report: ReloadReport
) -> tuple[bpy.types.Image, bool]:
    """Return an image of `pixels`, and whether it is new. Keeps an old image that was edited."""
    old = find_image(token, role)
    content = digest(np.ascontiguousarray(pixels), repr(pixels.shape).encode())
    was, file = old.get(AS_MADE, b" ").decode().split(" ") if old else ("", "")
    if old and was == content:
        return old, False
    image, name = new_image(token, role), f"{level.path.stem} {role}"
    data = png_of_colours(pixels[::-1])
    image.filepath_raw = f"//textures/{bpy.path.clean_name(name)}_{token[:6]}.png"
    image.pack(data=data, data_len=len(data))
    image.source, image[AS_MADE] = "FILE", f"{content} {digest(data)}".encode()
    image.colorspace_settings.is_data = True
    if pixels.shape[2] == 4:
        image.alpha_mode = "CHANNEL_PACKED"
    if old:
        old.user_remap(image)
        if was and (old.is_dirty or not old.packed_file or digest(old.packed_file.data) != file):
            del old[LIGHT_MAP_OF]
            old.use_fake_user, old.name = True, f"{name} (mine)"
            report.note(f'the light is baked anew: the image that you changed is "{old.name}"')
        else:
            bpy.data.images.remove(old)
    image.name = name
    return image, True


def _set_light_map_uvs(target: Object, uvs: Floats, spec: ObjectSpec | None) -> None:
    mesh, values = mesh_of(target), uvs.astype(np.float32)
    if mesh.library:
        return
    if not (layer := mesh.uv_layers.get(LIGHTMAP) or mesh.uv_layers.new(name=LIGHTMAP)):
        return
    if not np.array_equal(read_array(layer.uv, "vector", 2), values):
        write_uvs(mesh, LIGHTMAP, values)
        mesh.update_tag()
    if spec and spec.record.baseline:
        baseline = Baseline.from_bytes(spec.record.baseline)
        if len(baseline.uvs) == len(values):
            spec.record.baseline = baseline._replace(lightmap_uvs=values).to_bytes()


class _Projector:
    """Computes light map UVs for any mesh by projecting each face onto the level's nearest face."""

    def __init__(self, level: Level) -> None:
        meshes = [(n.content, n) for n in level.nodes if isinstance(n.content, Mesh)]
        lit = [(mesh, node) for mesh, node in meshes if mesh.light_map_uvs is not None]
        self._polygons = PlacedFaces.join(placed_faces(*each) for each in lit).polygons
        uvs = (mesh.light_map_uvs for mesh, _ in meshes if mesh.light_map_uvs is not None)
        self._uvs = np.vstack([np.empty((0, 2)), *uvs])
        self._tree, self._scale = tree_of(self._polygons), level.options.scale

    def uvs(self, target: Object) -> Floats:
        arrays, matrix = read_arrays(mesh_of(target)), np.array(target.matrix_basis)
        matrix[:3, 3] -= target.delta_location  # Undo a door's motion: it was baked closed.
        points = transformed(matrix, arrays.positions)[arrays.corner_vertices] / self._scale
        uvs, own = np.zeros((len(points), 2)), Polygons(points, arrays.surface().starts)
        if not len(own) or not len(self._polygons):
            return uvs
        nearest = [self._tree.find_nearest(each)[2] or 0 for each in own.centres().tolist()]
        sources = np.array(nearest)[owners_of(own.sizes)]
        order = np.argsort(sources, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(sources[order])) + 1):
            span = slice(*self._polygons.starts[sources[rows[0]] :][:2])
            corners, known = self._polygons.corners[span], self._uvs[span]
            middle, centre = corners.mean(axis=0), known.mean(axis=0)
            slopes = np.linalg.lstsq(corners - middle, known - centre, rcond=1e-4)[0]
            projected = (points[rows] - middle) @ slopes + centre
            uvs[rows] = projected.clip(known.min(axis=0), known.max(axis=0))
        return uvs
