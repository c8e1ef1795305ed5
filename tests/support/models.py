"""Writes one triangle in each model format, and reads back what a level shows."""

import math
import struct

import numpy as np

from brushwork.core.formats.models.model_formats import read_model
from brushwork.core.formats.models.records import ModelFile, Variant
from brushwork.core.level.nodes import Model

from .archives import GREYS

# Counter-clockwise, and with Blender's UVs. Each further frame is 32 higher.
CORNERS = np.array([(2, 0, 0), (18, 0, 0), (2, 8, 4)], dtype=float)
UVS = np.array([(0, 1), (0.5, 1), (0, 0.25)])
SIZE = 8
_SQUARE = SIZE, SIZE  # A skin may have any other size with as many pixels.
_UNSCALED = 1, 1, 1, 0, 0, 0  # The scale and the origin of packed vertices.
_ST = UVS * (1, -1) + (0, 1)
_TEXELS = (_ST * SIZE).astype(int).tolist()


def _packed(frame):
    return b"".join(
        bytes([*corner, 0]) for corner in (np.add(CORNERS, (0, 0, 32 * frame))).astype(int)
    )


def mdl(*, flags=0, is_back=False, hexen2=False, size=_SQUARE, packing=_UNSCALED):
    """Write an MDL with two skins, all index 1 and all 255. The first skin and frame are groups."""
    head = (b"RAPO", 50) if hexen2 else (b"IDPO", 6)
    data = struct.pack("<4si6f16x6i4xi4x", *head, *packing, 2, *size, 3, 1, 2, flags)
    data += struct.pack("<i", 3) * hexen2
    data += struct.pack("<2i8x", 1, 2) + b"\1" * 64 + b"\2" * 64 + bytes(4) + b"\xff" * 64
    data += b"".join(struct.pack("<3i", 32 * (i == 0), *st) for i, st in enumerate(_TEXELS))
    data += (
        struct.pack("<i6H", 1, *(2, 1, 0) * 2)
        if hexen2
        else struct.pack("<4i", not is_back, 2, 1, 0)
    )
    data += struct.pack("<2i16x", 1, 2) + bytes(24) + _packed(0) + bytes(24) + _packed(5)
    return data + bytes(28) + _packed(1)


def spr(kind=None):
    """Write two 8 x 4 frames, all index 1 and all 255. With a transparency `kind`: Half-Life's."""
    data = struct.pack("<4si16xi8x", b"IDSP", 1, 2)
    if kind is not None:
        data = struct.pack("<4si4xi12xi8xH", b"IDSP", 2, kind, 2, 256) + GREYS
    frame = struct.pack("<4i", -2, 3, 8, 4)
    return data + struct.pack("<2i4x", 1, 1) + frame + b"\1" * 32 + bytes(4) + frame + b"\xff" * 32


def md2(skins=("models/a/skin.pcx", "models/a/pain.pcx"), size=_SQUARE, packing=_UNSCALED):
    names = b"".join(struct.pack("64s", name.encode()) for name in skins)
    st = b"".join(struct.pack("<2h", *each) for each in _TEXELS[::-1])
    frames = b"".join(struct.pack("<6f16x", *packing) + _packed(n) for n in (0, 1))
    at = 68 + len(names)
    counts = *size, 52, len(skins), 3, 3, 1, 0, 2
    head = struct.pack("<4s14i8x", b"IDP2", 8, *counts, 68, at, at + 12, at + 24)
    return head + names + st + struct.pack("<6H", 2, 1, 0, 0, 1, 2) + frames


def pcx(colour):
    head = struct.pack("<BxxB4H53xBH60x", 10, 8, 0, 0, SIZE - 1, SIZE - 1, 1, SIZE)
    return head + b"\xc8\1" * SIZE + b"\x0c" + bytes(colour) * 256


