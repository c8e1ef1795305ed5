"""Writes the example game's map and textures: `python sample_maps/generator/keep.py`."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from shapes import box, entity
from textures import noise

from brushwork.core.formats.images.png import png_of_colours

GAME = Path(__file__).parents[1] / "game"
HEIGHT = 192


def blocks(width: int, height: int) -> Callable[[int, int], int]:
    """Make a painter of staggered blocks, which gives each pixel's brightness in percent."""

    def paint(x: int, y: int) -> int:
        row, down = divmod(y, height)
        column, across = divmod((x + row % 2 * width // 2) % 64, width)
        return (85 + noise(column, row, 20) if across and down else 55) - noise(x, y, 10)

    return paint


TEXTURES = {
    "wall": ((170, 160, 145), blocks(32, 16)),
    "floor": ((135, 135, 140), blocks(32, 32)),
    "wood": ((150, 100, 60), blocks(16, 64)),
    "portal": ((90, 70, 200), blocks(64, 64)),
    "clip": ((200, 60, 160), blocks(64, 64)),
    "trigger": ((220, 150, 40), blocks(64, 64)),
}


def world() -> list[str]:
    """A hall in the west and a yard in the east, with a vault north of the hall."""
    walls, floor = (0, HEIGHT), (-16, 0)
    return [
        box((-16, 912), (-208, 400), floor, "floor"),
        box((-16, 912), (-208, 400), (HEIGHT, HEIGHT + 16), "wall"),
        box((-16, 0), (-208, 400), walls, "wall"),
        box((896, 912), (-208, 400), walls, "wall"),
        box((0, 896), (-208, -192), walls, "wall"),
        box((0, 896), (384, 400), walls, "wall"),
        # Between the hall and the yard, around the door.
        box((384, 416), (-192, -48), walls, "wall"),
        box((384, 416), (48, 384), walls, "wall"),
        box((384, 416), (-48, 48), (96, HEIGHT), "wall"),
        # Between the hall and the vault, around the gate.
        box((0, 144), (192, 224), walls, "wall"),
        box((240, 384), (192, 224), walls, "wall"),
        box((144, 240), (192, 224), (96, HEIGHT), "wall"),
        # In the yard: a screen that a slime has to go round, and a gallery with a portal.
        box((576, 608), (-96, 96), (0, 128), "wall"),
        box((416, 896), (256, 384), (0, 96), "wall", "floor"),
        box((416, 420), (288, 352), (96, 176), "portal"),
        box((416, 768), (256, 260), (96, HEIGHT), "clip"),
    ]


def entities() -> list[str]:
    door = box((392, 408), (-48, 48), (0, 96), "wood")
    return [
        entity("worldspawn", world(), message="Keep", _tb_def="external:../keep.fgd", _minlight=24),
        entity("info_player_start", origin=(64, 0, 24), angle=0),
        entity("trigger_once", [box((192, 224), (-192, 192), (0, 96), "trigger")], target="yard"),
        entity("func_door", [door], targetname="yard", angle=-1, wait=-1),
        entity("slime", origin=(768, 0, 0), angle=180, health=50, spawnflags=1, targetname="yard"),
        entity("slime", origin=(192, 320, 0), tint=(220, 80, 60), spawnflags=1, targetname="vault"),
        entity("func_plat", [box((784, 880), (160, 256), (88, 96), "wood")], height=94),
        entity(
            "func_button",
            [box((600, 632), (376, 384), (120, 152), "wood")],
            angle=90,
            target="vault",
        ),
        entity("sliding_gate", [box((144, 240), (200, 216), (0, 96), "wood")], targetname="vault"),
        entity(
            "trigger_teleport", [box((420, 436), (288, 352), (96, 176), "trigger")], target="hall"
        ),
        entity("info_teleport_destination", origin=(192, 96, 0), angle=90, targetname="hall"),
        entity("coin", origin=(480, -128, 24)),
        entity("coin", origin=(704, 320, 120)),
        entity("coin", origin=(64, 320, 24), value=10),
        entity("light", origin=(192, 0, 144), light=330, _color=(1, 0.85, 0.65)),
        entity("light", origin=(496, -64, 144), light=300, _color=(0.55, 0.7, 1)),
        entity("light", origin=(768, 64, 144), light=300, _color=(1, 0.55, 0.35)),
        entity("light", origin=(600, 320, 168), light=220),
        entity("light", origin=(192, 304, 144), light=240, _color=(1, 0.9, 0.4)),
    ]


if __name__ == "__main__":
    text = "\n".join(["// Game: Generic", "// Format: Standard", *entities(), ""])
    (GAME / "maps" / "keep.map").write_text(text, encoding="ascii", newline="\n")
    for name, (colour, paint) in TEXTURES.items():
        percents = np.array([[paint(x, y) for x in range(64)] for y in range(64)])
        pixels = (np.multiply.outer(percents, colour) // 100).astype(np.uint8)
        (GAME / "textures" / f"{name}.png").write_bytes(png_of_colours(pixels))
