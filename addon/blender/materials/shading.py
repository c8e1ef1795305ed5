"""A material's nodes. All are built round one Principled BSDF, which exporters understand."""

from typing import Any

import bpy

from ...core.formats.images.image import Image
from ...core.formats.shaders.records import BlendMode
from ...core.materials.specs import MaterialSpec
from .images import ImageLibrary
from .nodes import NodeGraph, Socket, Value

_BLACK = (0.0, 0.0, 0.0, 1.0)
_LIQUID_ROUGHNESS = 0.12

# For each face of a sky box: the way to it, and the directions of its image's right and top.
_SKY_BOX_AXES = (
    ((1, 0, 0), (0, -1, 0), (0, 0, 1)),
    ((-1, 0, 0), (0, 1, 0), (0, 0, 1)),
    ((0, 1, 0), (1, 0, 0), (0, 0, 1)),
    ((0, -1, 0), (-1, 0, 0), (0, 0, 1)),
    ((0, 0, 1), (0, -1, 0), (-1, 0, 0)),
    ((0, 0, -1), (0, -1, 0), (1, 0, 0)),
)
# Quake draws its sky on a dome a third as high as it is wide, about three tiles in radius.
_DOME_FLATNESS = 3.0
_DOME_TILES = 378 / 128


def shade(material: bpy.types.Material, spec: MaterialSpec, images: ImageLibrary) -> None:
    if bpy.app.version < (5, 0):  # From then on every material has nodes.
        material.use_nodes = True
    material.diffuse_color = (*spec.colour, spec.opacity)
    material.roughness = 1.0
    material.use_backface_culling = spec.one_sided
    # Cycles finds dim glows by chance. Aiming rays at thousands of them only adds noise.
    if (spec.emission or spec.self_lit or spec.sky) and not spec.light:
        cycles = getattr(material, "cycles", None)  # Absent while Cycles is switched off.
        if cycles:
            cycles.emission_sampling = "NONE"
    # Only where dithering cannot do it: EEVEE makes shadows for the whole box round a mesh that
    # has a blended material, and a level's box does not fit in its memory for shadows.
    if spec.blend in (BlendMode.ADD, BlendMode.MULTIPLY):
        material.surface_render_method = "BLENDED"
    _Shading(material.node_tree, spec, images).build()


