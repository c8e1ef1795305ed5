"""`brushwork.tracks`, from control points and from files."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest

from brushwork.tracks import Track, TrackNetwork

# A quarter circle of radius 100 round (0, 100), which leaves the origin along X.
HANDLE = 100 * 4 * (2**0.5 - 1) / 3
BEND = (
    [(0, 0, 0), (100, 100, 0)],
    [[(-9, 0, 0), (HANDLE, 0, 0)], [(100, 100 - HANDLE, 0), (100, 109, 0)]],
)


def network(shift=(0, 0, 0)):
    points, handles = (np.add(each, shift) for each in BEND)
    main = Track("Main", np.add([(-80, 0, 0), (200, 0, 0)], shift), width=3)
    return TrackNetwork([main, Track("Branch", points, handles, width=[3, 5], bank=[0, 0.2])])


@pytest.mark.parametrize("shift", [(0, 0, 0), (512_345.678, 5_412_345.678, 400)])
@pytest.mark.parametrize("is_saved", [False, True])
def test_rays_and_routes_from_control_points(tmp_path, shift, is_saved):
    tracks = network(shift)
    if is_saved:
        (tmp_path / "a.json").write_text(tracks.to_json())
        tracks = TrackNetwork.load(tmp_path / "a.json")
    middle = np.add((100 / 2**0.5, 100 - 100 / 2**0.5, 0), shift)
    hit = tracks.cast(middle + np.array([-1, 1, 9]), (0, 0, -2))
    assert (hit.track, hit.along) == ("Branch", pytest.approx(25 * math.pi, abs=0.02))
    assert hit.offset == pytest.approx(2**0.5 / math.cos(0.1), abs=1e-3)
    assert (*hit.point, *hit.tangent) == pytest.approx((*middle, 0.5**0.5, 0.5**0.5, 0), abs=1e-3)
    assert tracks.cast(middle + np.array([-1.5, 1.5, 9]), (0, 0, -1)) is None

    assert tracks.junctions == [("Branch", "start", "Main", pytest.approx(80), -1)]
    before, beyond = tracks.at("Main", 30), tracks.at("Main", 120, offset=2)
    assert beyond.location == pytest.approx(np.add((40, 2, 0), shift), abs=1e-4)
    assert tracks.route(before, hit, reversing=False).length == pytest.approx(50 + hit.along)
    assert tracks.route(beyond, hit).legs[0] == ("Main", pytest.approx(120), pytest.approx(80))
    assert tracks.route(beyond, hit, reversing=False) is None


def test_it_needs_no_blender():
    code = "import sys; sys.modules['bpy'] = None; from brushwork.tracks import *\n"
    code += "print(TrackNetwork([Track('A', [(0, 0, 0), (3, 4, 0)])]).at('A', 0).length)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert float(done.stdout) == pytest.approx(5)


LINE = [(0, 0, 0), (9, 0, 0)]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Track("A", [(0, 0), (1, 1)]), r"points must have the shape \(2, 3\)"),
        (lambda: Track("A", LINE, width=[1, 2, 3]), "width must have the shape"),
        (lambda: Track("A", LINE, bank=math.nan), "bank must be finite"),
        (lambda: Track("A", LINE[:1]), "two points"),
        (lambda: TrackNetwork([Track("A", LINE[:1] * 2)]), "no length"),
        (lambda: TrackNetwork([Track("A", LINE), Track("A", LINE)]), "two tracks are named A"),
        (lambda: network().at("Nowhere", 0), "no track named"),
        (lambda: network().at("Main", 300), "from 0 to 280"),
        (lambda: network().cast((0, 0, 0), (0, 0, 0)), "direction"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: [], "not a track network"),
        (lambda data: data | {"version": 2}, "version 2"),
        (lambda data: data | {"tracks": [{"name": "A"}]}, "lacks 'points'"),
        (lambda data: data | {"tracks": data["tracks"][1:]}, "no track named 'Main'"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, damage, cause):
    (tmp_path / "a.json").write_text(json.dumps(damage(json.loads(network().to_json()))))
    with pytest.raises(ValueError, match=cause):
        TrackNetwork.load(tmp_path / "a.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_typed_by_hand_needs_only_names_and_points(tmp_path, encoding):
    tracks = [
        {"name": "Süd", "points": LINE, "width": 2},
        {"name": "B", "points": [(9, 0, 0), (20, 1, 0)]},
    ]
    text = json.dumps(
        {"format": "brushwork-tracks", "version": 1, "tracks": tracks}, ensure_ascii=False
    )
    (tmp_path / "a.json").write_text(text, encoding=encoding)
    loaded = TrackNetwork.load(tmp_path / "a.json")
    assert (loaded.cast((4, 0.9, 1), (0, 0, -1)).track, len(loaded.junctions)) == ("Süd", 2)
