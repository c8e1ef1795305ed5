"""Parses 3ds Max's ASCII scenes (.ase), as q3map2 and Doom 3 do.

A file can have hundreds of small objects. For speed, the lists of one kind, such as vertex lists,
are gathered from all objects and converted in one call.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ...arrays import Floats, Ints, cross, dot, group_sums, owners_of, pack_pairs, starts_of, unit
from ...paths import decode_name
from .records import MAX_FACES, MAX_SURFACES, ModelFile, ModelSurface, check_count

_MAX_OBJECTS = 65536
_SAME_NORMAL = 0.999
_MATERIAL = re.compile(rb"\*(MATERIAL|SUBMATERIAL)\s++(\d++)")
_NAME = re.compile(rb'\*MATERIAL_NAME\s++"([^"\r\n]*+)')
_DIFFUSE = re.compile(rb"\*MAP_DIFFUSE\s*+\{([^}]*+)")
_BITMAP = re.compile(rb'\*BITMAP\s++"([^"\r\n]*+)')
_UV_DEFAULTS = {b"U_OFFSET": 0, b"V_OFFSET": 0, b"U_TILING": 1, b"V_TILING": 1, b"ANGLE": 0}
_FACE = re.compile(
    rb"\*MESH_FACE\s++\d++:?\s++(A:\s*+\d++\s++B:\s*+\d++\s++C:\s*+\d++)[^*]*+"
    rb"(?:\*MESH_SMOOTHING\s*+(\d*+)[^*]*+)?(?:\*MESH_MTLID\s*+(\d*+))?"
)
_VERTEX_NORMAL = re.compile(rb"\*MESH_VERTEXNORMAL[^*]*+")
_AXIS = re.compile(rb"\*TM_ROW[012]([^*]*+)")
# How Windows' C library prints NaN and infinity.
_NOT_A_NUMBER = re.compile(rb"#\w*+|nan\(\w*+\)")
_AS_ONE_LINE = bytes.maketrans(b",\r\n", b".  ")


def read_ase(file: ModelFile) -> Iterator[ModelSurface]:
    head, *objects = file.data.split(b"*GEOMOBJECT")
    check_count(len(objects), _MAX_OBJECTS, "objects")
    last = objects[-1] if objects else head
    if last.count(b"{") > last.count(b"}"):
        raise ValueError("it ends inside a block")
    rows, vertex_counts = _rows(_lists(objects, b"*MESH_VERTEX_LIST"), b"*MESH_VERTEX")
    faces, face_counts = _faces(_lists(objects, b"*MESH_FACE_LIST"))
    owners, firsts, positions = owners_of(face_counts), starts_of(vertex_counts), rows[:, 1:]
    if (faces[:, :3] >= vertex_counts[owners, np.newaxis]).any():
        raise ValueError("a face has no vertex")
    triangles = faces[:, :3] + firsts[owners, np.newaxis]
    uvs = _uvs(objects, face_counts)
    normals = _given_normals(objects, triangles, firsts)
    if len(without_normals := np.flatnonzero(~normals.any(axis=(1, 2)))):
        normals[without_normals] = _smoothed_normals(
            positions, triangles[without_normals], faces[without_normals, 3]
        )

    materials = _material_texts(head)
    references = np.array([_reference(text) for text in objects], dtype=np.int64)[owners]
    keys = pack_pairs(references, faces[:, 4] % MAX_SURFACES, MAX_SURFACES)
    keys, groups = np.unique(keys, return_inverse=True)
    check_count(len(keys), MAX_SURFACES, "surfaces")
    for group, key in enumerate(keys.tolist()):
        reference, part = divmod(key, MAX_SURFACES)
        whole, *parts = materials.get(reference) or [b""]
        text, is_in_group = parts[part % len(parts)] if parts else whole, groups == group
        diffuse = b"".join(_DIFFUSE.findall(text)[:1])
        bitmap, name = _BITMAP.findall(diffuse)[:1], _NAME.findall(text)[:1]
        yield ModelSurface(
            # q3map2 takes the shader name from a material's bitmap, but from a submaterial's name.
            tuple(map(decode_name, name + bitmap if parts else bitmap + name)),
            positions,
            triangles[is_in_group].ravel(),
            np.full(is_in_group.sum(), 3, dtype=np.int64),
            uvs[is_in_group].reshape(-1, 2),
            normals[is_in_group].reshape(-1, 3),
            uv_matrix=_uv_matrix(diffuse),
        )


def _lists(objects: Sequence[bytes], keyword: bytes) -> list[bytes]:
    """Return the text inside the braces of each object's first `keyword` list."""
    return [
        text[text.index(b"{", at) + 1 : text.index(b"}", at)]
        if (at := text.find(keyword)) >= 0
        else b""
        for text in objects
    ]


def _numbers(text: bytes) -> Floats:
    """Parse numbers, accepting decimal commas and Windows' spellings of NaN."""
    if b"#" in text or b"(" in text:
        text = _NOT_A_NUMBER.sub(b"0", text)
    # `loadtxt` is faster than `split`, because it makes no Python object for each number.
    line = text.translate(_AS_ONE_LINE).decode().strip()
    return np.loadtxt([line], comments=None, ndmin=1) if line else np.empty(0)