class _Shading:
    def __init__(self, tree: Any, spec: MaterialSpec, images: ImageLibrary) -> None:
        self._nodes = tree.nodes
        self._graph = NodeGraph(tree)
        self._spec = spec
        self._images = images
        # By type, because Blender may translate their names.
        by_type = {node.type: node for node in tree.nodes}
        self._principled, self._output = by_type["BSDF_PRINCIPLED"], by_type["OUTPUT_MATERIAL"]

    def build(self) -> None:
        if self._spec.glossy:
            self._set("Roughness", _LIQUID_ROUGHNESS)
        else:
            # The games' walls do not shine, and even a dull sheen greys their dark colours.
            self._set("Roughness", 1.0)
            self._set("Specular IOR Level", 0.0)
        shader = self._sky() if self._spec.sky else self._surface()
        if shader:
            self._graph.feed(self._output.inputs["Surface"], shader)
        self._graph.arrange(self._output if shader else self._principled)

    def _set(self, name: str, value: Value) -> None:
        self._graph.feed(self._principled.inputs[name], value)

    def _image(self, image: Image, *place: Value, is_data: bool = False) -> Any:
        block = self._images.datablock(image, is_data=is_data)
        node = self._graph.add("TexImage", *place, image=block)
        if self._spec.crisp:
            node.interpolation = "Closest"
        if image is self._spec.image:
            self._nodes.active = node  # The one that Solid view shows.
        return node

    def _surface(self) -> Socket | None:
        """Fills the Principled BSDF. Returns the shader that takes its place, if any does."""
        spec, graph = self._spec, self._graph
        image = self._image(spec.image) if spec.image else None
        colour = image.outputs["Color"] if image else (*spec.colour, 1.0)
        self._set("Base Color", colour)
        self._emit(colour)
        self._see_through(image)
        if spec.normals:
            # Doom 3's green points down the image, and Blender's up.
            normals = self._image(spec.normals, is_data=True).outputs["Color"]
            flipped = graph.vector("MULTIPLY_ADD", normals, (1, -1, 1), (0, 1, 0))
            self._set("Normal", graph.output("NormalMap", 1.0, flipped))
        if spec.blend is BlendMode.ADD:
            clear = graph.output("BsdfTransparent")
            return graph.output("AddShader", clear, self._principled.outputs[0])
        if spec.blend is BlendMode.MULTIPLY:
            tint = graph.output("BsdfTransparent", colour)
            return graph.output("MixShader", 1.0, self._principled.outputs[0], tint)
        return None

    def _emit(self, colour: Value) -> None:
        spec, graph = self._spec, self._graph
        if spec.emission:
            self._set("Emission Color", self._image(spec.emission).outputs["Color"])
        elif spec.self_lit:
            self._set("Emission Color", colour)
        else:
            return
        seen = 1.0 if spec.emission else spec.self_lit
        strength: Value = seen
        if spec.light:
            # A lamp that lights a room would be burnt white. The camera sees it as it is painted.
            direct = graph.add("LightPath").outputs["Is Camera Ray"]
            strength = graph.math("MULTIPLY_ADD", direct, seen - spec.light, spec.light)
        self._set("Emission Strength", strength)

    def _see_through(self, image: Any) -> None:
        spec, graph = self._spec, self._graph
        alpha = None
        if spec.alpha_test:
            # In this very form the glTF exporter reads it as a mask.
            alpha = graph.math("LESS_THAN", image.outputs["Alpha"], spec.alpha_test.threshold)
            if not spec.alpha_test.keeps_below:
                alpha = graph.math("SUBTRACT", 1.0, alpha)
                image.image.alpha_mode = "STRAIGHT"  # Solid view cuts holes only then.
        elif spec.blend is BlendMode.ALPHA:
            alpha = image.outputs["Alpha"]
        if spec.opacity < 1:
            self._set(
                "Alpha", graph.math("MULTIPLY", alpha, spec.opacity) if alpha else spec.opacity
            )
        elif alpha:
            self._set("Alpha", alpha)

    def _sky(self) -> Socket:
        """Far away to the eye, in reflections too, and not there at all for light."""
        spec, graph = self._spec, self._graph
        colour: Value = (*spec.colour, 1.0)
        if spec.sky_box or spec.image:
            view = graph.vector("MULTIPLY", graph.add("NewGeometry").outputs["Incoming"], (-1,) * 3)
            colour = self._dome(spec.image, view) if spec.image else self._box(view)
        self._set("Base Color", _BLACK)
        self._set("Emission Color", colour)
        self._set("Emission Strength", 1.0)
        ray = graph.add("LightPath").outputs
        seen = graph.math("MAXIMUM", ray["Is Camera Ray"], ray["Is Glossy Ray"])
        clear = graph.output("BsdfTransparent")
        return graph.output("MixShader", seen, clear, self._principled.outputs[0])

    def _dome(self, image: Image, view: Socket) -> Socket:
        graph = self._graph
        flat = graph.vector("NORMALIZE", graph.vector("MULTIPLY", view, (1, 1, _DOME_FLATNESS)))
        place = graph.vector("MULTIPLY", flat, (_DOME_TILES, -_DOME_TILES, 0))
        colour: Socket = self._image(image, place).outputs["Color"]
        return colour

    def _box(self, view: Socket) -> Value:
        graph = self._graph
        x, y, z = graph.add("SeparateXYZ", graph.vector("ABSOLUTE", view)).outputs
        largest = graph.math("MAXIMUM", graph.math("MAXIMUM", x, y), z)
        on_cube = graph.vector("DIVIDE", view, largest)
        colour: Value = _BLACK
        for face, (ahead, right, top) in zip(self._spec.sky_box, _SKY_BOX_AXES, strict=True):
            across, up = (graph.vector("DOT_PRODUCT", on_cube, axis) for axis in (right, top))
            centred = graph.output("CombineXYZ", across, up)
            image = self._image(face, graph.vector("MULTIPLY_ADD", centred, (0.5,) * 3, (0.5,) * 3))
            image.extension = "EXTEND"
            # On the cube, only the face that is looked at has this coordinate at 1.
            seen = graph.math("GREATER_THAN", graph.vector("DOT_PRODUCT", on_cube, ahead), 0.9999)
            colour = graph.output("MixRGB", seen, colour, image.outputs["Color"])
        return colour
