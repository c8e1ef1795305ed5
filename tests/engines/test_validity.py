"""Khronos' validator finds no error in any kind of .glb."""

import json
import subprocess
from pathlib import Path

import pytest

from support.maps import box, entity, save, world

PLAIN, GODOT = (), ("--engine", "godot")
MORE = [
    ("--collision", "convex", "--animate-movers"),
    (*GODOT, "--collision", "mesh", "--lighting", "lightmap"),
]


def errors(files):
    said = subprocess.check_output(["node", Path(__file__).with_name("validate.js"), *files])
    found = json.loads(said)
    assert len(found) == len(files)
    return {
        file: [each["code"] for each in messages] for file, messages in found.items() if messages
    }


@pytest.mark.parametrize(
    ("maps", "flags"),
    [
        *(("samples", flags) for flags in (PLAIN, GODOT, *MORE)),
        ("corpus", PLAIN),
        ("corpus", GODOT),
    ],
    indirect=["maps"],
    ids=lambda value: value if isinstance(value, str) else " ".join(value) or "plain",
)
def test_levels_are_valid(converter, maps, tmp_path, flags):
    assert errors(converter(maps, tmp_path, *flags)) == {}


@pytest.mark.parametrize("flags", [PLAIN, GODOT])
def test_odd_lights_and_a_map_with_no_faces_are_valid(converter, tmp_path, flags):
    lights = entity("light", light=-200), entity("light", mangle="0 -90 0", angle=180)
    odd, bare = save(tmp_path, world(box()), *lights), save(tmp_path, world(), name="bare.map")
    assert errors(converter([odd, bare], tmp_path, *flags)) == {}


def test_the_validator_does_find_errors(converter, tmp_path):
    (file,) = converter([save(tmp_path, world(box()), entity("light"))], tmp_path)
    file.write_bytes(file.read_bytes().replace(b'"light":0', b'"light":7'))
    assert errors([file]) == {str(file): ["UNRESOLVED_REFERENCE"]}
