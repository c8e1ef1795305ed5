"""The games' compilers take what is written. `$QBSP` and `$Q3MAP2` name them."""

import os
import random
import shutil
import subprocess

import bpy
import pytest

from support import SAMPLES
from support.reloading import import_map, select_only
from support.writing import export

# By dialect: the variable that names its compiler, and the flags that make a leak an error.
COMPILERS = {
    "VALVE": ("QBSP", "-leaktest"),
    "QUAKE": ("QBSP", "-leaktest"),
    "QUAKE2": ("QBSP", "-leaktest", "-q2bsp"),
    "QUAKE3": ("Q3MAP2", "-v", "-meta", "-leaktest"),
}
# Words in a compiler's output that mean it did not read a brush as intended.
COMPLAINTS = ("leak", "error", "duplicate plane", "mirrored plane", "bogus", "degenerate plane")
COMPLAINTS += (
    "no entities in empty space",
    "microbrush",
    "no normal",
    "off plane",
    "bounds out of range",
)


def needing(name, *values):
    """Test parameters that are skipped unless this variable names a compiler."""
    is_missing = pytest.mark.skipif(name not in os.environ, reason=f"${name} is not set")
    return pytest.param(*values, marks=is_missing)


def compile_map(path, dialect):
    name, *flags = COMPILERS[dialect]
    command = [os.environ[name], *flags, path.name]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, timeout=300)
    lines = (done.stdout + done.stderr).lower().replace("leaktest", "").splitlines()
    complaints = [line for line in lines if any(word in line for word in COMPLAINTS)]
    assert (done.returncode, complaints) == (0, [])
    assert path.with_suffix(".prt").stat().st_size > 1000  # The compiler has found an interior.


def add_things(centre, size):
    """Add one of each kind of mesh that becomes brushes, a lamp and a track."""
    add, (x, y, z) = bpy.ops.mesh, centre
    add.primitive_cube_add(size=size, location=(x - 2 * size, y, z), rotation=(0.3, 0.5, 1.1))
    add.primitive_ico_sphere_add(radius=size / 2, location=(x, y - 2 * size, z))
    add.primitive_torus_add(
        major_radius=size,
        minor_radius=size / 4,
        major_segments=12,
        minor_segments=6,
        location=centre,
        rotation=(0.2, 0.1, 0),
    )
    add.primitive_grid_add(
        x_subdivisions=4, y_subdivisions=4, size=2 * size, location=(x + 3 * size, y, z)
    )
    heights = random.Random(1)
    for vertex in bpy.context.object.data.vertices:
        vertex.co.z = heights.uniform(0, size / 5)
    bpy.ops.curve.primitive_bezier_circle_add(radius=size, location=(x, y + 2 * size, z))
    bpy.context.object.data.resolution_u = 3
    bpy.context.object["track_width"] = size / 2
    bpy.ops.object.light_add(location=(x, y, z + size))


@pytest.mark.parametrize(
    ("dialect", "tracks"),
    [
        *(needing(name, dialect, "BRUSHES") for dialect, (name, *_) in COMPILERS.items()),
        needing("Q3MAP2", "QUAKE3", "PATCHES"),
    ],
)
def test_a_new_map_is_compiled(tmp_path, dialect, tracks):
    add_things((0, 0, 0), 3)
    bpy.ops.object.camera_add(location=(0, 0, 6))
    bpy.ops.mesh.primitive_cube_add(size=30)
    bpy.context.object.modifiers.new("Walls", "SOLIDIFY").thickness = 0.5
    compile_map(export(tmp_path / "new.map", dialect=dialect, tracks=tracks), dialect)


@pytest.mark.skipif("QBSP" not in os.environ, reason="$QBSP is not set")
def test_an_edited_station_stays_sealed(tmp_path):
    path = shutil.copytree(SAMPLES, tmp_path / "maps") / "station.map"
    root, view_layer = import_map(path), bpy.context.view_layer
    view_layer.active_layer_collection = view_layer.layer_collection.children[root.name]
    select_only(bpy.data.objects["exit"])
    bpy.ops.object.duplicate()
    bpy.context.object.location.x -= 3
    bpy.context.object.rotation_euler.z = 0.7
    for lamp in (each for each in root.all_objects if each.type == "LIGHT"):
        lamp.location.z -= 0.1 * ("classname" in lamp)
    add_things((3, 2, 2), 1)
    compile_map(export(path), "QUAKE")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        needing(command[0], name, command)
        for name, command in {
            "station": ("QBSP", "-leaktest"),
            "quake": ("QBSP",),
            "half_life": ("QBSP", "-hlbsp"),
            "quake2": ("QBSP", "-q2bsp"),
            "relatives": ("QBSP", "-hexen2"),
            "quake3": ("Q3MAP2", "-meta"),
        }.items()
    ],
)
def test_a_sample_is_compiled(tmp_path, name, command):
    path = shutil.copytree(SAMPLES, tmp_path / "maps") / f"{name}.map"
    compiler, *flags = command
    subprocess.run([os.environ[compiler], *flags, path], check=True, timeout=300)
    assert path.with_suffix(".bsp").stat().st_size > 1000
