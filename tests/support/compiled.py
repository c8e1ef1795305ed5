"""A small level as the real compilers write it, in every version of the .bsp format.

The compiled files are kept in data/compiled.zip. To make them again, with ericw-tools and q3map2:
    QBSP=qbsp LIGHT=light Q3MAP2=q3map2 PYTHONPATH=tests python -m support.compiled
"""

import os
import re
import subprocess
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

from support.archives import GREYS, indices, tga, wad, wal, write
from support.maps import box, box_planes, brush, entity, patch, room, world

ZIP = Path(__file__).parents[1] / "data" / "compiled.zip"
# The room is 512 units on each side. A wall at X = 252 divides it, and has a doorway.
DOOR, POOL = ((252, 192, 0), (260, 256, 128)), ((32, 384, 0), (160, 480, 24))
CLIP, TRIGGER = ((400, 0, 0), (512, 40, 96)), ((280, 192, 0), (328, 256, 64))
FAN, FAN_PIVOT, FOG = (
    ((96, 88, 400), (160, 104, 408)),
    (104, 96, 404),
    ((384, 384, 0), (512, 512, 64)),
)
RAMP = [*box_planes((300, 60, 0), (380, 140, 60)), ((-3, 0, 4), (300, 60, 0))]
# An orange light, one that blinks (style 4), and one that starts switched off.
LAMP, BLINKER, SWITCHED = (96, 128, 96), (440, 120, 40), (400, 420, 110)
ITEMS = {"bright": (96, 128, 24), "dark": (288, 330, 24)}

# For each level: its game folder, and the flags for the compiler's two steps.
_ERICW = {
    "bsp29": ("id1", [], ["-lit"]),
    "recompiled": ("id1", [], ["-lit"]),
    "unlit": ("id1", [], None),
    "bsp2": (
        "id1",
        ["-bsp2", "-wrbrushes"],
        ["-bspxlit", "-lightgrid", "-world_units_per_luxel", "12"],
    ),
    "2psb": ("id1", ["-2psb"], []),
    "rescaled": ("id1", [], ["-lmshift", "3", "-bspxlit"]),
    "forced_scale": ("id1", [], ["-lightmap_scale", "8"]),
    "many_styles": ("id1", [], ["-facestyles", "8"]),
    "saturated": ("id1", [], []),
    "hdr": ("id1", [], ["-bspxhdr"]),
    "hexen2": ("data1", ["-hexen2"], []),
    "bsp30": ("valve", ["-hlbsp"], []),
    "wad30": ("valve", ["-hlbsp", "-notex"], []),
    "bsp38": ("baseq2", ["-q2bsp"], []),
    "qbism": ("baseq2", ["-qbism"], []),
}
_Q3MAP2 = {
    "bsp46": ("baseq3", "quake3", []),
    "external": ("baseq3", "quake3", ["-external", "-deluxe"]),
    "bsp47": ("baseq3", "wolf", []),
    "raven": ("baseq3", "ja", []),
    "qfusion": ("baseq3", "qfusion", []),
    "sky_room": ("baseq3", "quake3", []),
    "large_page": ("baseq3", "quake3", []),
    "wave_style": ("baseq3", "quake3", []),
}
FOLDERS = {name: row[0] for name, row in (_ERICW | _Q3MAP2).items()}
# One level for each version of the format.
VERSIONS = (
    "bsp29",
    "bsp2",
    "2psb",
    "hexen2",
    "bsp30",
    "bsp38",
    "qbism",
    "bsp46",
    "bsp47",
    "raven",
    "qfusion",
)
_SHADERS = """
textures/t/sky { surfaceparm sky surfaceparm nolightmap skyparms - 512 - { map textures/t/sky } }
textures/t/*water { surfaceparm water surfaceparm trans surfaceparm nonsolid cull none
    { map textures/t/wood blendFunc blend } }
textures/t/clip { surfaceparm playerclip surfaceparm nodraw surfaceparm nonsolid surfaceparm trans }
textures/t/trigger { surfaceparm nodraw }
textures/t/origin { surfaceparm origin surfaceparm nodraw surfaceparm nonsolid }
textures/t/fog { surfaceparm fog surfaceparm trans surfaceparm nonsolid fogparms ( 1 0 0 ) 256 }
textures/t/large { q3map_lightmapSize 256 256 { map $lightmap tcGen lightmap }
    { map textures/t/wood blendFunc filter } }
textures/t/vertex { surfaceparm nolightmap { map textures/t/wood rgbGen exactVertex } }
"""


