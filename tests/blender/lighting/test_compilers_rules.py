"""Surface lights, glass and smoothing. The expected values are from the compilers' light maps.

Those are ericw-tools 2.0, and for Quake 3 `q3map2 -light -fast`.
"""

import bpy
import pytest

from support.archives import indices, plain_palette, tga, wad, write
from support.glb import Glb
from support.lighting import baked_at, lamp_light_at
from support.maps import box, box_planes, brush, entity, room, save, world
from support.reloading import import_map

# The floor in two places, the liquid's surface, the far wall and the ceiling.
POINTS = [(96, 96, 0), (416, 384, 0), (160, 192, 64), (512, 256, 256), (256, 256, 512)]
NORMALS = [(0, 0, 1), (0, 0, 1), (0, 0, 1), (-1, 0, 0), (0, 0, -1)]
POOL = (0, 0, 0), (224, 512, 64)
SHADER = (
    "textures/t/glow\n{\n%s\nq3map_surfaceLight 30000\n{\nmap textures/t/glow.blend.tga\n}\n}\n"
)
# The images that each Quake 3 case's shader names.
EDITOR, LIGHT = "qer_editorImage textures/t/%s.tga", "\nq3map_lightImage textures/t/glow.blend.tga"
IMAGES = {
    "editor image": EDITOR % "stone",
    "light image": EDITOR % "stone" + LIGHT,
    "light image named as the editor's": EDITOR % "glow" + LIGHT,
}
GLOW = box((240, 240, 200), (272, 272, 232), "t/glow")


def lamp(**keys):
    return entity("light", **{"origin": "128 160 256", "light": 400, **keys})


def pool(texture, rest="0 0 0 1 1"):
    return box(*POOL, texture, rest)


def lava(*brushes):
    return [*brushes, entity("light", origin="8 8 300", _surface="*lava", light=120)]


# A low hill, one of whose two slopes is five times as wide as the other.
HILL = brush(
    [*box_planes((0, 0, -8), (192, 224, 96)), ((-2, 0, 5), (160, 0, 64)), ((2, 0, 1), (160, 0, 64))]
)
# The game, worldspawn's keys, the brushes and entities, and the red channel at each point.
CASES = {
    "lava": ("QUAKE", {}, lava(pool("*lava")), [39, 0, 76, 0, 0]),
    "stretched lava": ("QUAKE", {}, lava(pool("*lava", "0 0 0 4 4")), [23, 0, 48, 0, 0]),
    "bounce on water": (
        "QUAKE",
        {"_bounce": 1},
        [pool("*water"), lamp(origin="400 256 96")],
        [22, 126, 115, 99, 25],
    ),
    "bounce of a spark": (
        "QUAKE",
        {"_bounce": 1},
        [entity("light_fluorospark", origin="400 256 64", light=600)],
        [132, 248, 169, 213, 141],
    ),
    "tinting water": (
        "QUAKE2",
        {},
        [pool("t/water", "0 0 0 1 1 32 32 0"), lamp()],
        [62, 0, 200, 5, 91],
    ),
    "glowing water": ("QUAKE2", {}, [pool("t/water", "0 0 0 1 1 32 17 60")], [38, 4, 61, 3, 3]),
    "window": (
        "QUAKE2",
        {},
        [box((0, 0, 160), (512, 512, 168), "t/water", "0 0 0 1 1 2 32 0"), lamp()],
        [62, 0, 65, 5, 91],
    ),
    "cone": ("QUAKE2", {}, [lamp(mangle="0 -90 0", angle=90)], [132, 0, 139, 0, 0]),
    "glowing block": (
        "QUAKE2",
        {},
        [box((384, 64, 32), (448, 128, 96), "t/stone", "0 0 0 1 1 1 1 3000")],
        [61, 78, 116, 148, 55],
    ),
    "editor image": ("QUAKE3", {}, [GLOW], [102, 117, 195, 161, 116]),
    "light image": ("QUAKE3", {}, [GLOW], [20, 23, 39, 32, 23]),
    "light image named as the editor's": ("QUAKE3", {}, [GLOW], [51, 58, 97, 80, 58]),
}


