"""Parses Quake 3's MD3 models."""

import struct
from collections.abc import Iterator

import numpy as np

from ...paths import decode_name
from .records import (
    MAX_FACES,
    MAX_SURFACES,
    ModelFile,
    ModelSurface,
    check_count,
    check_version,
    chosen,
    clockwise_triangles,
    table,
)

_HEADER = struct.Struct("<4xI76xI12xI")
_SURFACE = struct.Struct("<4x64s4x9I")
_VERTEX = np.dtype([("position", "3<i2"), ("polar", "u1"), ("azimuth", "u1")])
_STEPS_PER_UNIT = 64


def read_md3(file: ModelFile) -> Iterator[ModelSurface]:
    data, variant = file.data, file.variant
    version, surfaces, at = _HEADER.unpack_from(data)
    check_version(version, 15)
    check_count(surfaces, MAX_SURFACES, "surfaces")
    for _ in range(surfaces):
        name, frames, shaders, vertices, faces, *offsets = _SURFACE.unpack_from(data, at)
        check_count(faces, MAX_FACES, "faces")
        faces_at, shaders_at, st_at, frames_at, at = (at + offset for offset in offsets)
        if not faces:
            continue
        # Some exporters write a shader but a count of 0. q3map2 reads that shader anyway.
        shaders = shaders or int(shaders_at not in (faces_at, st_at, frames_at, at))
        frames_at += _VERTEX.itemsize * vertices * chosen(variant.frame, frames)
        frame = table(data, _VERTEX, vertices, frames_at)
        triangles = table(data, "3<u4", faces, faces_at)
        polar, azimuth = (frame[key][triangles] * (np.pi / 128) for key in ("polar", "azimuth"))
        horizontal = np.sin(polar)
        normals = np.stack(
            [np.cos(azimuth) * horizontal, np.sin(azimuth) * horizontal, np.cos(polar)], -1
        )
        names = table(data, [("name", "S64"), ("index", "<u4")], shaders, shaders_at)["name"]
        yield clockwise_triangles(
            (decode_name(names[chosen(variant.skin, shaders)]),) if shaders else (),
            frame["position"] / _STEPS_PER_UNIT,
            triangles,
            table(data, "2<f4", vertices, st_at)[triangles],
            normals,
            name=decode_name(name).lower(),
        )
