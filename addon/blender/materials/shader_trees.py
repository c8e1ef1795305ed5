"""Builds a material's node tree around one Principled BSDF, which exporters understand."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import bpy
from bpy.types import Material, Node, NodeTree

from ...core.formats.images.image import GAMMA, Image
from ...core.formats.shaders.records import BlendMode
from ...core.materials.specs import MaterialSpec
from .fog import fog_volume
from .game_picture import PictureBuilder
from .groups import is_seen_from_behind
from .images import ImageLibrary
from .layers import FrameBuffer, StageStack
from .light_maps import OCCLUSION, image_node
from .nodes import BLACK, WHITE, Colour, NodeGraph, Socket, Value
from .skies import sky_colour
from .stages import StageSampler

_LIQUID_ROUGHNESS = 0.12
# This roughness gives about as wide a highlight as Doom 3 and DarkPlaces draw.
_SPECULAR_ROUGHNESS = 0.45
_FOG_IN_SOLID_VIEW = 0.15
# EEVEE skips an object that is further than this outside the view, in map units.
_MAX_DISPLACEMENT = 256.0
# The glTF exporter takes the occlusion from a group of this name.
_GLTF_GROUP = "glTF Material Output"


class ImageUse(NamedTuple):
    node: str  # The name of an Image Texture node.
    image: Image
    is_data: bool


def build_shader(material: Material, spec: MaterialSpec, images: ImageLibrary) -> list[ImageUse]:
    """Fill a new material. Returns where it uses the spec's images."""
    if bpy.app.version < (5, 0):  # From Blender 5.0 on, every material has nodes.
        material.use_nodes = True
    _set_solid_view(material, spec, images)
    material.roughness = 1.0
    material.use_backface_culling = spec.one_sided
    # Sampling thousands of dim emissive faces as lights would only add noise in Cycles.
    if spec.emission or spec.self_lit or spec.sky or spec.stages or spec.game_picture:
        cycles = getattr(material, "cycles", None)  # Absent while Cycles is switched off.
        if cycles:
            cycles.emission_sampling = "NONE"
    # Use the Blended method only for additive and multiplied surfaces, which dithering cannot draw.
    # EEVEE allocates shadows for the whole bounding box of a mesh with a blended material, and a
    # level's box overflows its shadow pool.
    if spec.blend in (BlendMode.ADD, BlendMode.MULTIPLY):
        material.surface_render_method = "BLENDED"
    if spec.deforms and any(each.moves_vertices for each in spec.deforms[0]):
        material.displacement_method = "DISPLACEMENT"
        material.max_vertex_displacement = _MAX_DISPLACEMENT * spec.deforms[1]
    assert material.node_tree
    return _ShaderBuilder(material.node_tree, spec, images).build()


def swap_images(
    material: Material,
    spec: MaterialSpec,
    images: ImageLibrary,
    uses: Iterable[ImageUse],
    swaps: Mapping[Image, Image],
) -> None:
    """Adapt a copy of a material to a spec that differs only in its name and its images."""
    assert material.node_tree
    for use in uses:
        node: Any = material.node_tree.nodes[use.node]
        node.image = images.datablock(swaps[use.image], is_data=use.is_data)
    _set_solid_view(material, spec, images)


def _set_solid_view(material: Material, spec: MaterialSpec, images: ImageLibrary) -> None:
    material.diffuse_color = (
        *spec.colour,
        _FOG_IN_SOLID_VIEW if spec.fog_density else spec.opacity,
    )
    if spec.image and spec.alpha_test and not (spec.alpha_test.keeps_below or spec.stages):
        # Solid view shows alpha-tested holes only if the image's alpha mode is Straight.
        images.datablock(spec.image).alpha_mode = "STRAIGHT"


