"""Real maps, against reference figures and what the games' compilers make of them."""

import csv
import os
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from brushwork.core.problems import BrushworkError
from support.measures import FaceFinder, area, faces_of, open_edges, volume

DETAIL_AND_WORLD = ("worldspawn", "func_group", "func_detail", "func_detail_wall")


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def maps_with(column):
    folder = os.environ.get("BRUSHWORK_CORPUS")
    rows = table(Path(folder) / "truth.tsv") if folder else []
    return pytest.mark.parametrize(
        "row", [pytest.param(row, id=row["map"]) for row in rows if row[column] != "-"]
    )


def load(path, **options):
    return load_level(path, ImportOptions(**options))


def away_from_textures(path, folder):
    deep = folder.joinpath(*"abcde")
    deep.mkdir(parents=True)
    return Path(shutil.copy(path, deep))


def probed(level, path):
    """Pair each probe's row with the faces that the probe lies on."""
    faces = FaceFinder(faces_of(level))
    for probe in table(path):
        point, normal = ([float(probe[p + axis]) for axis in "xyz"] for p in ("", "n"))
        yield probe, point, faces.at(np.array(point), normal)


def solids_of(path, classname):
    solids = defaultdict(list)
    for face in faces_of(load(path, surfaces="BRUSHES"), lambda n: n.entity.classname == classname):
        solids[face.brush].append(face)
    return solids.values()


def has_texture(face, probe):
    return face.texture.lower() == probe["texture"].lower()


@maps_with("brushes")
def test_counts_closed_solids_area_and_volume(corpus, row):
    level = load(corpus / row["map"], surfaces="BRUSHES", tool_faces="KEEP")
    for name in ("entities", "brushes", "solids", "patches"):
        assert row[name] in ("-", str(getattr(level.counts, name)))
    faces = [face for face in faces_of(level) if face.brush >= 0]
    assert len({face.brush for face in faces}) == level.counts.solids
    assert not open_edges(faces)
    if row["area"] != "-":
        assert area(faces) == pytest.approx(float(row["area"]), rel=1e-4)
        assert volume(faces) == pytest.approx(float(row["volume"]), rel=1e-4)


def test_call_of_duty_maps_are_refused(corpus):
    refused = [row["map"] for row in table(corpus / "truth.tsv") if row["brushes"] == "-"]
    assert refused
    for name in refused:
        with pytest.raises(BrushworkError, match="Call of Duty"):
            load(corpus / name)


@maps_with("probes")
def test_uvs_match_the_compilers(corpus, row, tmp_path):
    level = load(away_from_textures(corpus / row["map"], tmp_path), surfaces="BRUSHES")
    matches = [
        any(
            np.abs(
                (face.uv_at(point) - (float(probe["u"]), float(probe["v"])) + 0.5) % 1 - 0.5
            ).max()
            < 0.01
            for face in faces
            if has_texture(face, probe)
        )
        for probe, point, faces in probed(level, corpus / row["probes"])
    ]
    assert np.mean(matches) >= 0.99


@maps_with("union_area")
@pytest.mark.parametrize(("surfaces", "error"), [("UNION", 0.01), ("PLAYABLE", 0.02)])
def test_visible_area_and_probes(corpus, row, surfaces, error):
    level = load(corpus / row["map"], surfaces=surfaces, tool_faces="SKIP")
    assert not level.leaks
    faces = faces_of(level, lambda node: node.entity.classname in DETAIL_AND_WORLD)
    drawn = area([face for face in faces if not face.surface_type.liquid])
    assert drawn == pytest.approx(float(row[f"{surfaces.lower()}_area"]), rel=error)
    misses = [
        (point, normal)
        for probe, point, faces in probed(level, corpus / row["probes"])
        for normal in [[float(probe[f"n{axis}"]) for axis in "xyz"]]
        if not (len(faces) == 1 and has_texture(faces[0], probe))
    ]
    # The compiler keeps what a func_detail_wall buries, and we do not. Nothing else is missed.
    walls = solids_of(corpus / row["map"], "func_detail_wall")
    for point, normal in misses:
        outside = np.add(point, np.multiply(normal, 0.1))
        assert any(all(f.normal @ (outside - f.points[0]) < 0 for f in wall) for wall in walls)
    assert len(misses) == (5 if row["map"].endswith("e2m4.map") else 0)


@maps_with("union_area")
def test_the_union_of_opaque_brushes_is_watertight(corpus, row):
    level = load(corpus / row["map"], split="WORLD", tool_faces="KEEP")
    whole = faces_of(load(corpus / row["map"], surfaces="BRUSHES", tool_faces="KEEP"))
    see_through = {
        face.brush
        for face in whole
        if face.surface_type.liquid
        or face.texture.lower() == "clip"
        or "illusionary" in face.node.entity.classname
    }
    faces = faces_of(level, lambda node: node.entity.classname == "worldspawn")
    assert not open_edges([face for face in faces if face.brush not in see_through])


def test_playable_e1m1_has_fewer_faces_than_qbsp_writes(corpus):
    level = load(corpus / "ericw-tools/testmaps/E1M1-edited-ents.map", surfaces="PLAYABLE")
    assert len(faces_of(level, lambda node: node.entity.classname == "worldspawn")) <= 5759


@pytest.mark.parametrize(
    ("name", "leaks"),
    [
        *[(name, True) for name in ("q2_leaked", "q1_detail_non_sealing", "q2_detail_non_sealing")],
        *[
            (name, False)
            for name in ("base1leak", "q1_sealing", "base1-test", "q2_seal_empty_rooms")
        ],
        *[(name, False) for name in ("q2_detail_overlapping_solid_sealing", "q2_detail_leak_test")],
        *[(f"qbsp_{name}", False) for name in ("simple_sealed_rotated", "simple_sealed2")],
    ],
)
def test_sealing(corpus, name, leaks):
    level = load(corpus / f"ericw-tools/testmaps/{name}.map", surfaces="PLAYABLE")
    assert level.leaks == leaks
    assert any("outside" in problem.message for problem in level.problems) == leaks


@pytest.mark.parametrize(
    ("name", "fates"),
    [
        ("q1_csg_solid_eats_water", "whole gone"),
        ("q1_csg_water_eats_water", "whole gone"),
        ("q1_csg_structural_detail", "cut cut"),
        ("q1_csg_detail_fence_detail_wall", "cut whole"),
        ("q1_water_slime_zfighting", "cut whole"),
        ("q2_chop_order_0", "gone whole"),
        ("q2_chop_order_1", "cut cut"),
        ("q2_csg_detail_solid_eats_other_detail", "whole gone gone gone gone gone gone"),
        ("q2_csg_liquid_combinations", "cut cut gone gone"),
        ("q2_lavaclip", "whole whole"),
        ("q2_lavawater", "whole gone"),
        ("q2_mist_transwater", "whole whole"),
    ],
)
def test_what_contents_leave_of_each_brush(corpus, name, fates):
    path = corpus / f"ericw-tools/testmaps/{name}.map"
    before, after = (faces_of(load(path, surfaces=mode)) for mode in ("BRUSHES", "UNION"))
    for brush, fate in enumerate(fates.split()):
        whole, left = (area([f for f in faces if f.brush == brush]) for faces in (before, after))
        assert fate == {0: "gone", 1: "whole"}.get(round(left / whole, 6), "cut")