def level_text(folder, is_edited=False):
    """Write the level for a game. The edited one has a new block, and its door has moved."""
    prefix, has_shaders = "t/" * folder.startswith("baseq"), folder == "baseq3"

    def block(corners, name, flags="0 0 0"):
        return box(*corners, prefix + name, f"0 0 0 1 1 {flags if prefix else ''}")

    floor, *walls = (room(512, 16, prefix + name) for name in ("wood", "stone"))
    solids = [
        *walls[0][:2],
        floor[2],
        *walls[0][3:5],
        block(((0, 0, 512), (512, 512, 528)), "sky", "1 4 0"),
    ]
    for corners in (
        ((252, 0, 0), (260, 192, 512)),
        ((252, 256, 0), (260, 512, 512)),
        ((252, 192, 128), (260, 256, 512)),
    ):
        solids.append(block(corners, "stone"))
    solids += [block(POOL, "*water", "32 8 0"), block(CLIP, "clip", "65536 128 0")]
    solids.append(brush(RAMP, prefix + ("vertex" if has_shaders else "stone")))
    if has_shaders:
        arch = [[(x, y, 200 + 40 * (x == 420)) for y in (200, 240, 300)] for x in (340, 420, 460)]
        solids += [block(FOG, "fog"), patch(arch, "t/stone")]
    if is_edited:
        solids.append(block(((160, 32, 0), (224, 64, 48)), "stone"))

    def at(point):
        return " ".join(map(str, point))

    hub = block((np.subtract(FAN_PIVOT, 4), np.add(FAN_PIVOT, 4)), "origin", "16777216 0 0")
    switch = {} if has_shaders else {"targetname": "lamp", "spawnflags": 1}
    return "".join(
        [
            world(*solids, wad="t.wad", _minlight=4 / 128 if folder == "baseq2" else 4),
            entity("info_player_start", origin="64 64 24", angle=45),
            entity("light", origin=at(LAMP), light=300, _color="1 0.5 0.25"),
            entity("light", origin=at(BLINKER), light=160, style=4),
            entity("light", origin=at(SWITCHED), light=200, **switch),
            entity(
                "func_door",
                block(np.add(DOOR, (0, 0, 8 * is_edited)), "wood"),
                angle=-1,
                targetname="gate",
            ),
            entity("trigger_multiple", block(TRIGGER, "trigger", "1 128 0"), target="gate"),
            entity("func_rotating", block(FAN, "wood"), hub, targetname="fan"),
            *(
                entity("item_crate", origin=at(p), targetname=n, model="a.md3")
                for n, p in ITEMS.items()
            ),
        ]
    )


def game_files(folder):
    """Make the textures of a game folder."""
    shades = {"stone": 7, "wood": 22, "*water": 40, "sky": 90, "clip": 1, "trigger": 2, "origin": 3}
    pixels = {name: indices(shade, (64, 32)) for name, shade in shades.items()}
    if folder == "baseq3":
        images = {f"textures/t/{name}.tga": tga((64, 32)) for name in ("stone", "wood", "sky")}
        shaders = _SHADERS.replace(" surfaceparm", "\nsurfaceparm").replace("{", "\n{\n")
        shaders = shaders.replace("}", "\n}\n").replace(" rgbGen", "\nrgbGen")
        for word in ("blendFunc", "tcGen", "cull", "skyparms", "fogparms"):
            shaders = shaders.replace(f" {word}", f"\n{word}")
        lists = {f"{each}/t.shader": shaders.replace("*", "") for each in ("scripts", "shaders")}
        return images | lists | {f"{each}/shaderlist.txt": "t\n" for each in ("scripts", "shaders")}
    if folder == "baseq2":
        return {f"textures/t/{n.strip('*')}.wal": wal(each) for n, each in pixels.items()}
    if folder == "valve":
        pixels["!water"] = pixels.pop("*water")
        return {"t.wad": wad(pixels, palette=GREYS, version=3, names_lumps=True)}
    return {"t.wad": wad(pixels, names_lumps=True)}


