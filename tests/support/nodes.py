"""Builds geometry nodes modifiers."""

import bpy

from .curves import add_block, add_object


class Tree:
    """The tree of a new modifier. `given` is the socket of its input geometry."""

    def __init__(self, owner):
        self.tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            self.tree.interface.new_socket(
                "Geometry", in_out=side, socket_type="NodeSocketGeometry"
            )
        self.given = self.tree.nodes.new("NodeGroupInput").outputs[0]
        self.modifier = owner.modifiers.new("Nodes", "NODES")
        self.modifier.node_group = self.tree

    def add(self, kind, *first, output=None, **named):
        """Add a node, with a socket or a value for some inputs. Returns one of its outputs."""
        node = self.tree.nodes.new(kind if "Node" in kind else f"GeometryNode{kind}")
        given = [*zip(node.inputs, first, strict=False)]
        given += [(node.inputs[name.replace("_", " ")], value) for name, value in named.items()]
        for socket, value in given:
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, bpy.types.NodeSocket):
                    self.tree.links.new(each, socket)
                else:
                    socket.default_value = each
        return node.outputs[output or 0] if node.outputs else None

    def fetch(self, source, **named):
        return self.add("ObjectInfo", source, output="Geometry", **named)

    def tube(self, curve, radius=0.5):
        return self.add("CurveToMesh", curve, self.add("CurvePrimitiveCircle", Radius=radius))

    def output(self, *sockets):
        joined = self.add("JoinGeometry", list(sockets)) if len(sockets) > 1 else sockets[0]
        self.add("NodeGroupOutput", joined)


def add_maker(name="Maker"):
    """An empty mesh and its tree."""
    maker = add_object(name, bpy.data.meshes.new(name))
    return maker, Tree(maker)


def add_grass(count, side=100.0, sways=False):
    """A square of about `count` instanced blades, 0.5 high, which may change on every frame."""
    blade = add_block("Blade", (0, 0, 0), (0.02, 0.02, 0.5))
    bpy.context.scene.collection.objects.unlink(blade)
    grass, tree = add_maker("Grass")
    row = round(count**0.5)
    points = tree.add("MeshGrid", side, side, row, row)
    rotation = {"Rotation": tree.add("InputSceneTime")} if sways else {}
    blades = tree.add("InstanceOnPoints", points, Instance=tree.fetch(blade, As_Instance=True))
    tree.output(tree.add("RotateInstances", blades, **rotation))
    return grass