def _rows(lists: Sequence[bytes], word: bytes) -> tuple[Floats, Ints]:
    """Parse lines like `*MESH_VERTEX 0 1.0 2.0 3.0` into (n, 4). Also count each list's lines."""
    counts = np.array([each.count(b"*") for each in lists], dtype=np.int64)
    check_count(int(counts.sum()), 3 * MAX_FACES, "vertices")
    return _numbers(b"".join(lists).replace(word, b" ")).reshape(counts.sum(), 4), counts


def _faces(lists: Sequence[bytes]) -> tuple[Ints, Ints]:
    """Parse face lists. Return the (n, 5) faces, and the number of faces in each list.

    A face is three vertex indices, a smoothing group and a submaterial.
    """
    counts = np.array([each.count(b"*MESH_FACE") for each in lists], dtype=np.int64)
    check_count(int(counts.sum()), MAX_FACES, "faces")
    # The leading zeros make an omitted smoothing group or submaterial read as 0.
    text = b" ".join([b"%b 0%b 0%b" % row for row in _FACE.findall(b"".join(lists))])
    numbers = _numbers(text.translate(None, b"ABC:")).clip(max=1e9).astype(np.int64)
    return numbers.reshape(counts.sum(), 5), counts


def _uvs(objects: Sequence[bytes], face_counts: Ints) -> Floats:
    """Return (faces, 3, 2) UVs. Only each object's first mapping channel is read."""
    points, point_counts = _rows(_lists(objects, b"*MESH_TVERTLIST"), b"*MESH_TVERT")
    rows, counts = _rows(_lists(objects, b"*MESH_TFACELIST"), b"*MESH_TFACE")
    is_mapped = (counts == face_counts) & (point_counts > 0)
    owners = owners_of(counts)
    corners = rows[:, 1:].astype(np.int64) + starts_of(point_counts)[owners, np.newaxis]
    uvs = np.zeros((face_counts.sum(), 3, 2))
    uvs[is_mapped.repeat(face_counts)] = points[corners[is_mapped[owners]], 1:3]
    return uvs


def _given_normals(objects: Sequence[bytes], triangles: Ints, firsts: Ints) -> Floats:
    """Return the file's (faces, 3, 3) normals, with zeros where it has no usable normal.

    3ds Max writes one normal per face corner, and q3map2 one per vertex.
    """
    lists = [b"".join(_VERTEX_NORMAL.findall(text)) for text in _lists(objects, b"*MESH_NORMALS")]
    rows, counts = _rows(lists, b"*MESH_VERTEXNORMAL")
    owners = owners_of(counts)
    vertices = rows[:, 0].astype(np.int64) + firsts[owners]
    # Unlike the vertices, normals are in their object's local space.
    texts = (b" ".join(_AXIS.findall(text, 0, 2048)) or b"1 0 0 0 1 0 0 0 1" for text in objects)
    axes = _numbers(b" ".join(texts)).reshape(len(objects), 3, 3)
    normals = unit(np.einsum("ni,nij->nj", rows[:, 1:], axes[owners]))
    if np.array_equal(vertices, triangles.ravel()):
        return normals.reshape(-1, 3, 3)
    by_vertex = np.zeros((firsts[-1] + 1, 3))
    by_vertex[vertices.clip(0, firsts[-1])] = normals
    # A vertex with differing normals is on a sharp edge. Zero its normal, so that the caller
    # computes normals from the smoothing groups instead.
    is_sharp = dot(by_vertex[vertices.clip(0, firsts[-1])], normals) < _SAME_NORMAL
    by_vertex[vertices[is_sharp].clip(0, firsts[-1])] = 0
    return by_vertex[triangles]


def _smoothed_normals(positions: Floats, triangles: Ints, groups: Ints) -> Floats:
    """Compute (faces, 3, 3) normals, averaged within each smoothing group. Group 0 is flat."""
    first, second, third = positions[triangles].transpose(1, 0, 2)
    flat = cross(second - first, third - first).repeat(3, axis=0)
    keys = pack_pairs(groups.repeat(3), triangles.ravel(), len(positions))
    _, shared = np.unique(keys, return_inverse=True)
    smooth = group_sums(shared, flat)[shared]
    return unit(np.where(groups.repeat(3)[:, np.newaxis] > 0, smooth, flat)).reshape(-1, 3, 3)


def _reference(text: bytes) -> int:
    words = text.rpartition(b"*MATERIAL_REF")[2][:32].split()
    return int(words[0][:9]) if words and words[0].isdigit() else 0


def _material_texts(text: bytes) -> dict[int, list[bytes]]:
    """Return each material's text followed by its submaterials' texts, by material number."""
    materials: dict[int, list[bytes]] = {}
    texts: list[bytes] = []
    pieces = _MATERIAL.split(text)
    for kind, number, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if kind == b"MATERIAL":
            texts = materials[int(number)] = []
        texts.append(body)
    return materials


def _uv_matrix(diffuse: bytes) -> Floats | None:
    """Return a texture's tiling, offset and rotation as a (2, 3) matrix that acts on (s, t, 1)."""
    if not (given := dict(re.findall(rb"\*UVW_(\w++)\s++(\S++)", diffuse))):
        return None
    words = (given.get(key, b"%d" % default) for key, default in _UV_DEFAULTS.items())
    u_offset, v_offset, u_tiling, v_tiling, angle = _numbers(b" ".join(words))
    cos, sin = np.cos(angle), np.sin(angle)
    rotation = np.array([[cos, sin], [-sin, cos]], dtype=np.float64)
    return rotation @ np.array(
        [[u_tiling, 0, -u_offset], [0, v_tiling, v_offset]], dtype=np.float64
    )
