"""The files that an OBJ, a glTF or an FBX names: which are found, and which are never read."""

import base64
import json
import struct

import bpy
import numpy as np
import pytest

from brushwork.api import import_map
from brushwork.core.formats.images.png import png_of_colours
from support import models
from support.archives import pk3, tga, write
from support.maps import entity, save, world

TRIANGLE = np.array([0, 0, 0, 8, 0, 0, 0, 4, 0, 0, 0, 1, 0, 0, 1], "<f4").tobytes()
EMBEDDED = "data:application/octet-stream;base64," + base64.b64encode(TRIANGLE).decode()


def png(width):
    return png_of_colours(np.zeros((2, width, 3), np.uint8))


def obj(image):
    mtl = f"newmtl paint\nKd 0 1 0\nmap_Kd -s 1 1 1 {image}\n"
    return {"a.obj": "mtllib a.mtl\n" + models.obj("paint"), "a.mtl": mtl}


def gltf(image, buffer=EMBEDDED, **changes):
    accessors = [
        {"bufferView": 0, "byteOffset": start, "componentType": 5126, "count": 3, "type": kind}
        for start, kind in ((0, "VEC3"), (36, "VEC2"))
    ]
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}
        ],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}],
        "images": [{"uri": image}],
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": len(TRIANGLE)}],
        "buffers": [{"uri": buffer, "byteLength": len(TRIANGLE)}],
    }
    return {"a.gltf": json.dumps(document | changes)}


