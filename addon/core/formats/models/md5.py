"""Parses Doom 3's MD5 meshes, in their bind pose."""

import re
from collections.abc import Iterator

import numpy as np

from ...arrays import Floats, cross, owners_of, ranges
from ...paths import decode_name
from .records import (
    MAX_BONES,
    MAX_FACES,
    MAX_SURFACES,
    ModelFile,
    ModelSurface,
    check_count,
    clockwise_triangles,
)

_COMMENT = re.compile(rb'("[^"\r\n]*+")|//[^\r\n]*+')
_BLOCK = re.compile(rb"\b(joints|mesh)\s*+\{([^{}]*+)\}")
_SHADER = re.compile(rb'\bshader\s++"([^"]*+)"')
_NO_BRACKETS = bytes.maketrans(b"()", b"  ")
_MAX_WEIGHTS = 8 * MAX_FACES


def read_md5(file: ModelFile) -> Iterator[ModelSurface]:
    blocks = _BLOCK.findall(_COMMENT.sub(rb"\1", file.data))
    check_count(len(blocks), MAX_SURFACES, "surfaces")
    joints = _rows(blocks[0][1], rb'"[^"\r\n]*+"', 7)[:, 1:]
    check_count(len(joints), MAX_BONES, "bones")
    (stated,) = re.findall(rb"numMeshes\s++(\d++)", file.data)[:1]
    if len(blocks) <= int(stated):
        raise ValueError("a mesh is missing")
    for _, text in blocks[1:]:
        vertices, weights = _rows(text, rb"\bvert", 5)[:, 1:], _rows(text, rb"\bweight", 6)[:, 1:]
        triangles = _rows(text, rb"\btri", 4)[:, 1:].astype(np.int64)
        firsts, counts = vertices[:, 2:].astype(np.int64).T
        check_count(int(np.abs(vertices[:, 3]).sum()), _MAX_WEIGHTS, "weights")
        weight_joints = joints[weights[:, 0].astype(np.int64)]
        weighted = (
            weight_joints[:, :3] + _rotated(weight_joints[:, 3:], weights[:, 2:])
        ) * weights[:, 1:2]
        positions = np.zeros((len(vertices), 3))
        np.add.at(positions, owners_of(counts), weighted[ranges(firsts, counts)])
        names = tuple(map(decode_name, _SHADER.findall(text)[:1]))
        yield clockwise_triangles(names, positions, triangles, vertices[triangles, :2])


def _rows(text: bytes, keyword: bytes, count: int) -> Floats:
    """Return the `count` numbers that follow each occurrence of a keyword."""
    found = re.findall(keyword + rb"((?:\s++\S++){%d})" % count, text.translate(_NO_BRACKETS))
    return np.array(b"".join(found).split(), dtype=np.float64).reshape(-1, count)


def _rotated(axes: Floats, points: Floats) -> Floats:
    """Rotate points by unit quaternions, given without their real part (which is <= 0)."""
    real = -np.sqrt(np.maximum(1 - (axes**2).sum(axis=1, keepdims=True), 0))
    rotated: Floats = points + 2 * cross(axes, cross(axes, points) + real * points)
    return rotated
