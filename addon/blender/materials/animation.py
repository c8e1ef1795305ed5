"""Builds the nodes that change with the timeline: waves, frames and moving texture coordinates."""

import math
from functools import cached_property
from typing import Any

from bpy.types import Driver

from ...core.formats.shaders.records import TcMod, Wave
from ...core.games.contents import Warp
from .nodes import NodeGraph, Socket, Value

_MIDDLE = (0.5, 0.5, 0.0)
_TURB_WAVELENGTH = 1024.0  # The wavelength of `tcMod turb`, in map units.
_LIQUID_TILE = 64  # The games draw a liquid's image this many texels wide, whatever its size.


def add_seconds(driver: Driver) -> str:
    """Add frame rate variables to a driver. Returns an expression for the seconds since frame 1."""
    for name in ("fps", "fps_base"):
        variable = driver.variables.new()
        variable.name, variable.type = name, "CONTEXT_PROP"
        variable.targets[0].context_property = "ACTIVE_SCENE"
        variable.targets[0].data_path = f"render.{name}"
    # Blender evaluates simple expressions without Python, so this works with Auto Run off.
    return "(frame - 1) * fps_base / fps"


class Animator:
    """Builds nodes that change with time. `scale` is in Blender units per map unit."""

    def __init__(self, graph: NodeGraph, scale: float) -> None:
        self._graph, self._scale = graph, scale

    @cached_property
    def seconds(self) -> Socket:
        """The seconds since frame 1, at the frame rate of the scene that shows the material."""
        socket = self._graph.output("Value", label="Seconds")
        curve: Any = socket.driver_add("default_value")
        curve.driver.expression = add_seconds(curve.driver)
        return socket

    def frame(self, rate: float, count: int) -> Socket:
        """Return the current frame of an `animMap`, as a float from 0 up to `count`.

        `rate` is in frames per second.
        """
        graph = self._graph
        # Add 0.001, or rounding would show some images one frame late.
        frames = graph.math("MULTIPLY_ADD", self.seconds, rate, 1e-3)
        return graph.math("FLOORED_MODULO", frames, count)

    def wave(self, wave: Wave, phase: Value | None = None) -> Socket:
        """Return a wave's value now. `phase` replaces the wave's own."""
        graph = self._graph
        cycles = graph.math("MULTIPLY_ADD", self.seconds, wave.frequency, phase or wave.phase)
        gain, bias = 1.0, 0.0
        match wave.function:
            case "sawtooth":
                shape = graph.math("FRACT", cycles)
            case "inversesawtooth":
                shape, gain, bias = graph.math("FRACT", cycles), -1.0, 1.0
            case "square":
                shape = graph.math("LESS_THAN", graph.math("FRACT", cycles), 0.5)
                gain, bias = 2.0, -1.0
            case "triangle":
                shape = graph.math("PINGPONG", graph.math("ADD", cycles, 0.25), 0.5)
                gain, bias = 4.0, -1.0
            case "noise":
                noise = graph.add("TexNoise", noise_dimensions="1D")
                graph.feed(noise.inputs["W"], cycles)
                shape, gain, bias = noise.outputs[0], 2.0, -1.0
            case _:
                shape = graph.math("SINE", graph.math("MULTIPLY", cycles, math.tau))
        size = wave.amplitude
        return graph.math("MULTIPLY_ADD", shape, gain * size, wave.base + bias * size)

    def apply_tc_mod(self, uvs: Socket, mod: TcMod) -> Socket:
        """Apply one `tcMod` to UVs. The game's t axis points down, so t = 1 - v."""
        graph, n = self._graph, mod.numbers
        if mod.wave:
            centred = graph.vector("SUBTRACT", uvs, _MIDDLE)
            stretched = graph.vector("DIVIDE", centred, self.wave(mod.wave))
            return graph.vector("ADD", stretched, _MIDDLE)
        if mod.kind == "scale":
            # Use a Mapping node, which the glTF exporter understands.
            return graph.output("Mapping", uvs, (0, 1 - n[1], 0), (0, 0, 0), (n[0], n[1], 1))
        if mod.kind == "scroll":
            # Wrap the offset to 0..1, as the game does, or a clamped image would scroll away.
            offset = graph.vector(
                "FRACTION", graph.vector("MULTIPLY", self.seconds, (n[0], n[1], 0))
            )
            return graph.vector("MULTIPLY_ADD", offset, (1, -1, 0), uvs)
        if mod.kind == "turb":
            return self._turbulence(uvs, *n[1:])
        if mod.kind == "rotate":
            rotation = graph.add("VectorRotate", uvs, _MIDDLE, rotation_type="Z_AXIS")
            angle = graph.math("MULTIPLY", self.seconds, math.radians(n[0]))
            graph.feed(rotation.inputs["Angle"], angle)
            return rotation.outputs[0]
        u = graph.math("ADD", graph.vector("DOT_PRODUCT", uvs, (n[0], -n[2], 0)), n[2] + n[4])
        v = graph.math("ADD", graph.vector("DOT_PRODUCT", uvs, (-n[1], n[3], 0)), 1 - n[3] - n[5])
        return graph.output("CombineXYZ", u, v)

    def warped_uvs(self, warp: Warp, size: tuple[int, int]) -> Socket:
        """Return the swaying UVs of a liquid whose texture is `size` texels."""
        graph, (width, height) = self._graph, size
        # Count from the image's top, so that the game's s is u * width, and its t is -v * height.
        uvs = graph.vector("SUBTRACT", graph.output("UVMap"), (0, 1, 0))
        u, v, _ = graph.add("SeparateXYZ", uvs).outputs
        per_texel = math.tau / warp.wavelength
        steps = (-height * per_texel, width * per_texel, 0)
        angles = graph.vector("MULTIPLY_ADD", graph.output("CombineXYZ", v, u), steps, self.seconds)
        sway = warp.amplitude / _LIQUID_TILE
        tiles = graph.vector("MULTIPLY", uvs, (width / _LIQUID_TILE, height / _LIQUID_TILE, 0))
        return graph.vector("MULTIPLY_ADD", graph.vector("SINE", angles), (sway, -sway, 0), tiles)

    def _turbulence(self, uvs: Socket, size: float, phase: float, frequency: float) -> Socket:
        graph, per_unit = self._graph, math.tau / (_TURB_WAVELENGTH * (self._scale or 1))
        position = graph.add("NewGeometry").outputs["Position"]
        axes = (per_unit, 0, per_unit), (0, per_unit, 0)
        angles = (graph.vector("DOT_PRODUCT", position, axis) for axis in axes)
        now = graph.math("MULTIPLY_ADD", self.seconds, frequency * math.tau, phase * math.tau)
        waves = graph.vector("SINE", graph.vector("ADD", graph.output("CombineXYZ", *angles), now))
        return graph.vector("MULTIPLY_ADD", waves, (size, -size, 0), uvs)
