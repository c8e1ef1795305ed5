"""Applies a newly baked light map to a map's meshes.

Every bake lays out the whole atlas again, so the light map UVs must be updated too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ...core.arrays import Colour, Floats, Ints
from ...core.digests import digest
from ...core.formats.images.image import GAMMA
from ...core.formats.images.png import png_of_colours
from ...core.geometry.polygons import Polygons
from ...core.geometry.rotations import transformed
from ...core.level.level import Level
from ...core.level.light_styles import StyleLayer
from ...core.level.lighting.projection import Projection
from ...core.level.nodes import Mesh, Node, PlacedFaces, placed_faces
from ...core.reload.baseline import Baseline
from ...core.reload.manifest import ObjectRecord
from ..importer.meshes import HAS_LIGHTMAP, MeshData, read_arrays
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
    find_styles_group,
    new_image,
    styles_group,
)
from ..materials.light_styles import build_styles, keep_users_switches
from ..removal import remove_batch
from ..rna import read_array
from ..stored import AS_MADE, LIGHT_MAP
from ..tools import tree_of
from .mesh_layers import mesh_of, write_uvs
from .poses import editor_matrix
from .report import ReloadReport

Pairs = Sequence[tuple[ObjectSpec, Object]]
Kept = Sequence[tuple[ObjectSpec, ObjectRecord]]


class LoadedLight:
    """Gives a map's objects the light that their level was loaded with."""

    is_from_scene = False

    def prepare(self, kept: Kept, objects: Mapping[int, Object]) -> None:
        """Look at the objects that a reload keeps, before it changes them."""

    def apply(self, level: Level, token: str, objects: Pairs, report: ReloadReport) -> None:
        """Replace the light map's images, and update the UVs of every mesh that uses them."""
        if level.light_map is None:
            if find_image(token, VALUES):
                for _, target in objects:
                    target.pop(LIGHT_MAP, None)
            return
        uvs = {}
        for spec, target, own in _lit_meshes(objects):
            assert isinstance(spec.geometry, MeshData)
            if read_arrays(mesh_of(target)).has_topology_of(spec.geometry.arrays):
                uvs[target] = own
        _replace_light(level, token, objects, uvs, level.nodes, report)


class SceneLight(LoadedLight):
    """Gives the objects the light that Bake Light has found for them."""

    is_from_scene = True

    def __init__(
        self, nodes: Sequence[Node], uvs: Mapping[Object, Floats], tints: Mapping[Object, Colour]
    ) -> None:
        self._nodes, self._uvs, self._tints = nodes, uvs, dict(tints)

    def prepare(self, kept: Kept, objects: Mapping[int, Object]) -> None:
        for spec, record in kept:
            new, target = spec.record.state, objects.get(record.number)
            if target in self._tints:
                _set_tint(spec, [*self._tints.pop(target), 1.0])
            # Gaining light map UVs is no change of shape, and must not conflict with the user's.
            if new.shape.replace(HAS_LIGHTMAP, "") == record.state.shape != new.shape:
                record.state = record.state._replace(shape=new.shape)

    def apply(self, level: Level, token: str, objects: Pairs, report: ReloadReport) -> None:
        for target, tint in self._tints.items():  # These are the user's copies of models.
            target.color = (*tint, 1.0)
        _replace_light(level, token, objects, self._uvs, self._nodes, report)


class KeptLight(LoadedLight):
    """Keeps the light from Bake Light through a reload, until the scene is baked again."""

    is_from_scene = True

    def __init__(self, token: str, scale: float) -> None:
        self._image, self._scale = find_image(token, VALUES), scale
        self._before: dict[Object, tuple[Polygons, Floats]] = {}

    def prepare(self, kept: Kept, objects: Mapping[int, Object]) -> None:
        for spec, record in kept:
            if "color" in record.state.settings and spec.node.tint:
                _set_tint(spec, record.state.settings["color"])
        for target in _lit_by(self._image):
            if layer := mesh_of(target).uv_layers.get(LIGHTMAP):
                uvs = read_array(layer.uv, "vector", 2).astype(np.float64)
                self._before[target] = _polygons_of(target, self._scale), uvs

    def apply(self, level: Level, token: str, objects: Pairs, report: ReloadReport) -> None:
        _update_fogs(level, token)
        if not self._image:
            return
        targets, uvs = _give_image([e for _, e, _ in _lit_meshes(objects)], self._image), {}
        for target in targets:
            old, own = self._before.get(target, (None, None))
            if (
                old
                and own is not None
                and np.array_equal(old.starts, _polygons_of(target, self._scale).starts)
            ):
                uvs[target] = own
        if self._before and (others := _without_uvs(targets, uvs)):
            faces, known = zip(*self._before.values(), strict=True)
            width, height = self._image.size
            projection = _projection(Polygons.join(faces), np.vstack(known), (width, height))
            uvs |= {e: projection.uvs(_polygons_of(e, self._scale))[0] for e in others}
        _set_all_uvs(objects, uvs)


