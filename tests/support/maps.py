"""Writes the text of small maps, and reads it back as records or as a level."""

import re

import numpy as np

from brushwork.core.formats.map.parser import parse_map
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions

ALIGNED = "0 0 0 1 1"


def numbers(values):
    return " ".join(f"{float(value):.17g}" for value in values)


def side(points, texture="stone", rest=ALIGNED):
    return " ".join(f"( {numbers(point)} )" for point in points) + f" {texture} {rest}"


def points_on(normal, point):
    """Return three points of the plane through `point`, wound to face along `normal`."""
    normal, point = np.array(normal, float), np.array(point, float)
    first = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    return point + 16 * first, point, point + 16 * np.cross(normal, first)


def box_planes(low=(0, 0, 0), high=(64, 64, 64)):
    """Return a box's planes as (normal, point), for -X, -Y, -Z, +X, +Y and +Z."""
    return [(-axis, low) for axis in np.eye(3)] + [(axis, high) for axis in np.eye(3)]


def brush(planes, texture="stone", rest=ALIGNED):
    """Write a brush. `texture` is one name, or a list with one for each plane."""
    names = [texture] * len(planes) if isinstance(texture, str) else texture
    sides = [side(points_on(*plane), name, rest) for plane, name in zip(planes, names, strict=True)]
    return "{\n" + "\n".join(sides) + "\n}\n"


def box(low=(0, 0, 0), high=(64, 64, 64), texture="stone", rest=ALIGNED):
    return brush(box_planes(low, high), texture, rest)


def room(size=256, wall=16, texture="stone", rest=ALIGNED):
    """Write six walls round the space from the origin to `size`, in the order of `box_planes`."""
    walls = []
    for far in (False, True):
        for axis in range(3):
            low, high = [-wall] * 3, [size + wall] * 3
            low[axis], high[axis] = (size, size + wall) if far else (-wall, 0)
            walls.append(box(low, high, texture, rest))
    return walls


def patch(points, texture="curve", subdivisions=None):
    """Write a patch from (m, n, 3) or (m, n, 5) control points."""
    points = np.array(points, float)
    points = np.pad(points, [(0, 0), (0, 0), (0, 5 - points.shape[2])])
    header = numbers([*points.shape[:2], *(subdivisions or ()), 0, 0, 0])
    rows = "".join("( " + " ".join(f"( {numbers(p)} )" for p in row) + " )\n" for row in points)
    keyword = "patchDef3" if subdivisions else "patchDef2"
    return f"{{\n{keyword}\n{{\n{texture}\n( {header} )\n(\n{rows})\n}}\n}}\n"


def entity(classname, *primitives, **keys):
    pairs = "".join(
        f'"{key}" "{value}"\n' for key, value in {"classname": classname, **keys}.items()
    )
    return "{\n" + pairs + "".join(primitives) + "}\n"


def world(*primitives, **keys):
    return entity("worldspawn", *primitives, **keys)


def layer(number, *primitives, name="Layer", **keys):
    return entity(
        "func_group", *primitives, _tb_type="_tb_layer", _tb_name=name, _tb_id=number, **keys
    )


def group(number, *primitives, name="Group", **keys):
    return entity(
        "func_group", *primitives, _tb_type="_tb_group", _tb_name=name, _tb_id=number, **keys
    )


def save(folder, *entities, name="level.map"):
    path = folder / name
    path.write_text("".join(entities), encoding="utf-8")
    return path


def parsed(text):
    return parse_map(text.encode())


def level_of(folder, *entities, **options):
    return load_level(save(folder, *entities), ImportOptions(**options))


def mutated(text, random):
    """Add a few random typing errors to the text."""
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(text))
        extra = random.choice([*'(){}[]"\n\t ;#\\-.e0x', "//", "/*", " 1", "1e999", "nan", ""])
        text = text[:at] + extra + text[at + random.randint(0, 2) :]
    return text


def linked_group(number, matrix, *primitives):
    """Write one copy of a linked group. Its brushes must already be transformed by `matrix`."""
    return entity(
        "func_group",
        *primitives,
        _tb_type="_tb_group",
        _tb_name="Post",
        _tb_id=number,
        _tb_linked_group_id="{post}",
        _tb_transformation=numbers(np.ravel(matrix)),
    )


def post(number, x=0, yaw=0, height=64, mirror=1):
    """Write a linked copy of a box with one distinct face, and with its textures locked."""
    matrix, cos, sin = np.eye(4), np.cos(np.radians(yaw)), np.sin(np.radians(yaw))
    matrix[:2, :2] = [[mirror * cos, -sin], [mirror * sin, cos]]
    matrix[0, 3], sides = x, []
    for index, (normal, point) in enumerate(box_planes((0, 0, 0), (16, 32, height))):
        axes = np.eye(4)[[(index + 1) % 3, (index + 2) % 3]] @ np.linalg.inv(matrix)
        points = points_on(matrix[:3, :3] @ normal, (matrix @ [*point, 1])[:3])
        rest = " ".join(f"[ {numbers(axis)} ]" for axis in axes) + " 0 1 1"
        sides.append(side(points, "sign" if index == 3 else "wood", rest))
    # An editor may write each copy's sides in a different order.
    return linked_group(number, matrix, "{\n" + "\n".join(np.roll(sides, number)) + "\n}\n")


def edited_in_place(data, dice):
    """Move a brush or one of its sides, or change a key's value, so that every line stays put."""
    step = dice.choice([-64, -8, 1, 16])

    def shifted(number):
        return b"%r" % (float(number[0]) + step)

    if dice.random() < 0.4:
        sides = rb"(?m)(?:^\s*\(.*\n)+" if dice.random() < 0.6 else rb"(?m)^\s*\(.*\n"
        chosen = dice.choice(list(re.finditer(sides, data)))
        new = re.sub(rb"(?<=\( )-?[\d.]+(?= )", shifted, chosen[0])
    else:
        values = list(re.finditer(rb'(?<=" ")[^"\n]*(?=")', data))
        chosen = dice.choice(values)
        new = re.sub(rb"-?\d[\d.]*", shifted, chosen[0], count=1)
        if new == chosen[0] or dice.random() < 0.25:
            new = dice.choice([b"0", b"1", dice.choice(values)[0], dice.choice(values)[0]])
    return data[: chosen.start()] + new + data[chosen.end() :]