def md3(*shaders, counted=True, normals=(0, 0, 0)):
    """Write a surface, `part0` and so on, for each shader. The default normals point up."""
    shaders = shaders or ("models/a/skin.tga",)
    data = struct.pack("<4si68x3i12x2i", b"IDP3", 15, 2, 0, len(shaders), 108, 0)
    for number, shader in enumerate(shaders):
        layout = 2, counted, 3, 1, 176, 108, 188, 212, 260
        data += struct.pack("<4s64s4x9i", b"IDP3", b"Part%d" % number, *layout)
        data += struct.pack("<64s4x3i6f", shader.encode(), 2, 1, 0, *_ST.ravel())
        for corner, normal in zip(
            (*CORNERS, *np.add(CORNERS, (0, 0, 32))), normals * 2, strict=True
        ):
            data += struct.pack("<3hH", *(corner * 64).astype(int), normal)
    return data


def studio(*, flags=0, has_textures=True, size=_SQUARE, angles=(0, 0, 0), normal=(0, 0, 1)):
    """Write a studio model on a child bone. Its first sequence rotates the root by 90°."""
    blocks, at = [], 244

    def add(data):
        nonlocal at
        blocks.append(data)
        at += len(data)
        return at - len(data)

    def bone(parent, *values):
        return struct.pack("<32xi28x12f", parent, *values, *[math.pi / 2] * 6)

    bones = add(bone(-1, 2, 0, 0, 0, 0, 0) + bone(0, 0, 0, 4, *angles))
    motion = add(struct.pack("<12H2Bh", *[0] * 5, 24, *[0] * 6, 1, 1, 1))
    sequence = add(struct.pack("<124xi48x", motion))
    local = ((CORNERS - (2, 0, 4))[:, [1, 0, 2]] * (1, -1, 1)).ravel()
    owners, points = add(b"\1\1\1\0"), add(struct.pack("<9f", *local))
    normals = add(struct.pack("<3f", *normal))
    rows = b"".join(struct.pack("<4h", i, 0, *_TEXELS[i]) for i in (2, 1, 0))
    mesh = add(struct.pack("<3i8x", 1, add(struct.pack("<h", 3) + rows + bytes(2)), 0))
    body = struct.pack("<72x8i8x", 1, mesh, 3, owners, points, 1, owners, normals)
    part = add(struct.pack("<64x3i", 2, 1, add(body + bytes(112))))
    pixels = [add(bytes([fill]) * 64 + GREYS) for fill in (1, 255)]
    entries = (struct.pack("<64s4i", b"Clip%d.BMP" % n, flags, *size, pixels[n]) for n in (0, 1))
    textures, families = add(b"".join(entries)), add(struct.pack("<2h", 0, 1))
    tables = 2 * has_textures, textures, 0, 1, 2, families, 1, part
    head = struct.pack("<4si132x2i16x2i8x8i32x", b"IDST", 10, 2, bones, 1, sequence, *tables)
    return head + b"".join(blocks)


def bsp(version=b"\x1d\0\0\0", *, has_pixels=True, size=_SQUARE):
    index = "H" if version[1] == 0 else "I"
    texture = struct.pack("<2i16s6I", 1, 8, b"crate", *size, 40 * has_pixels, 104, 120, 124)
    lumps = {
        2: texture + b"\1" * 85 + struct.pack("<H", 256) + GREYS,
        3: struct.pack("<9f", *CORNERS.ravel()),
        6: struct.pack("<8f8x", 0.25, 0, 0, -0.5, 0, 0.75, 0, 0),
        7: struct.pack(f"<2{index}I2{index}8x", 0, 0, 0, 3, 0),
        12: struct.pack(f"<8{index}", 0, 0, 2, 1, 0, 1, 0, 2),
        13: struct.pack("<3i", 1, -2, 3),
        14: struct.pack("<56x2i", 0, 1),
    }
    directory = body = b""
    for lump in (lumps.get(number, b"") for number in range(15)):
        directory += struct.pack("<2i", 124 + len(body), len(lump))
        body += lump
    return version + directory + body