def with_kept_styles(level: Level, token: str) -> Level:
    """Make a level's materials play the light styles that the map has now, for `KeptLight`."""
    if not (level.light_map and find_styles_group(token)):
        return level
    layer = StyleLayer(np.zeros((1, 1, 4), np.uint8), ())
    return replace(level, light_map=level.light_map._replace(layers=(layer,)))


def make_first_styles(level: Level, token: str) -> None:
    """Build a map's first node group of light styles, before any material uses it.

    Later, Blender would update all those materials for each node that is added.
    """
    if not find_styles_group(token):
        _replace_styles(level, token, ReloadReport())


def _replace_styles(level: Level, token: str, report: ReloadReport) -> None:
    if layers := level.light_map and level.light_map.layers:
        images = [
            _replace_image(level, token, f"{STYLES} {number}", layer.pixels, report)
            for number, layer in enumerate(layers, 1)
        ]
        build_styles(styles_group(token), f"{level.path.stem} {STYLES}", layers, images)


def _update_fogs(level: Level, token: str) -> None:
    if fogs := find_group(token, FOG):
        build_fogs(fogs, f"{level.path.stem} {FOG}", level.fogs, level.options.scale)


def _set_tint(spec: ObjectSpec, colour: Sequence[float]) -> None:
    state = spec.record.state
    spec.record.state = state._replace(settings={**state.settings, "color": colour})


def _replace_light(
    level: Level,
    token: str,
    objects: Pairs,
    known: Mapping[Object, Floats],
    nodes: Sequence[Node],
    report: ReloadReport,
) -> None:
    """Set the images and the `known` UVs. Other lit meshes take the light of the `nodes`' faces."""
    assert level.light_map
    light_map, old = level.light_map, find_image(token, VALUES)
    uvs = {each: own for each, own in known.items() if len(own) == len(mesh_of(each).loops)}
    targets = [*_lit_by(old), *(each for _, each, _ in _lit_meshes(objects)), *known]
    others, is_new = _without_uvs(targets, uvs), _as_made(old)[0] != _content(light_map.values)
    others = [each for each in others if is_new or LIGHTMAP not in mesh_of(each).uv_layers]
    if others and len((lit := _lit_faces(nodes))[0]):
        height, width = light_map.values.shape[:2]
        parts = [_polygons_of(each, level.options.scale) for each in others]
        found, light_map = _projection(*lit, (width, height)).extended(
            Polygons.join(parts), light_map
        )
        shrinking = np.divide((width, height), light_map.values.shape[1::-1])
        uvs = {each: own * shrinking for each, own in uvs.items()}
        ends = np.cumsum([len(each.corners) for each in parts])
        uvs |= zip(others, np.split(found, ends[:-1]), strict=True)
    _give_image(targets, _replace_images(replace(level, light_map=light_map), token, report))
    _set_all_uvs(objects, uvs)


def _replace_images(level: Level, token: str, report: ReloadReport) -> bpy.types.Image:
    """Return the light map's main image."""
    assert level.light_map
    shown = (np.arange(256) / level.game.lights.full) ** GAMMA
    red, green, blue = (shown.take(each) for each in level.light_map.values.transpose(2, 0, 1))
    greys = (255 * ((red + green + blue) / 3).clip(max=1)).round()[..., np.newaxis]
    _replace_image(level, token, OCCLUSION, greys.astype(np.uint8).repeat(3, axis=2), report)
    _replace_styles(level, token, report)
    _update_fogs(level, token)
    return _replace_image(level, token, VALUES, level.light_map.values, report)


