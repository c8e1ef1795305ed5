"""Parses LightWave's LWO2 objects. As in Doom 3 and q3map2, a surface's name is its shader."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...arrays import Floats
from ...paths import decode_name
from ...problems import DamageError
from .records import MAX_FACES, MAX_SURFACES, ModelFile, ModelSurface, check_count, table

_MAX_CHUNKS = 65536


@dataclass(slots=True)
class _Layer:
    """One of a LightWave object's layers, which is a mesh with its own vertices."""

    positions: Floats
    polygons: list[list[int]] = field(default_factory=list)
    # For each polygon index, the index of its surface's name in the TAGS chunk.
    surface_indices: dict[int, int] = field(default_factory=dict)
    # UV maps by name. Each is keyed by (vertex,), or by (vertex, polygon) along UV seams.
    uv_maps: dict[bytes, dict[tuple[int, ...], tuple[float, float]]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _SurfaceSettings:
    smoothing: float = 0.0  # The largest angle between faces that is shaded smooth, in degrees.
    uv_map: bytes = b""


def read_lwo(file: ModelFile) -> Iterator[ModelSurface]:
    size, kind = struct.unpack_from(">I4s", file.data, 4)
    if kind != b"LWO2":
        raise DamageError("is not in LightWave's LWO2 format: save it as that")
    (body,) = struct.unpack_from(f"{max(size - 4, 0)}s", file.data, 12)
    names: list[bytes] = []
    layers: list[_Layer] = []
    settings: dict[bytes, _SurfaceSettings] = {}
    has_faces = False  # Whether the last POLS chunk held faces, and not bones or curves.
    for tag, data in _chunks(body, ">4sI"):
        if tag == b"TAGS":
            names += filter(None, data.split(b"\0"))
        elif tag == b"PNTS":
            # LightWave has Y up, and is left-handed.
            points = table(data, "3>f4", len(data) // 12, 0)[:, [0, 2, 1]]
            layers.append(_Layer(points.astype(float)))
        elif tag == b"POLS":
            if has_faces := data[:4] in (b"FACE", b"PTCH", b"SUBD"):
                layers[-1].polygons = list(_polygons(data))
        elif tag == b"PTAG" and has_faces and data.startswith(b"SURF"):
            layers[-1].surface_indices |= {
                key[0]: tag for key, (tag,) in _entries(data, 4, 1, ">H")
            }
        elif tag in (b"VMAP", b"VMAD") and data.startswith(b"TXUV\0\2"):
            name, at = _text(data, 6)
            uvs = layers[-1].uv_maps.setdefault(name, {})
            uvs |= {key: (u, v) for key, (u, v) in _entries(data, at, 1 + (tag == b"VMAD"), ">2f")}
        elif tag == b"SURF":
            name, at = _text(data, 0)
            settings[name] = _settings(data[_text(data, at)[1] :])
    for layer in layers:
        groups: dict[int, list[int]] = {}
        for index in range(len(layer.polygons)):
            groups.setdefault(layer.surface_indices.get(index, 0), []).append(index)
        check_count(len(groups), MAX_SURFACES, "surfaces")
        for number, polygons in groups.items():
            name = names[number] if names else b""
            yield _surface(layer, polygons, name, settings.get(name, _SurfaceSettings()))


def _surface(
    layer: _Layer, polygons: list[int], name: bytes, settings: _SurfaceSettings
) -> ModelSurface:
    # LightWave's polygons run clockwise, seen from the front.
    keys = [(vertex, index) for index in polygons for vertex in layer.polygons[index][::-1]]
    maps = sorted(layer.uv_maps, key=lambda each: each != settings.uv_map)
    uvs = np.zeros((len(keys), 2))
    for known in (layer.uv_maps[each] for each in maps[:8][::-1]):
        for row, key in enumerate(keys):
            if (uv := known.get(key) or known.get(key[:1])) is not None:
                uvs[row] = uv
    corners = np.array([vertex for vertex, _ in keys], dtype=np.int64)
    sizes = np.array([len(layer.polygons[index]) for index in polygons], dtype=np.int64)
    return ModelSurface(
        (decode_name(name),), layer.positions, corners, sizes, uvs, shade_angle=settings.smoothing
    )


def _settings(data: bytes) -> _SurfaceSettings:
    found = dict(_chunks(data, ">4sH"))
    (smoothing,) = struct.unpack_from(">f", found.get(b"SMAN", bytes(4)))
    uv_map = dict(_chunks(found.get(b"BLOK", b""), ">4sH")).get(b"VMAP", b"")
    return _SurfaceSettings(math.degrees(smoothing), uv_map.partition(b"\0")[0])


def _chunks(data: bytes, header: str) -> Iterator[tuple[bytes, bytes]]:
    at = count = 0
    while at + struct.calcsize(header) <= len(data):
        check_count(count := count + 1, _MAX_CHUNKS, "chunks")
        tag, size = struct.unpack_from(header, data, at)
        at += struct.calcsize(header)
        yield tag, data[at : at + size]
        at += size + size % 2


def _polygons(data: bytes) -> Iterator[list[int]]:
    at, count = 4, 0
    while at < len(data):
        check_count(count := count + 1, MAX_FACES, "faces")
        (size,) = struct.unpack_from(">H", data, at)
        vertices, at = _indices(data, at + 2, size & 0x3FF)
        yield vertices


def _entries(
    data: bytes, at: int, indices: int, values: str
) -> Iterator[tuple[tuple[int, ...], tuple[Any, ...]]]:
    while at < len(data):
        key, at = _indices(data, at, indices)
        yield tuple(key), struct.unpack_from(values, data, at)
        at += struct.calcsize(values)


def _indices(data: bytes, at: int, count: int) -> tuple[list[int], int]:
    """Read `count` indices, and return them with the offset that follows.

    An index is stored as two bytes, or as 0xFF followed by three bytes.
    """
    found = []
    for _ in range(count):
        start, at = (at + 1, at + 4) if data[at] == 0xFF else (at, at + 2)
        found.append(int.from_bytes(data[start:at]))
    return found, at


def _text(data: bytes, at: int) -> tuple[bytes, int]:
    """Read a NUL-terminated string that is padded to even length. Also return the next offset."""
    end = data.index(0, at)
    return data[at:end], end + 2 - (end - at) % 2