def glb(image):
    text = gltf(image)["a.gltf"].encode()
    text += b" " * (-len(text) % 4)
    return {"a.glb": struct.pack("<4s3I4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text}


@pytest.fixture(scope="module")
def fbx(tmp_path_factory):
    """Makes an FBX that names an image. Its paths are as long as any that a test puts there."""
    folder, stem = tmp_path_factory.mktemp("fbx"), "x" * 200
    write(folder, {f"{stem}.png": png(3)})
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_cube_add()
    material = bpy.data.materials.new("paint")
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    tree = material.node_tree
    (node := tree.nodes.new("ShaderNodeTexImage")).image = bpy.data.images.new("skin", 1, 1)
    node.image.source, node.image.filepath = "FILE", str(folder / f"{stem}.png")
    tree.links.new(node.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    bpy.context.object.data.materials.append(material)
    for name, options in (("named", {"path_mode": "STRIP"}), ("embedded", {"path_mode": "COPY"})):
        path = str(folder / f"{name}.fbx")
        bpy.ops.export_scene.fbx(filepath=path, embed_textures=name == "embedded", **options)

    def naming(image):
        if image is None:
            return {"a.fbx": (folder / "embedded.fbx").read_bytes()}
        path = image.encode().ljust(len(stem) + 4, b"\0")
        return {"a.fbx": (folder / "named.fbx").read_bytes().replace(f"{stem}.png".encode(), path)}

    return naming


@pytest.fixture(params=["obj", "gltf", "glb", "fbx"])
def model(request, fbx):
    return {"obj": obj, "gltf": gltf, "glb": glb, "fbx": fbx}[request.param]


def shown(folder, files, others=(), *, is_packed=False, game="GENERIC"):
    """Imports the model from `folder`/game. Returns its images' widths, and the problems."""
    own = {f"models/{name}": data for name, data in files.items()}
    write(folder / "game", {"a.pk3": pk3(own | dict(others))} if is_packed else own | dict(others))
    (folder / "game/maps").mkdir(exist_ok=True)
    path = save(folder / "game/maps", world(), entity("misc_model", model=next(iter(own))))
    problems = [
        each.message for each in import_map(path, game=game).problems if each.kind != "geometry"
    ]
    return sorted(image.size[0] for image in bpy.data.images), problems


# By TrenchBroom's LoadAssimpModel.cpp, and as exporters write paths on their author's disk.
@pytest.mark.parametrize("is_packed", [False, True], ids=["loose", "packed"])
@pytest.mark.parametrize(
    ("named", "file"),
    [
        ("Art\\Skin.TGA", "models/art/skin.png"),
        ("../textures/old wood.png", "textures/Old Wood.png"),
        ("props/planks.jpg", "props/planks.png"),
        ("C:\\Users\\Me\\Desktop\\skin.png", "models/skin.png"),
    ],
)
def test_an_image_is_found_in_the_game(tmp_path, model, named, file, is_packed):
    assert shown(tmp_path, model(named), {file: png(5)}, is_packed=is_packed) == ([5], [])
    assert bool(bpy.data.images[0].packed_file) == is_packed


def test_an_image_in_an_archive_serves_a_loose_model(tmp_path, model):
    others = {"b.pk3": pk3({"models/skin.png": png(5)}), "textures/skin.png": png(7)}
    assert shown(tmp_path, model("skin.png"), others) == ([5], [])


def test_an_embedded_image_stays(tmp_path, fbx):
    assert shown(tmp_path, fbx(None)) == ([3], [])
    inside = gltf("data:image/png;base64," + base64.b64encode(png(6)).decode())
    assert shown(tmp_path, inside) == ([3, 6], [])


@pytest.mark.parametrize(
    ("name", "file"), [("oak", "models/oak.tga"), ("oak.png", "textures/oak.tga")]
)
def test_a_bare_usemtl_names_an_image(tmp_path, name, file):
    files = {"a.obj": models.obj(name)}
    assert shown(tmp_path, files, {file: tga((5, 2))}, game="QUAKE3") == ([5], [])


@pytest.mark.parametrize(
    "layout", [("\n", "\r"), ("\n", "\r\n"), (" ", "\t"), ("mtllib", "\ufeffmtllib")]
)
def test_an_obj_is_the_same_however_it_is_saved(tmp_path, layout):
    files = {name: text.replace(*layout) for name, text in obj("skin.png").items()}
    assert shown(tmp_path, files, {"models/skin.png": png(5)}) == ([5], [])
    assert bpy.data.materials["paint"].diffuse_color[:3] == (0, 1, 0)


@pytest.mark.parametrize("is_absolute", [False, True], ids=["relative", "absolute"])
def test_an_image_outside_the_game_is_not_read(tmp_path, model, is_absolute):
    write(tmp_path, {"private/photo.png": png(5)})
    path = str(tmp_path / "private/photo.png") if is_absolute else "../../private/photo.png"
    widths, (problem,) = shown(tmp_path, model(path))
    assert (widths, len(bpy.data.meshes)) == ([], 1)
    assert "photo.png, which is outside the game's folders" in problem


def test_a_file_that_is_no_image_is_not_packed(tmp_path, model):
    notes = {"models/notes.png": "These are some notes, and no picture."}
    widths, (problem,) = shown(tmp_path, model("notes.png"), notes, is_packed=True)
    assert (widths, "notes.png" in problem, "is no image" in problem) == ([], True, True)


def test_a_material_library_outside_the_game_is_not_read(tmp_path):
    write(tmp_path, {"private/b.mtl": "newmtl paint\nKd 1 0 0\n"})
    _, (problem,) = shown(
        tmp_path, {"a.obj": " mtllib \\\n../../private/b.mtl\n" + models.obj("paint")}
    )
    assert "b.mtl, which is outside" in problem
    assert bpy.data.materials["paint"].diffuse_color[0] == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("buffer", "meshes", "says"),
    [
        ("data%20file.bin", 1, []),
        ("../../private/a.bin", 0, ["outside"]),
        ("notes.txt", 0, [".bin file"]),
    ],
)
def test_a_buffer_has_to_be_one_and_in_the_game(tmp_path, buffer, meshes, says):
    write(tmp_path, {"private/a.bin": TRIANGLE})
    others = dict.fromkeys(("models/data file.bin", "models/notes.txt"), TRIANGLE)
    _, problems = shown(tmp_path, gltf("a.png", buffer), others | {"models/a.png": png(5)})
    assert len(bpy.data.meshes) == meshes
    assert all(word in problem for word, problem in zip(says, problems, strict=True))


def huge_png():
    return png(1)[:16] + struct.pack(">II", 16384, 8192) + png(1)[24:]


TOO_LARGE = {
    "1000001 faces": lambda: {"a.obj": models.obj() + "f 1 2 3\n" * 1_000_000},
    "4097 surfaces": lambda: {"a.obj": "".join(map(models.obj, range(4097)))},
    "1,000,000 units": lambda: {"a.obj": "v 0 2e6 0\n" + models.obj()},
    "65537 objects": lambda: gltf("", nodes=[{}] * 65537),
    "4097 bones": lambda: gltf("", skins=[{"joints": list(range(4097))}]),
    "in one array": lambda: gltf("", accessors=[{"count": 2**31}] * 2),
    "limit of 1,000,000": lambda: gltf("a.png", nodes=[{"mesh": 0, "scale": [2e5] * 3}]),
    "134217728 pixels": lambda: gltf("data:;base64," + base64.b64encode(huge_png()).decode()),
}


@pytest.mark.parametrize("says", TOO_LARGE)
def test_a_model_over_a_limit_is_left_out(tmp_path, says):
    widths, (problem,) = shown(tmp_path, TOO_LARGE[says](), {"models/a.png": png(5)})
    assert (says in problem, widths, len(bpy.data.meshes)) == (True, [], 0)


def test_an_fbx_with_a_huge_array_is_not_unpacked(tmp_path, fbx):
    start, name, rest = fbx("a.png")["a.fbx"].partition(b"Verticesd")
    _, (problem,) = shown(tmp_path, {"a.fbx": start + name + struct.pack("<I", 2**30) + rest[4:]})
    assert "over the limit" in problem


@pytest.mark.parametrize(("game", "is_linked"), [("GENERIC", True), ("QUAKE3", False)])
def test_an_objs_image_is_see_through_in_ones_own_game(tmp_path, game, is_linked):
    leaf = tga((2, 1), [[(9, 99, 9, 255), (0, 0, 0, 0)]])
    shown(tmp_path, obj("leaf.tga"), {"models/leaf.tga": leaf}, game=game)
    principled = bpy.data.materials["paint"].node_tree.nodes["Principled BSDF"]
    assert principled.inputs["Alpha"].is_linked == is_linked