def level(root, name):
    """Write a case and its textures. The images are (200, 100, 50), unless they are for a glow."""
    game, keys, parts, _ = CASES[name]
    folder = root / {"QUAKE": "id1", "QUAKE2": "baseq2", "QUAKE3": "baseq3"}[game]
    files = {
        "maps/a.wad": wad(
            dict.fromkeys(("stone", "*water", "*lava"), indices(1)), names_lumps=True
        ),
        "gfx/palette.lmp": plain_palette((200, 100, 50)),
        "textures/t/stone.tga": tga(),
        "textures/t/water.tga": tga(colour=(50, 200, 200, 255)),
        "textures/t/glow.tga": tga(colour=(100, 200, 200, 255)),
        "textures/t/glow.blend.tga": tga(colour=(40, 20, 200, 255)),
    }
    if game == "QUAKE3":
        files |= {"scripts/t.shader": SHADER % IMAGES[name], "scripts/shaderlist.txt": "t\n"}
    write(folder, files)
    walls = room(512, texture="stone" if game == "QUAKE" else "t/stone")
    brushes = [each for each in parts if "classname" not in each]
    entities = [each for each in parts if "classname" in each]
    keys = {"wad": "a.wad", "_bounce": 0, **keys}
    start = entity("info_player_start", origin="400 400 300")
    return save(folder / "maps", world(*walls, *brushes, **keys), *entities, start)


@pytest.mark.parametrize("name", CASES)
def test_the_light_is_the_compilers(tmp_path, name):
    game, *_, wanted = CASES[name]
    import_map(level(tmp_path, name), scale=1, lighting="LIGHTMAP", game=game)
    assert baked_at(POINTS, NORMALS)[:, 0] == pytest.approx(wanted, rel=0.15, abs=4)


def test_a_crowd_of_a_surfaces_lamps_is_as_bright_as_its_lights(tmp_path):
    """The compiler has the values 87 under the single light, and 83 on the wall by the lava."""
    single = lamp(origin="416 384 128", light=300)
    path = level(tmp_path, "lava")
    path.write_text(path.read_text().replace('"120"', '"200"') + single)
    import_map(path, scale=1, game="QUAKE")
    under, beside = lamp_light_at([(416, 384, 0), (0, 256, 160)], [(0, 0, 1), (1, 0, 0)])[:, 0]
    assert beside / under == pytest.approx(83 / 87, rel=0.3)


def hill(folder):
    light = lamp(origin="2000 112 400", light=400, delay=3, _anglescale=1)
    return save(folder, world(HILL, _phong=1), light)


def test_a_smooth_edge_leans_to_its_larger_face(tmp_path):
    import_map(hill(tmp_path), scale=1, lighting="LIGHTMAP", game="QUAKE")
    assert baked_at([(164, 112, 56)], [(1, 0, 0)])[0, 0] == pytest.approx(55.5, rel=0.2)


@pytest.mark.parametrize(("walls", "is_lit"), [(6, False), (5, True)])
def test_the_outside_of_a_sealed_level_gives_no_light(tmp_path, walls, is_lit):
    glowing = room(texture="t/stone", rest="0 0 0 1 1 1 1 100")[:walls]
    outside = box((-128, 64, 64), (-96, 192, 192), "t/stone")
    start = entity("info_player_start", origin="128 128 64")
    path = save(tmp_path, world(*glowing, outside), start)
    import_map(path, scale=1, lighting="LIGHTMAP", game="QUAKE2")
    assert (baked_at([(-96, 128, 128)], [(1, 0, 0)]).max() > 0) == is_lit


def test_a_liquids_glow_lights_no_wall_and_is_exported(tmp_path):
    path = level(tmp_path, "bounce on water")
    path.write_text(path.read_text().replace('"400"', '"1"'))
    import_map(path, scale=1, game="QUAKE")
    assert lamp_light_at([(0, 256, 96)], [(1, 0, 0)]).max() == 0
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    water = Glb(tmp_path / "a.glb").materials["*water"]
    assert water["emissiveFactor"] == pytest.approx([0.35] * 3)