def _far_away(text):
    return re.sub(r"\( (\S+)", lambda point: f"( {float(point[1]) + 1000}", text)


def map_text(name):
    folder = FOLDERS[name]
    water = {"valve": "!water", "baseq2": "water", "baseq3": "water"}.get(folder, "*water")
    text = level_text(folder, name == "recompiled").replace("*water", water)
    if name == "saturated":
        text = text.replace('"spawnflags" "1"\n', "").replace('"light" "200"', '"light" "560"')
        text += entity("light", origin="400 420 100", light=300)
    if name == "sky_room":
        walls = room(128, 16, "t/sky")
        text += entity(
            "func_group",
            *map(_far_away, walls),
            _far_away(box((100, 50, 50), (110, 70, 80), "t/stone")),
        )
        text += entity("_skybox", origin="1064 64 64", _scale=64)
    # q3map2 writes shaders of its own for a large light map, and for a light style.
    if name == "large_page":
        text = text.replace("t/wood", "t/large")
    if name == "wave_style":
        return text.replace('"wad"', '"_style4rgbgen" "wave square 0.5 0.5 0 5"\n"wad"')
    # Of Quake 3's relatives, only Raven's have light styles of their own.
    return text.replace('"style" "4"\n', "") if folder == "baseq3" and name != "raven" else text


@cache
def compiled_files(name):
    """Return a compiled level's files, by their paths in its game folder."""
    with zipfile.ZipFile(ZIP) as archive:
        names = [n for n in archive.namelist() if re.match(rf"\w+/(q3map2_)?{name}[./]", n)]
        return {each: archive.read(each) for each in names}


def compiled_bytes(name):
    return compiled_files(name)[f"maps/{name}.bsp"]


def install(root, name):
    """Write a compiled level and its game's textures into `root`, and return its path."""
    write(root / FOLDERS[name], game_files(FOLDERS[name]) | compiled_files(name))
    return root / FOLDERS[name] / "maps" / f"{name}.bsp"


def _compile(root, name):
    game = root / FOLDERS[name]
    write(game, game_files(game.name) | {f"maps/{name}.map": map_text(name)})

    def run(variable, *flags):
        subprocess.run(
            [os.environ[variable], *map(str, flags), f"maps/{name}"], cwd=game, check=True
        )

    if name in _ERICW:
        _, first, second = _ERICW[name]
        run("QBSP", *first, "-leaktest", "-wadpath", ".")
        if second is not None:
            run("LIGHT", *second)
    else:
        flags = ["-game", _Q3MAP2[name][1], "-fs_basepath", root, "-fs_game", game.name]
        run("Q3MAP2", *flags, "-meta", "-keeplights")
        run("Q3MAP2", *flags, "-light", *_Q3MAP2[name][2])
    made = [
        *game.glob(f"maps/{name}.bsp"),
        *game.glob(f"maps/{name}.lit"),
        *game.glob(f"maps/{name}/*"),
        *game.glob(f"scripts/q3map2_{name}.shader"),
    ]
    return {each.relative_to(game).as_posix(): each.read_bytes() for each in made}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(ZIP, "w") as made:
        for level in FOLDERS:
            for path, data in _compile(Path(scratch), level).items():
                made.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED)