def _lit_meshes(objects: Pairs) -> list[tuple[ObjectSpec, Object, Floats]]:
    """List the objects whose level's mesh is lit, with that mesh's light map UVs."""
    return [
        (spec, target, mesh.light_map_uvs)
        for spec, target in objects
        if isinstance(mesh := spec.node.content, Mesh)
        and mesh.light_map_uvs is not None
        and target.type == "MESH"
    ]


def _lit_by(image: bpy.types.Image | None) -> list[Object]:
    return [e for e in bpy.data.objects if image and e.get(LIGHT_MAP) == image and e.type == "MESH"]


def _give_image(targets: Sequence[Object], image: bpy.types.Image) -> list[Object]:
    """Make objects use a light map, and list all that now do."""
    for target in targets:
        if target.get(LIGHT_MAP) != image:
            target[LIGHT_MAP] = image
    return _lit_by(image)


def _without_uvs(targets: Sequence[Object], uvs: Mapping[Object, Floats]) -> list[Object]:
    """List one object for each mesh that has faces, and gets none of the `uvs`."""
    done = {each.data for each in uvs}
    firsts = {each.data: each for each in reversed(targets) if each.data not in done}
    return sorted((e for e in firsts.values() if mesh_of(e).polygons), key=lambda e: e.name)


def _set_all_uvs(objects: Pairs, uvs: Mapping[Object, Floats]) -> None:
    specs = {target: spec for spec, target in objects}
    for target, own in uvs.items():
        _set_light_map_uvs(target, own, specs.get(target))


def _projection(lit: Polygons, uvs: Floats, size: tuple[int, int]) -> Projection:
    tree = tree_of(lit)

    def nearest(points: Floats) -> tuple[Ints, Floats]:
        hits = list(map(tree.find_nearest, points.tolist()))
        return np.array([e[2] or 0 for e in hits]), np.array([(e[0] or (0, 0, 0))[:] for e in hits])

    return Projection(lit, uvs, size, nearest)


def _lit_faces(nodes: Sequence[Node]) -> tuple[Polygons, Floats]:
    """Return the nodes' lit faces, and the light map UVs of their corners."""
    meshes = [(n.content, n) for n in nodes if isinstance(n.content, Mesh)]
    lit = [(mesh, node) for mesh, node in meshes if mesh.light_map_uvs is not None]
    uvs = (mesh.light_map_uvs for mesh, _ in meshes if mesh.light_map_uvs is not None)
    polygons = PlacedFaces.join(placed_faces(*each) for each in lit).polygons
    return polygons, np.vstack([np.empty((0, 2)), *uvs])


def _polygons_of(target: Object, scale: float) -> Polygons:
    """Return a mesh's faces in map units, with a door's motion undone: it was baked closed."""
    arrays = read_arrays(mesh_of(target))
    points = transformed(editor_matrix(target), arrays.positions)[arrays.corner_vertices] / scale
    return Polygons(points, arrays.surface().starts)


def discard_light_maps() -> None:
    """Remove the light map images and the node groups of light styles that nothing uses."""
    keep_users_switches(each for each in bpy.data.node_groups if each.get(LIGHT_MAP_OF))
    for blocks in (bpy.data.node_groups, bpy.data.images):
        remove_batch([e for e in blocks if e.get(LIGHT_MAP_OF) and not e.users])


def _content(pixels: NDArray[np.uint8]) -> str:
    return digest(np.ascontiguousarray(pixels), repr(pixels.shape).encode())


def _as_made(image: bpy.types.Image | None) -> list[str]:
    """Return the hashes that an image's pixels and its file had when it was made."""
    return str(image.get(AS_MADE, b" ").decode() if image else " ").split(" ")


def _replace_image(
    level: Level, token: str, role: str, pixels: NDArray[np.uint8], report: ReloadReport
) -> bpy.types.Image:
    """Return an image of `pixels`. Keeps an old image that was edited."""
    old, content = find_image(token, role), _content(pixels)
    was, file = _as_made(old)
    if old and was == content:
        return old
    image: bpy.types.Image = new_image(token, role)
    name = f"{level.path.stem} {role}"
    data = png_of_colours(pixels[::-1])
    image.filepath_raw = f"//textures/{bpy.path.clean_name(name)}_{token[:6]}.png"
    image.pack(data=data, data_len=len(data))
    image.source, image[AS_MADE] = "FILE", f"{content} {digest(data)}".encode()
    assert image.colorspace_settings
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
    return image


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
