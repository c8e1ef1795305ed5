"""Reads a .glb without the code under test, in map units and with Z up."""

import json
import struct

import numpy as np

TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
Z_UP = np.array([[32, 0, 0], [0, 0, -32], [0, 32, 0]])


def rotation(x, y, z, w):
    return 2 * np.array(
        [
            [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
            [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
            [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
        ]
    )


class Node:
    def __init__(self, glb, index, parent):
        self.glb, self.index, self.parent, self.json = glb, index, parent, glb.json["nodes"][index]
        self.name, self.keys = self.json.get("name"), self.json.get("extras", {})
        self.physics = self.json.get("extensions", {}).get("OMI_physics_body", {})
        local = np.eye(4)
        local[:3, :3] = rotation(*self.json.get("rotation", (0, 0, 0, 1))) * self.json.get(
            "scale", 1
        )
        local[:3, 3] = self.json.get("translation", 0)
        self.matrix = parent.matrix @ local if parent else local
        self.children = [Node(glb, child, self) for child in self.json.get("children", ())]

    @property
    def path(self):
        return f"{self.parent.path}/{self.name}" if self.parent else self.name

    @property
    def kind(self):
        """The type of this node's physics body: "area", "static", "kinematic" or None."""
        return (
            "area"
            if self.physics.get("trigger") == {}
            else self.physics.get("motion", {}).get("type")
        )

    @property
    def shape(self):
        index = (self.physics.get("collider") or self.physics.get("trigger") or {}).get("shape")
        shapes = self.glb.json.get("extensions", {}).get("OMI_physics_shape", {}).get("shapes")
        return None if index is None else shapes[index]

    @property
    def shapes(self):
        return [child for child in self.children if child.shape]

    @property
    def light(self):
        index = self.json["extensions"]["KHR_lights_punctual"]["light"]
        return self.glb.lights[index]

    @property
    def forward(self):
        return (Z_UP @ -self.matrix[:3, 2] / 32).round(4).tolist()

    @property
    def origin(self):
        return (Z_UP @ self.matrix[:3, 3]).round(2).tolist()

    @property
    def primitives(self):
        mesh = self.shape[self.shape["type"]]["mesh"] if self.shape else self.json.get("mesh")
        return [] if mesh is None else self.glb.json["meshes"][mesh]["primitives"]

    def below(self):
        return [self, *(each for child in self.children for each in child.below())]

    def drawn(self):
        return [each for each in self.below() if "mesh" in each.json]

    def triangles(self):
        array = self.glb.array
        corners = [array(p["attributes"]["POSITION"])[array(p["indices"])] for p in self.primitives]
        points = np.vstack(corners).reshape(-1, 3) @ self.matrix[:3, :3].T + self.matrix[:3, 3]
        return (points @ Z_UP.T).reshape(-1, 3, 3)

    def travel(self):
        """Return the times and positions of this node's animation, or None if it has none."""
        for animation in self.glb.json.get("animations", ()):
            for channel in animation["channels"]:
                if channel["target"] == {"node": self.index, "path": "translation"}:
                    sampler = animation["samplers"][channel["sampler"]]
                    times, places = (self.glb.array(sampler[key]) for key in ("input", "output"))
                    return times.ravel().tolist(), (places @ Z_UP.T).round(2).tolist()
        return None


class Glb:
    def __init__(self, path):
        data = path.read_bytes()
        (length,) = struct.unpack_from("<I", data, 12)
        self.json, self._buffer = json.loads(data[20 : 20 + length]), data[28 + length :]
        self.top = [Node(self, index, None) for index in self.json["scenes"][0].get("nodes", ())]
        self.nodes = [each for node in self.top for each in node.below()]
        self.lights = (
            self.json.get("extensions", {}).get("KHR_lights_punctual", {}).get("lights", [])
        )
        self.materials = {each["name"]: each for each in self.json.get("materials", ())}

    def __getitem__(self, name):
        (node,) = (node for node in self.nodes if node.name == name)
        return node

    def array(self, index):
        accessor = self.json["accessors"][index]
        start = self.json["bufferViews"][accessor["bufferView"]]["byteOffset"]
        width = 1 if accessor["type"] == "SCALAR" else int(accessor["type"][-1])
        dtype, count = TYPES[accessor["componentType"]], accessor["count"] * width
        return np.frombuffer(self._buffer, dtype, count, start).reshape(-1, width)

    def textures_of(self, node):
        used = (p["material"] for each in node.drawn() for p in each.primitives)
        return {self.json["materials"][index]["name"] for index in used}


def span(nodes):
    points = np.vstack([node.triangles() for node in nodes]).reshape(-1, 3)
    return [*points.min(axis=0).round(2).tolist(), *points.max(axis=0).round(2).tolist()]


def volume(nodes):
    return sum(float(np.linalg.det(node.triangles()).sum()) for node in nodes) / 6
