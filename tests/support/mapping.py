"""Small games to make a map in, the mapping tools in map units, and stand-ins for compilers."""

import os
import shutil
import sys
from pathlib import Path

import bmesh
import bpy
import numpy as np

from brushwork.blender.stored import maps_in
from brushwork.blender.writing.map_export import MapSettings, write_map
from brushwork.core.formats.map.reader import read_map
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions

from . import SAMPLES
from .archives import GREYS, indices, tga, wad, wal, write
from .reloading import reload, select_only, set_aside
from .writing import settles

SIZES = {"floor": (64, 64), "wall": (128, 64), "wood": (32, 16)}
FOLDERS = {"QUAKE": "id1", "HALF_LIFE": "valve", "QUAKE2": "baseq2", "QUAKE3": "baseq3"}
FOLDERS |= {"DOOM3": "base", "GENERIC": "game"}
PREFIXES = {"QUAKE2": "t/", "QUAKE3": "t/", "DOOM3": "textures/t/", "GENERIC": "t/"}
_TRIGGER_SHADER = "textures/common/trigger\n{\nsurfaceparm nodraw\n}\n"


def game_folder(folder, game):
    """Make a game with the textures of `SIZES`, and one for triggers. Returns its maps folder."""
    pixels = {name: indices(40 + size[0] // 8, size) for name, size in SIZES.items()}
    images = {f"textures/t/{name}.tga": tga(size) for name, size in SIZES.items()}
    materials = [f"textures/t/{name}\n{{\ndiffusemap textures/t/{name}.tga\n}}\n" for name in SIZES]
    wood, tool = {"wood": pixels.pop("wood")}, indices(1)
    files = {
        "QUAKE": {
            "base.wad": wad(pixels, names_lumps=True),
            "more.wad": wad(wood | {"trigger": tool}, names_lumps=True),
        },
        "HALF_LIFE": {
            "base.wad": wad(pixels, palette=GREYS, version=3, names_lumps=True),
            "more.wad": wad(
                wood | {"aaatrigger": tool}, palette=GREYS, version=3, names_lumps=True
            ),
        },
        "QUAKE2": {f"textures/t/{name}.wal": wal(each) for name, each in (pixels | wood).items()}
        | {"textures/e1u1/trigger.wal": wal(tool, flags=128)},
        "QUAKE3": images | {"scripts/common.shader": _TRIGGER_SHADER},
        "DOOM3": images | {"materials/t.mtr": "".join(materials)},
        "GENERIC": images,
    }[game]
    write(Path(folder) / FOLDERS[game], files)
    maps = Path(folder) / FOLDERS[game] / "maps"
    maps.mkdir(exist_ok=True)
    return maps


def new_map(folder, game="QUAKE"):
    path = game_folder(folder, game) / "first.map"
    assert bpy.ops.scene.new_brush_map(filepath=str(path), game=game) == {"FINISHED"}
    return path


def the_map():
    (stored,) = maps_in(bpy.context.scene)
    return stored


def add_brush(low, high, shape="BOX", **more):
    bpy.ops.mesh.add_map_brush(
        shape=shape, corner=low, size=np.subtract(high, low).tolist(), **more
    )
    return bpy.context.object


def add_entity(classname, origin):
    bpy.context.scene.cursor.location = np.divide(origin, 32)
    assert bpy.ops.object.add_map_entity(classname=classname) == {"FINISHED"}
    return bpy.context.object


def select(*objects):
    """Select objects. The last is the active one."""
    select_only(objects[-1])
    for each in objects:
        each.select_set(True)


def select_faces(target, *centres):
    """Enter Edit Mode, and select the faces nearest to these points. The last is the active one."""
    if bpy.context.mode == "OBJECT":
        select(target)
        bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_mode(type="FACE")
    bpy.ops.mesh.select_all(action="DESELECT")
    edited = bmesh.from_edit_mesh(target.data)
    for centre in centres:

        def distance(face, centre=centre):
            at = target.matrix_world @ face.calc_center_bounds()
            return np.linalg.norm(32 * np.array(at) - centre)

        edited.faces.active = min(edited.faces, key=distance)
        edited.faces.active.select_set(True)
    bmesh.update_edit_mesh(target.data)


def written():
    """Write Back with no note, and check that a reload and a second write change nothing."""
    stored = the_map()
    notes = write_map(stored.path, stored, MapSettings()).notes
    assert notes == [], notes
    reload()
    assert set_aside() == [], set_aside()
    return settles(stored.root, stored.path)


def entities_of(file, classname):
    return [dict(each.pairs) for each in file.entities if each.classname == classname]


def sides_of(path, classname):
    """List (centre, texture, projection) for each side of the entities of a class."""
    level = load_level(path, ImportOptions(surfaces="BRUSHES", tool_faces="KEEP"))
    file, hulls = read_map(path), level.source.brushes.hulls
    owners = file.brushes.entities[file.sides.brushes]
    centres = np.mean(hulls.polygons.bounds(), axis=0).round(2).tolist()
    return [
        (tuple(centre), file.textures[file.sides.textures[side]], file.sides.projections[side])
        for centre, side in zip(centres, hulls.sides, strict=True)
        if file.entities[owners[side]].classname == classname
    ]


def program(folder, name, code):
    """Write a Python script that runs as a program. Not on Windows."""
    path = Path(folder) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    python = shutil.which("python3") if bpy.app.binary_path else sys.executable
    path.write_text(f"#!{python}\nimport sys, time\nfrom pathlib import Path\n{code}\n")
    path.chmod(0o755)
    return path


def stand_in_compilers(folder, qbsp="", light=""):
    """Put a qbsp, a vis and a light first on PATH. Each logs its arguments, and runs the code."""
    log = f"open({str(Path(folder) / 'calls')!r}, 'a').write(repr(sys.argv) + '\\n')\n"
    start = f"{log}bsp = Path(sys.argv[-1]).with_suffix('.bsp')\n"
    level = f"bsp.write_bytes(Path({str(SAMPLES / 'station.bsp')!r}).read_bytes())\n"
    for name, code in {"qbsp": level + qbsp, "vis": "", "light": light}.items():
        program(folder, name, start + code)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"
