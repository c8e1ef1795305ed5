"""Valid model and definition files, and what must hold however they are then damaged.

Run as `python -m support.model_fuzzing SECONDS` in `tests`, it damages each for that long.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from brushwork.core.reload.entity_data import decode_classes, encode_classes

from . import models
from .archives import write
from .maps import entity, mutated, save

FGD = """@include "more.fgd" @BaseClass size(-8 -8 0, 8 8 16) = Base [ a(choices) : "A" : 1 = [
1 : "One" ] spawnflags(flags) = [ 1 : "Big" : 0 ] ]
@PointClass base(Base) model({{ spawnflags & 1 && !(a * 2 % 3 >= -1) -> ["x", 'y'][a << 1],
{"path": "a" + ".md3", skin: a, "scale": [s, 2]} }}) = thing : "A" + " thing" [ s(float) : : 2 ]"""
DEF = """/*QUAKED thing (1 0 0) (-8 -8 0) (8 8 16) BIG x SMALL
{ base("other"); model("a.md3" 1 0 spawnflags = 1, "a.md3"); }
A thing.
"a" how much */"""
ENT = """<classes><list name="n"><item name="One" value="1"/></list><!-- <point -->
<point name="thing" box="-8 -8 0 8 8 16" model="a.md3">A thing.
<n key="a" value="1">How much</n><flag key="BIG" bit="0"/></point></classes>"""
DECLS = """entityDef thing { "inherit" "base" "model" "it" "editor_var a" "How much" }
entityDef base { "editor_mins" "-8 -8 0" "editor_maxs" "8 8 16" }
model it { inherit first offset ( 0 0 4 ) skin red } model first { mesh a.md3 } skin red { * b }"""

_NORMALS = "*MESH_NORMALS { *MESH_FACENORMAL 0 0 0 1 *MESH_VERTEXNORMAL 0 0 0 1 }"
# By format: its file, the model that the entity names, and its content.
SEEDS = {
    "mdl": ("m.mdl", "m.mdl", models.mdl()),
    "hexen2": ("m.mdl", "m.mdl", models.mdl(hexen2=True)),
    "spr": ("m.spr", "m.spr", models.spr(2)),
    "studio": ("m.mdl", "m.mdl", models.studio(flags=2)),
    "md2": ("m.md2", "m.md2", models.md2()),
    "md3": ("m.md3", "m.md3", models.md3("a", "b")),
    "bsp": ("m.bsp", "m.bsp", models.bsp(b"\x1e\0\0\0")),
    "lwo": ("m.lwo", "m.lwo", models.lwo()),
    "ase": ("m.ase", "m.ase", models.ase(material="*UVW_ANGLE 1", normals=_NORMALS)),
    "md5": ("m.md5mesh", "m.md5mesh", models.md5()),
    "pcx": ("models/a/pain.pcx", "a.md2", models.pcx((1, 2, 3))),
    "skin": ("a.md3_1.skin", "a.md3", b'part0,"models/b"\nreplace part1 c\ntag_a,\n'),
    "fgd": ("a.fgd", "", FGD.encode()),
    "def": ("a.def", "", DEF.encode()),
    "ent": ("a.ent", "", ENT.encode()),
    "decls": ("def/a.def", "", DECLS.encode()),
}
_WORDS = [0, 1, 2, 255, 256, 65535, 1 << 24, (1 << 31) - 1, 1 << 31, (1 << 32) - 1, 0x7FC00000]


def damaged(data, chance):
    if data.isascii() and b"\0" not in data and chance.random() < 0.7:
        return mutated(data.decode(), chance).encode()
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data))
        word = chance.choice(_WORDS).to_bytes(4, chance.choice(["little", "big"]))
        at, word = chance.choice([(at, chance.randbytes(1)), (at & ~1, word), (at & ~3, word)])
        data[at : at + len(word)] = word
    return bytes(data[: chance.randrange(len(data))] if chance.random() < 0.1 else data)


def load_with(folder, kind, data):
    """Loads a level with `data` as its file of this kind. Returns whether it shows a model."""
    name, model, _ = SEEDS[kind]
    if not (folder / "level.map").exists():
        write(folder, {"a.md3": models.md3(), "a.md2": models.md2()})
        save(folder, entity("thing", model=model, skin=1, frame=1, a=1))
    write(folder, {name: data})
    level = load_level(folder / "level.map", ImportOptions(game="DOOM3"))
    decode_classes(encode_classes(level.classes, level.source.entities))
    for node in models.props(level):
        (mesh,) = node.content.meshes
        assert np.isfinite(models.corners_of(node)).all()
        assert np.isfinite(mesh.uvs).all()
        assert mesh.normals is None or np.isfinite(mesh.normals).all()
        assert len(mesh.uvs) == len(mesh.corner_vertices) == mesh.face_starts[-1]
        assert mesh.corner_vertices.min() >= 0
        assert np.diff(mesh.face_starts).min() >= 3
    return bool(models.props(level))


if __name__ == "__main__":
    for kind in sys.argv[2:] or SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            end, slowest, seed = time.monotonic() + float(sys.argv[1]), 0.0, 0
            while (start := time.monotonic()) < end:
                try:
                    load_with(
                        Path(folder), kind, damaged(SEEDS[kind][2], random.Random(seed := seed + 1))
                    )
                except Exception as error:
                    print(kind, "fails with seed", seed, repr(error))
                slowest = max(slowest, time.monotonic() - start)
            print(f"{kind}: {seed} files, the slowest in {slowest:.2f} s", flush=True)
