"""Writes station.map, its WAD and its model: `python sample_maps/generator/station.py [FOLDER]`.

The hall runs along X. The platform is on the left of the track, and a pool on the right.
"""

import math
import sys
from itertools import pairwise
from pathlib import Path

from churn import churn
from shapes import Point, arc, arched_wall, around, band, box, circle, entity, prism
from textures import wad

NEAR, FAR = -640, 512  # The hall's end walls.
SIDE = 288  # From its middle to a side wall.
AISLE = 384  # And to the back of the arcades.
BAY = 192
BED, EAVES, SKY = -32, 192, 448  # Heights, from the platform.
PLATFORM_EDGE = 96
TRACK, PORTAL = 32, -96  # The track's Y at the platform, and in the tunnel.
POOL_X, POOL_Y = (NEAR, 96), (-AISLE, -64)
TUNNEL_END = FAR + 256

PIERS = range(NEAR, FAR + 1, BAY)
BAYS = [x + BAY // 2 for x in PIERS[:-1]]
WARM = (255, 190, 120)
ARCHITECTURE, ROOF, RAILWAY, FURNITURE, LIGHTING = range(1, 6)


def track(x: float, offset: float = 0) -> Point:
    """A point beside the middle of the track, which bends twice to reach the tunnel."""
    start, length = -32, 544
    t = min(max((x - start) / length, 0), 1)
    heading = math.atan((PORTAL - TRACK) * 6 * t * (1 - t) / length)
    y = TRACK + (PORTAL - TRACK) * t * t * (3 - 2 * t)
    return x - offset * math.sin(heading), y + offset * math.cos(heading)


def shell() -> list[str]:
    """What seals the level: ground, outer walls, the tunnel, and sky above the walls."""
    x, y = (NEAR - 16, TUNNEL_END + 16), around(0, AISLE + 16)
    sides = [(-AISLE - 16, -AISLE), (AISLE, AISLE + 16)]
    ends = [(NEAR - 16, NEAR), (TUNNEL_END, TUNNEL_END + 16)]
    return [
        box(x, y, (-112, -96), "paving"),
        box((NEAR, TUNNEL_END), (POOL_Y[1], AISLE), (-96, BED), "stone", "gravel"),
        box((POOL_X[1], TUNNEL_END), POOL_Y, (-96, BED), "stone", "gravel"),
        box(POOL_X, POOL_Y, (-96, BED - 8), "*water"),
        *(box(x, side, (-96, EAVES), "brick") for side in sides),
        *(box(end, around(0, AISLE), (-96, EAVES), "brick") for end in ends),
        *(box(x, side, (EAVES, SKY), "sky_day") for side in sides),
        *(box(end, around(0, AISLE), (EAVES, SKY), "sky_day") for end in ends),
        box(x, y, (SKY, SKY + 16), "sky_day"),
    ]


def arcade(side: int) -> list[str]:
    wall = (side * SIDE, side * (SIDE + 24))
    brushes = [box((NEAR, FAR), (side * (SIDE - 12), side * AISLE), (EAVES - 16, EAVES), "stone")]
    for x in PIERS:
        for half, heights, texture in (
            (28, (-96, 16), "stone"),
            (24, (16, 72), "brick"),
            (32, (72, 80), "stone"),
        ):
            across = (max(x - half, NEAR), min(x + half, FAR))
            brushes.append(box(across, around(side * (SIDE + 12), half - 12), heights, texture))
        brushes.append(box((max(x - 16, NEAR), min(x + 16, FAR)), wall, (80, EAVES - 16), "brick"))
    for x in BAYS:
        brushes += arched_wall("y", wall, (x, 80), 68, EAVES - 16, "brick", "stone")
        pane = [(x + 32, 32), *arc((x, 96), (32, 32), 6), (x - 32, 32)]
        brushes.append(prism("y", (side * AISLE, side * (AISLE - 2)), pane, "iron", "window"))
        brushes.append(box(around(x, 38), (side * AISLE, side * (AISLE - 8)), (26, 32), "stone"))
    return brushes


def end_wall() -> list[str]:
    x, tunnel, lobby = (FAR, FAR + 24), (FAR + 24, TUNNEL_END), (FAR + 96, TUNNEL_END)
    mouth, doorway = around(PORTAL, 80), (160, 224)
    gable = [(AISLE, EAVES), (AISLE, EAVES + 16), (0, 368), (-AISLE, EAVES + 16), (-AISLE, EAVES)]
    coping = gable[1:4]
    return [
        box((FAR, TUNNEL_END), (-AISLE, mouth[0]), (BED, EAVES), "brick"),
        box((FAR, TUNNEL_END), (mouth[1], doorway[0]), (BED, EAVES), "brick"),
        box((FAR, TUNNEL_END), (doorway[1], AISLE), (BED, EAVES), "brick"),
        box((FAR, TUNNEL_END), doorway, (96, EAVES), "brick"),
        box(lobby, doorway, (BED, 96), "brick"),
        box(tunnel, mouth, (128, EAVES), "brick"),
        *(box(tunnel, around(PORTAL + y, 2), (BED, 128), "soot") for y in (-78, 78)),
        box((TUNNEL_END - 4, TUNNEL_END), mouth, (BED, 128), "soot"),
        *arched_wall("x", x, (PORTAL, 56), 68, EAVES, "brick", "stone"),
        *(box((FAR - 4, FAR + 28), around(PORTAL + y, 6), (BED, 56), "stone") for y in (-74, 74)),
        *(box((FAR - 4, FAR), around(y, 6), (0, 96), "stone") for y in (154, 230)),
        box((FAR - 8, FAR), (144, 240), (96, 112), "stone"),
        box((FAR - 8, FAR), around(0, SIDE - 12), (EAVES - 16, EAVES), "stone"),
        prism("x", x, gable, "brick"),
        *band("x", (FAR - 12, FAR + 28), coping, [(y, z + 16) for y, z in coping], "stone"),
        prism("x", (FAR - 6, FAR), circle((0, 280), 58, 16), "stone"),
        prism("x", (FAR - 10, FAR - 6), circle((0, 280), 48, 16), "iron", "clock 32 27 0 -1.5 1.5"),
        prism(
            "x",
            (FAR - 4, FAR),
            [(16, 120), (208, 120), (208, 168), (16, 168)],
            "iron",
            "sign 11 16 0 -1.5 1.5",
        ),
    ]


def platform() -> list[str]:
    gallery = NEAR + 128
    return [
        box((NEAR, FAR), (PLATFORM_EDGE + 16, AISLE), (BED, 0), "stone", "paving"),
        box((FAR, FAR + 96), (160, 224), (BED, 0), "stone", "paving"),
        box((NEAR, FAR), (PLATFORM_EDGE + 8, PLATFORM_EDGE + 16), (BED, -8), "brick"),
        box((NEAR, FAR), (PLATFORM_EDGE, PLATFORM_EDGE + 16), (-8, 0), "stone", "edge"),
        box(POOL_X, (POOL_Y[1] - 4, POOL_Y[1] + 8), (BED - 4, BED + 4), "stone"),
        box((NEAR, gallery), (PLATFORM_EDGE + 16, 208), (0, 48), "stone", "paving"),
        *(
            box(
                around(gallery + 8 + 16 * step, 8),
                (PLATFORM_EDGE + 16, 208),
                (0, 40 - 8 * step),
                "stone",
            )
            for step in range(5)
        ),
        prism(
            "y", (PLATFORM_EDGE + 16, 208), [(gallery, 0), (gallery + 96, 0), (gallery, 48)], "clip"
        ),
    ]


def roof() -> list[str]:
    """Open iron arches, each of two ribs with struts between them."""
    ribs = [arc((0, EAVES), (SIDE - inset, 176 - inset), 16) for inset in (32, 24, 6, 0)]
    brushes = []
    for x in PIERS[1:-1]:
        brushes += band("x", around(x, 5), ribs[0], ribs[1], "iron")
        brushes += band("x", around(x, 5), ribs[2], ribs[3], "iron")
        for step in range(16):
            (y0, z0), (y1, z1) = ribs[1 + step % 2][step], ribs[2 - step % 2][step + 1]
            dy, dz = (2 * d / math.hypot(y1 - y0, z1 - z0) for d in (z0 - z1, y1 - y0))
            dy, dz, y0, z0, y1, z1 = map(round, (dy, dz, y0, z0, y1, z1))
            strut = [(y0 - dy, z0 - dz), (y1 - dy, z1 - dz), (y1 + dy, z1 + dz), (y0 + dy, z0 + dz)]
            brushes.append(prism("x", around(x, 2), strut, "iron"))
        for side in (-1, 1):
            corbel = [(side * SIDE, 112), (side * SIDE, EAVES), (side * (SIDE - 32), EAVES)]
            brushes.append(prism("x", around(x, 5), corbel, "iron"))
    for y, z in ribs[3][4:13:4]:
        brushes.append(
            box((PIERS[1], PIERS[-2]), around(round(y), 3), around(round(z) - 2, 3), "iron")
        )
    return brushes


def rails() -> list[str]:
    stations = [NEAR, *range(-32, FAR + 1, 68), TUNNEL_END]
    brushes = []
    for offset in (-24, 24):
        sides = ([track(x, offset + half) for x in stations] for half in (-2, 2))
        brushes += band("z", (BED + 3, BED + 8), *sides, "steel")
    for x in range(NEAR + 16, TUNNEL_END - 16, 32):
        corners = [track(x - 6, -38), track(x + 6, -38), track(x + 6, 38), track(x - 6, 38)]
        brushes.append(prism("z", (BED, BED + 3), corners, "wood"))
    return brushes


def engine() -> list[str]:
    """A tank engine that faces the player."""
    front, floor = -256, BED + 24
    boiler = circle((TRACK, floor + 28), 20)
    cab = (front + 88, front + 136)
    brushes = [
        box((front - 8, cab[1]), around(TRACK, 30), (floor, floor + 4), "soot"),
        box((front - 12, front - 8), around(TRACK, 30), (floor - 8, floor + 4), "enamel"),
        box((front + 4, cab[0]), around(TRACK, 14), (floor + 4, floor + 12), "soot"),
        prism("x", (front + 20, cab[0]), boiler, "enamel"),
        prism("x", (front, front + 20), boiler, "soot"),
        prism("x", (front - 3, front), circle((TRACK, floor + 28), 6, 8), "brass", "lamp"),
        prism("z", (floor + 44, floor + 70), circle((front + 12, TRACK), 6, 8), "soot"),
        prism("z", (floor + 70, floor + 74), circle((front + 12, TRACK), 8, 8), "brass"),
        prism("z", (floor + 44, floor + 58), circle((front + 54, TRACK), 8, 8), "brass"),
        box(cab, around(TRACK, 28), (floor + 4, floor + 46), "enamel"),
        prism("x", (cab[0] - 4, cab[1] + 4), arc((TRACK, floor + 68), (32, 10), 6), "soot"),
    ]
    for x in (front + 22, front + 42, front + 68):
        brushes.append(prism("x", around(x, 1), circle((TRACK, floor + 28), 22), "brass"))
    for side in (-1, 1):
        y = TRACK + side * 25
        for x in (cab[0] + 3, cab[1] - 3):
            brushes.append(box(around(x, 3), around(y, 3), (floor + 46, floor + 68), "enamel"))
        for x in range(front + 20, cab[1], 34):
            brushes.append(prism("y", around(y, 3), circle((x, BED + 20), 12), "soot", "enamel"))
        buffer = circle((TRACK + side * 20, floor - 2), 4, 8)
        brushes.append(prism("x", (front - 18, front - 12), buffer, "steel"))
    return brushes


def railway() -> list[str]:
    """The lowest corner of a train follows its path, which is therefore beside the rails."""
    stops = [NEAR + 64, -256, *range(-32, FAR + 1, 68), TUNNEL_END - 64]
    names = [f"track{number}" for number in range(1, len(stops) + 1)]
    links = [{"target": following} for _, following in pairwise(names)] + [{}]
    return [
        entity("func_detail", rails(), _tb_layer=RAILWAY),
        entity("func_train", engine(), targetname="engine", target=names[1], _tb_layer=RAILWAY),
        *(
            entity(
                "path_corner",
                origin=(x - 19, round(track(x)[1]) - 33, BED + 7),
                targetname=name,
                **link,
                _tb_layer=RAILWAY,
            )
            for x, name, link in zip(stops, names, links, strict=True)
        ),
    ]


def furniture() -> list[str]:
    benches = []
    for x in BAYS[2:]:
        benches += [
            box(around(x, 32), (244, 262), (14, 17), "wood"),
            box(around(x, 32), (262, 265), (22, 36), "wood"),
            *(box(around(x + end, 2), (246, 262), (0, 14), "iron") for end in (-26, 26)),
            *(box(around(x + end, 2), (265, 268), (0, 34), "iron") for end in (-26, 26)),
        ]
    fence = [(POOL_X[0], BED + 4), (POOL_X[1], BED + 4), (POOL_X[1], 0), (POOL_X[0], 0)]
    leaf = [(160, 0), (224, 0), (224, 96), (160, 96)]
    door = prism("x", (FAR + 4, FAR + 12), leaf, "door")
    trigger = box((FAR - 64, FAR), (160, 224), (0, 96), "trigger")
    churns = [(-296, 214, {}), (-280, 200, {"skin": 1}), (-304, 196, {"modelscale": 0.75})]
    return [
        entity("func_detail", benches, _tb_layer=FURNITURE),
        entity(
            "func_detail_fence", [prism("y", (-62, -61), fence, "{railing")], _tb_layer=FURNITURE
        ),
        entity("func_door", [door], targetname="exit", angle=90, _tb_layer=FURNITURE),
        entity("trigger_multiple", [trigger], target="exit", _tb_layer=FURNITURE),
        *(
            entity("misc_model", model="churn.mdl", origin=(x, y, 0), **keys, _tb_layer=FURNITURE)
            for x, y, keys in churns
        ),
    ]


def lighting() -> list[str]:
    def light(origin: tuple[int, int, int], strength: int) -> str:
        return entity("light", origin=origin, light=strength, _color=WARM, _tb_layer=LIGHTING)

    lanterns, lights = [], []
    for side in (-1, 1):
        y = side * (SIDE - 36)
        lights += [light((x, side * (AISLE - 44), 96), 110) for x in BAYS]
        for x in PIERS[1:-1]:
            lanterns += [
                box(around(x, 1), around(y, 1), (132, EAVES), "soot"),
                box(around(x, 8), around(y, 8), (128, 132), "soot"),
                box(around(x, 6), around(y, 6), (112, 128), "lamp"),
            ]
            lights.append(light((x, y - side * 8, 92), 90))
    lights.append(light((FAR + 160, PORTAL, 64), 110))
    return [entity("func_detail", lanterns, _tb_layer=LIGHTING), *lights]


def station() -> str:
    layers = {
        ARCHITECTURE: ("Architecture", arcade(-1) + arcade(1) + end_wall() + platform()),
        ROOF: ("Roof", roof()),
        RAILWAY: ("Railway", []),
        FURNITURE: ("Furniture", []),
        LIGHTING: ("Lighting", []),
    }
    entities = [
        entity(
            "worldspawn",
            shell(),
            message="Brushwork Station",
            wad="station.wad",
            _sunlight=125,
            _sunlight_color=(255, 214, 160),
            _sunlight_mangle=(62, -42, 0),
            _sunlight2=65,
            _minlight=22,
            _sunlight2_color=(170, 200, 255),
        ),
        *(
            entity("func_group", brushes, _tb_type="_tb_layer", _tb_name=name, _tb_id=number)
            for number, (name, brushes) in layers.items()
        ),
        entity("info_player_start", origin=(NEAR + 128, 136, 72), angle=346),
        *railway(),
        *furniture(),
        *lighting(),
    ]
    return "\n".join(["// Game: Quake", "// Format: Standard", *entities, ""])


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    (folder / "station.map").write_bytes(station().encode())
    (folder / "station.wad").write_bytes(wad())
    (folder / "churn.mdl").write_bytes(churn())