def ase(bitmap=r"C:\game\models\a\skin.tga", *, material="", normals="", turn=""):
    vertices = "".join(f"*MESH_VERTEX {i} {x} {y} {z}\n" for i, (x, y, z) in enumerate(CORNERS))
    uvs = "".join(f"*MESH_TVERT {i} {u} {v} 0\n" for i, (u, v) in enumerate(UVS[::-1]))
    return f"""*3DSMAX_ASCIIEXPORT 200
*MATERIAL_LIST {{
*MATERIAL 0 {{ *MATERIAL_NAME "unused" }}
*MATERIAL 1 {{
*MATERIAL_NAME "Material #25"
*MAP_DIFFUSE {{ *BITMAP "{bitmap}" {material} }}
}}
}}
*GEOMOBJECT {{
*NODE_TM {{ {turn} *TM_POS 0 0 0 }}
*MESH {{
*MESH_VERTEX_LIST {{
{vertices}}}
*MESH_FACE_LIST {{
*MESH_FACE 0: A: 0 B: 1 C: 2 AB: 1 BC: 1 CA: 1 *MESH_SMOOTHING 1,2 *MESH_MTLID 3
}}
*MESH_TVERTLIST {{
{uvs}}}
*MESH_TFACELIST {{ *MESH_TFACE 0 2 1 0 }}
{normals}
}}
*MATERIAL_REF 1
}}
""".encode()


def lwo(name=b"models/a/skin"):
    def chunk(tag, data):
        return tag + struct.pack(">I", len(data)) + data + bytes(len(data) % 2)

    name += bytes(2 - len(name) % 2)
    uv_map = b"TXUV\0\2uv\0\0"
    # The last corner's UV is on a seam, and its index has the four-byte form.
    uvs = [*UVS[:2], (9, 9)]
    return chunk(
        b"FORM",
        b"LWO2"
        + chunk(b"TAGS", b"part\0\0" + name)
        + chunk(b"PNTS", struct.pack(">9f", *CORNERS[:, [0, 2, 1]].ravel()))
        + chunk(b"VMAP", uv_map + b"".join(struct.pack(">H2f", i, *uvs[i]) for i in range(3)))
        + chunk(b"POLS", b"FACE" + struct.pack(">HI2H", 3, 0xFF000002, 1, 0))
        + chunk(b"PTAG", b"SURF" + struct.pack(">2H", 0, 1))
        + chunk(b"VMAD", uv_map + struct.pack(">2H2f", 2, 0, *UVS[2]))
        + chunk(b"SURF", name + b"\0\0SMAN" + struct.pack(">Hf", 4, math.radians(30))),
    )


def md5(shader="models/a/skin"):
    """Write an MD5 mesh. Each vertex is weighted half to each of two joints, one rotated by 90°."""
    vertices = "".join(f"vert {i} ( {s} {t} ) {2 * i} 2\n" for i, (s, t) in enumerate(_ST))
    weights = "".join(
        f"weight {2 * i} 0 0.5 ( {x} {y} {z} )\nweight {2 * i + 1} 1 0.5 ( {y} {2 - x} {z} )\n"
        for i, (x, y, z) in enumerate(CORNERS)
    )
    return f"""MD5Version 10
numMeshes 1
joints {{
"origin" -1 ( 0 0 0 ) ( 0 0 0 ) // "none" {{
"arm" 0 ( 2 0 0 ) ( 0 0 -0.70710678 )
}}
mesh {{
shader "{shader}"
numverts 3
{vertices}numtris 1
tri 0 2 1 0
{weights}}}
""".encode()


def obj(material="plain"):
    """Write an OBJ, with Y up."""
    vertices = "".join(f"v {x} {z} {-y}\n" for x, y, z in CORNERS)
    return f"{vertices}vt 0 0\nusemtl {material}\nf 1/1 2/1 3/1\n"


def surfaces_of(data, **variant):
    return read_model(ModelFile("a.mdl", data, Variant(**variant)))


def props(level):
    """Return the nodes that show a model."""
    return [node for node in level.nodes if isinstance(node.content, Model)]


def corners_of(node):
    """Return the corners of a node's model in map space."""
    (mesh,) = node.content.meshes
    points = mesh.positions[mesh.corner_vertices] * node.scale
    return points @ node.matrix[:3, :3].T + node.matrix[:3, 3]


def textures_of(level, node):
    (mesh,) = node.content.meshes
    return [level.surface_types[mesh.surface_types[slot]].texture for slot in mesh.face_slots]