class _ShaderBuilder:
    def __init__(self, tree: NodeTree, spec: MaterialSpec, images: ImageLibrary) -> None:
        self._nodes = tree.nodes
        self._graph = NodeGraph(tree)
        self._spec = spec
        self._images = images
        self._image_nodes: dict[tuple[Image, Socket | None, bool, str], Node] = {}
        self._stages = StageSampler(self._graph, spec, self._image)
        # Find the default nodes by type, because Blender may translate their names.
        by_type = {node.type: node for node in tree.nodes}
        self._principled, self._output = by_type["BSDF_PRINCIPLED"], by_type["OUTPUT_MATERIAL"]

    def build(self) -> list[ImageUse]:
        if self._spec.glossy:
            self._set("Roughness", _LIQUID_ROUGHNESS)
        else:
            # Turn off specular: the games have none, and even a little washes out dark colours.
            self._set("Roughness", 1.0)
            self._set("Specular IOR Level", 0.0)
        shader = self._sky() if self._spec.sky else self._surface()
        if not self._spec.casts_shadows:
            is_shadow = self._graph.add("LightPath").outputs["Is Shadow Ray"]
            clear = self._graph.output("BsdfTransparent")
            shader = self._graph.output("MixShader", is_shadow, shader, clear)
        self._graph.feed(self._output.inputs["Surface"], shader)
        if self._spec.fog_density and not self._spec.game_picture:
            self._graph.feed(self._output.inputs["Volume"], fog_volume(self._graph, self._spec))
        if displacement := self._stages.deformer.displacement():
            self._graph.feed(self._output.inputs["Displacement"], displacement)
        self._graph.arrange(self._output)
        return [ImageUse(node.name, key[0], key[2]) for key, node in self._image_nodes.items()]

    @cached_property
    def _uvs(self) -> Socket | None:
        """The UVs that replace the mesh's own, on a liquid or a sprite."""
        if self._spec.warp:
            return self._stages.animator.warped_uvs(*self._spec.warp)
        return self._stages.deformer.uvs()

    def _set(self, name: str, value: Value) -> None:
        self._graph.feed(self._principled.inputs[name], value)

    def _image(
        self,
        image: Image,
        uvs: Socket | None = None,
        *,
        is_data: bool = False,
        extension: str = "REPEAT",
    ) -> Node:
        """Find or add an Image Texture node."""
        key = image, uvs or self._uvs, is_data, extension
        if key not in self._image_nodes:
            self._image_nodes[key] = self._graph.add(
                "TexImage",
                *filter(None, [key[1]]),
                image=self._images.datablock(image, is_data=is_data),
                interpolation="Closest" if self._spec.crisp else "Linear",
                extension=extension,
            )
        if image == self._spec.image and not is_data:
            self._nodes.active = self._image_nodes[key]  # Solid view shows the active image node.
        return self._image_nodes[key]

    def _data(self, image: Image) -> Socket:
        return self._image(image, is_data=True).outputs["Color"]

    def _surface(self) -> Socket:
        """Fill in the Principled BSDF, and return the material's shader."""
        spec, graph, colours = self._spec, self._graph, self._stages.colours
        (lit, emitted, transmitted), alpha = (
            self._from_stages() if spec.stages else self._from_image()
        )
        colours.keep_first(lit)
        self._set("Base Color", colours.times(lit, self._maps()))
        self._emit(lit, emitted)
        if spec.alpha_test:
            alpha = self._stages.alpha_mask(alpha, spec.alpha_test)
        if spec.normals:
            normals = self._data(spec.normals)
            if not spec.green_is_up:
                normals = graph.vector("MULTIPLY_ADD", normals, (1, -1, 1), (0, 1, 0))
            self._set("Normal", graph.output("NormalMap", 1.0, normals))
        # The game dims an additive surface in gamma space, so convert its opacity to linear.
        opacity = spec.opacity ** (GAMMA if spec.blend is BlendMode.ADD else 1)
        if isinstance(alpha, tuple):
            alpha = (alpha[0] * opacity,) * 3
        elif opacity < 1:
            alpha = graph.math("MULTIPLY", alpha, opacity)
        self._set("Alpha", alpha)

        shader = self._blended(lit, transmitted, alpha)
        if not spec.game_picture or (spec.fog_density and not spec.game_picture.stages):
            return shader
        if spec.baked and spec.baked.light_map:
            self._occlude(image_node(graph, spec.baked.light_map, OCCLUSION))
        picture = PictureBuilder(self._stages, spec, spec.game_picture)
        has_stages = spec.game_picture.stages
        shown = (
            picture.of_stages(self._uvs) if has_stages else picture.of_image(lit, emitted, alpha)
        )
        # Baked light ignores lamps. The BSDF stays, with a weight of 0, for exporters to find.
        return graph.output("MixShader", 1.0, shader, shown)

    def _blended(self, lit: Colour, transmitted: Colour, alpha: Colour) -> Socket:
        """Return the Principled BSDF, with the background added or multiplied if it should be."""
        spec, graph, colours = self._spec, self._graph, self._stages.colours
        surface = self._principled.outputs[0]
        if spec.blend not in (BlendMode.ADD, BlendMode.MULTIPLY):
            return surface
        if spec.blend is BlendMode.MULTIPLY and not spec.stages:
            return graph.output("MixShader", 1.0, surface, graph.output("BsdfTransparent", lit))
        transmitted = WHITE if transmitted == BLACK else transmitted
        if spec.opacity < 1 or spec.alpha_test:
            # The Principled BSDF already lets 1 - alpha of the background through. Scale the
            # Transparent BSDF by alpha, so that the background is not counted twice.
            transmitted = colours.times(transmitted, alpha)
        return graph.output("AddShader", graph.output("BsdfTransparent", transmitted), surface)

    def _occlude(self, occlusion: Socket) -> None:
        group = self._graph.add("Group", node_tree=_gltf_group())
        self._graph.feed(group.inputs["Occlusion"], occlusion)
        group.location = (self._output.location.x, self._output.location.y - 200)

    def _from_image(self) -> tuple[FrameBuffer, Colour]:
        """Return the colours and the alpha of a plain texture, which has no shader stages."""
        spec = self._spec
        emitted = self._image(spec.emission).outputs["Color"] if spec.emission else BLACK
        if not spec.image:
            return FrameBuffer(spec.colour, emitted), WHITE
        image = self._image(spec.image)
        has_alpha = spec.alpha_test or spec.blend is BlendMode.ALPHA
        alpha = image.outputs["Alpha"] if has_alpha else WHITE
        return FrameBuffer(image.outputs["Color"], emitted), alpha

    def _from_stages(self) -> tuple[FrameBuffer, Colour]:
        stack = StageStack(self._stages, self._spec)
        buffer = stack.blend(self._uvs)
        if self._spec.blend is BlendMode.ALPHA and not self._spec.alpha_test:
            return buffer, self._stages.colours.minus(WHITE, buffer.transmitted)
        return buffer, stack.first_alpha

    def _maps(self) -> Colour:
        """Connect the roughness, metallic and specular maps. Return the occlusion factor."""
        maps, graph = self._spec.maps, self._graph
        packed = graph.add("SeparateColor", self._data(maps.packed)).outputs if maps.packed else ()
        occlusion, roughness, metallic = (
            self._data(image) if image else packed[channel] if packed else None
            for channel, image in enumerate((maps.occlusion, maps.roughness, maps.metallic))
        )
        if maps.specular:
            self._set("Specular Tint", self._image(maps.specular).outputs["Color"])
            self._set("Roughness", _SPECULAR_ROUGHNESS)
        if maps.specular or roughness or metallic:
            self._set("Specular IOR Level", 0.5)
        for name, value in (("Roughness", roughness), ("Metallic", metallic)):
            if value:
                self._set(name, value)
        if occlusion and not self._spec.baked:
            self._occlude(occlusion)
        return occlusion or WHITE

    def _emit(self, lit: Colour, emitted: Colour) -> None:
        spec, colours = self._spec, self._stages.colours
        seen = spec.self_lit if emitted == BLACK else 1.0
        if not seen:
            return
        if spec.stages and emitted != BLACK:
            emitted = colours.plus(emitted, colours.times(lit, (spec.self_lit,) * 3))
        self._set("Emission Color", lit if emitted == BLACK else emitted)
        # Exporters that follow no links read the socket's own value.
        self._set("Emission Strength", seen)
        if spec.self_lit and not spec.game_picture:
            # The games draw a liquid or a lamp bright, but its glow lights no wall.
            is_bounce = self._graph.add("LightPath").outputs["Is Diffuse Ray"]
            is_seen = self._graph.math("SUBTRACT", 1.0, is_bounce)
            self._set("Emission Strength", self._graph.math("MULTIPLY", is_seen, seen))

    def _sky(self) -> Socket:
        """Build a sky that camera and glossy rays see at infinity, and that blocks no light."""
        graph = self._graph
        self._set("Base Color", BLACK)
        self._set("Emission Color", sky_colour(self._stages, self._spec))
        self._set("Emission Strength", 1.0)
        ray = graph.add("LightPath").outputs
        seen = graph.math("MAXIMUM", ray["Is Camera Ray"], ray["Is Glossy Ray"])
        if self._spec.one_sided and self._spec.game_picture:
            seen = graph.math("SUBTRACT", seen, is_seen_from_behind(graph))
        clear = graph.output("BsdfTransparent")
        return graph.output("MixShader", seen, clear, self._principled.outputs[0])


def _gltf_group() -> Any:
    group: Any = bpy.data.node_groups.get(_GLTF_GROUP)
    if group is None or "Occlusion" not in group.interface.items_tree:
        group = bpy.data.node_groups.new(_GLTF_GROUP, "ShaderNodeTree")
        group.interface.new_socket("Occlusion", socket_type="NodeSocketFloat")
    return group
