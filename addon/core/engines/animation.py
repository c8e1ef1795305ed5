"""A mover's travel, as a glTF animation."""

import numpy as np

from ..arrays import Floats, dot
from ..formats.gltf.document import Gltf
from ..formats.gltf.transforms import quaternion_of, to_y_up
from ..games.movers import Travel
from ..geometry.rotations import euler, transform


def poses_of(travel: Travel, rest: Floats) -> list[Floats]:
    """`rest` and the poses are in glTF's world."""
    poses = []
    for offset, (x, y, z) in zip(travel.offsets, travel.angles.tolist(), strict=True):
        change = to_y_up(transform(euler(y, z, x), offset))
        poses.append(transform(change[:3, :3] @ rest[:3, :3], rest[:3, 3] + change[:3, 3]))
    return poses


def add_animation(gltf: Gltf, name: str, node: int, times: Floats, poses: list[Floats]) -> None:
    """The poses are in the space of the node's parent."""
    channels = {"translation": np.array([pose[:3, 3] for pose in poses])}
    turns = np.array([quaternion_of(pose) for pose in poses])
    if np.ptp(turns, axis=0).any():
        turns[1:] *= np.cumprod(np.where(dot(turns[1:], turns[:-1]) < 0, -1, 1))[:, np.newaxis]
        channels["rotation"] = turns
    # After a very long way, 32 bits cannot tell two times apart.
    seconds, rows = np.unique(times.astype(np.float32), return_index=True)
    clock = gltf.add_array(seconds[:, np.newaxis], has_bounds=True)
    animation = {
        "name": name,
        "samplers": [
            {"input": clock, "output": gltf.add_array(v[rows])} for v in channels.values()
        ],
        "channels": [
            {"sampler": number, "target": {"node": node, "path": path}}
            for number, path in enumerate(channels)
        ],
    }
    gltf.add("animations", animation)


def drop_animations(gltf: Gltf, nodes: set[int]) -> None:
    """Those that Blender wrote for these nodes."""
    for each in gltf.items("animations"):
        each["channels"] = [c for c in each["channels"] if c["target"].get("node") not in nodes]
    gltf.json["animations"] = [each for each in gltf.items("animations") if each["channels"]]


def animated_nodes(gltf: Gltf) -> set[int]:
    return {c["target"].get("node") for each in gltf.items("animations") for c in each["channels"]}
