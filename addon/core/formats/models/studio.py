"""Parses Half-Life's studio models, posed in the first frame of their first sequence.

The bones' default values are not enough: they give the modelling pose, which is rotated by 90
degrees.
"""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, dot
from ...paths import decode_name
from ...problems import DamageError
from ..images.paletted import Paletted, read_indices
from ..images.palettes import PALETTE_BYTES
from ..shaders.records import BlendMode
from .records import (
    MAX_BONES,
    MAX_FACES,
    MAX_SURFACES,
    ModelFile,
    ModelSurface,
    Skin,
    check_count,
    check_version,
    chosen,
    clockwise_triangles,
    table,
)

_BONE = np.dtype(
    [("name", "S32"), ("parent", "<i4"), ("rest", "V28"), ("values", "6<f4"), ("scales", "6<f4")]
)
_TEXTURES = struct.Struct("<180xII4xIII")
_TEXTURE = struct.Struct("<64s4I")
_BODY_PART = struct.Struct("<64x3I")
_SUBMODEL = struct.Struct("<72x5I4x2I8x")
_MESH = struct.Struct("<4x2I8x")
_CHROME, _FULLBRIGHT, _ADDITIVE, _MASKED = 0x2, 0x4, 0x20, 0x40


def read_studio(file: ModelFile) -> Iterator[ModelSurface]:
    data = file.data
    check_version(struct.unpack_from("<I", data, 4)[0], 10)
    bones, skin_of = _bone_matrices(data), cache(lambda slot: _skin(file, slot))
    parts, parts_at = struct.unpack_from("<II", data, 204)
    check_count(parts, MAX_SURFACES, "body parts")
    for part in range(parts):
        submodels, base, at = _BODY_PART.unpack_from(data, parts_at + part * _BODY_PART.size)
        at += _SUBMODEL.size * (max(file.variant.body, 0) // max(base, 1) % max(submodels, 1))
        meshes, meshes_at, count, bone_indices_at, points_at, *normals_at = _SUBMODEL.unpack_from(
            data, at
        )
        check_count(meshes, MAX_SURFACES, "surfaces")
        check_count(count, 1 << 16, "vertices in one part")
        if not meshes:
            continue
        vertex_bones = bones[table(data, "u1", count, bone_indices_at)]
        points = table(data, "3<f4", count, points_at).astype(np.float64)
        positions = dot(vertex_bones[:, :3, :3], points[:, np.newaxis]) + vertex_bones[:, :3, 3]
        for mesh in range(meshes):
            strips_at, slot = _MESH.unpack_from(data, meshes_at + mesh * _MESH.size)
            corners = _triangles(data, strips_at)
            normals = _normals(data, bones, corners[..., 1], *normals_at)
            name, skin, is_chrome = skin_of(slot)
            st = corners[..., 2:].view("<i2") / skin.pixels.size
            # Chrome textures are sphere-mapped, so their UVs depend on the view. Assume a front
            # view.
            if is_chrome:
                st = (1 - normals[..., 1:]) / 2
            yield clockwise_triangles((name,), positions, corners[..., 0], st, normals, skin=skin)


def _bone_matrices(data: bytes) -> Floats:
    """Return (bones, 4, 4) matrices from each bone's space to the model's."""
    count, at, sequences, sequences_at = struct.unpack_from("<II16xII", data, 140)
    check_count(count, MAX_BONES, "bones")
    bones = table(data, _BONE, count, at)
    values = bones["values"].astype(np.float64)
    motion_at, group = struct.unpack_from("<124xI28xI", data, sequences_at) if sequences else (0, 1)
    if not group:  # Only sequence group 0 has its animation in this file.
        offsets = table(data, "6<u2", count, motion_at)
        for bone, axis in np.argwhere(offsets).tolist():
            at = motion_at + 12 * bone + int(offsets[bone, axis])
            (first,) = struct.unpack_from("<2xh", data, at)
            values[bone, axis] += first * bones["scales"][bone, axis]

    matrices = np.tile(np.eye(4), (count, 1, 1))
    for angles, (a, b) in zip(values.T[3:], ((1, 2), (2, 0), (0, 1)), strict=True):
        rotation = np.tile(np.eye(4), (count, 1, 1))
        rotation[:, a, a] = rotation[:, b, b] = np.cos(angles)
        rotation[:, b, a], rotation[:, a, b] = np.sin(angles), -np.sin(angles)
        matrices = rotation @ matrices
    matrices[:, :3, 3] = values[:, :3]
    for bone, parent in enumerate(bones["parent"].tolist()):
        if parent >= 0:
            matrices[bone] = matrices[parent] @ matrices[bone]
    return matrices


def _triangles(data: bytes, at: int) -> NDArray[Any]:
    """Unpack strips and fans into (n, 3, 4): each corner's vertex, normal, s and t."""
    starts: list[tuple[int, int, int]] = []
    while count := struct.unpack_from("<h", data, at)[0]:
        check_count(len(starts) + abs(count), MAX_FACES, "faces")
        if abs(count) < 3:
            raise ValueError("a strip has no triangle")
        first = at + 2
        for last in range(first + 16, first + 8 * abs(count), 8):
            if count < 0:
                starts.append((first, last - 8, last))
            elif (last - first) % 16:
                starts.append((last - 8, last - 16, last))
            else:
                starts.append((last - 16, last - 8, last))
        at = first + 8 * abs(count)
    spans = np.array(starts, dtype=np.int64).reshape(-1, 3, 1) + np.arange(8)
    corners: NDArray[Any] = np.frombuffer(data, np.uint8)[spans].view("<u2")
    return corners


def _normals(
    data: bytes, bones: Floats, rows: NDArray[Any], bone_indices_at: int, at: int
) -> Floats:
    count = int(rows.max()) + 1 if rows.size else 0
    rotations = bones[table(data, "u1", count, bone_indices_at)[rows], :3, :3]
    return dot(rotations, table(data, "3<f4", count, at)[rows, np.newaxis].astype(np.float64))


def _skin(file: ModelFile, slot: int) -> tuple[str, Skin, bool]:
    """Return the name, pixels and chrome flag of the texture that a mesh refers to as `slot`."""
    data = file.data
    if not _TEXTURES.unpack_from(data)[0]:
        other = f"{file.name.removesuffix('.mdl')}t.mdl"
        if not (data := file.companion(other)):
            raise DamageError(f"has its textures in {other}, which was not found")
    _, textures_at, slots, families, families_at = _TEXTURES.unpack_from(data)
    family_at = families_at + 2 * slots * chosen(file.variant.skin, families)
    at = textures_at + _TEXTURE.size * int(table(data, "<u2", slots, family_at)[slot])
    name, flags, width, height, at = _TEXTURE.unpack_from(data, at)
    (palette,) = struct.unpack_from(f"{PALETTE_BYTES}s", data, at + width * height)
    skin = Skin(
        Paletted(read_indices(data, width, height, at), palette),
        has_holes=bool(flags & _MASKED),
        blend=BlendMode.ADD if flags & _ADDITIVE else BlendMode.OPAQUE,
        is_fullbright=bool(flags & _FULLBRIGHT),
    )
    return (
        f"{file.name}/{decode_name(name).lower().removesuffix('.bmp')}",
        skin,
        bool(flags & _CHROME),
    )
