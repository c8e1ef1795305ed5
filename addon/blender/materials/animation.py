"""The nodes for what changes with time. They need neither this add-on nor Python to play."""

import math
from functools import cached_property
from typing import Any

from ...core.formats.shaders.effects import TcMod, Wave
from .nodes import NodeGraph, Socket, Value

_MIDDLE = (0.5, 0.5, 0.0)
_RIPPLE_LENGTH = 1024.0  # In map units.


def add_seconds(driver: Any) -> str:
    """The expression for them. Blender works out one as simple as this by itself."""
    for name in ("fps", "fps_base"):
        variable = driver.variables.new()
        variable.name, variable.type = name, "CONTEXT_PROP"
        variable.targets[0].context_property = "ACTIVE_SCENE"
        variable.targets[0].data_path = f"render.{name}"
    return "(frame - 1) * fps_base / fps"


class Animator:
    def __init__(self, graph: NodeGraph, scale: float) -> None:
        """`scale` is in Blender units per map unit."""
        self._graph, self._scale = graph, scale

    @cached_property
    def seconds(self) -> Socket:
        """Since frame 1, at the frame rate of whichever scene shows the material."""
        socket: Any = self._graph.output("Value", label="Seconds")
        driver = socket.driver_add("default_value").driver
        driver.expression = add_seconds(driver)
        seconds: Socket = socket
        return seconds

    def frame(self, rate: float, count: int) -> Socket:
        """From 0 up to `count`. It is a little ahead, or rounding would show a frame late."""
        graph = self._graph
        return graph.math(
            "FLOORED_MODULO", graph.math("MULTIPLY_ADD", self.seconds, rate, 1e-3), count
        )

    def wave(self, wave: Wave) -> Socket:
        graph = self._graph
        turns = graph.math("MULTIPLY_ADD", self.seconds, wave.frequency, wave.phase)
        gain, lift = 1.0, 0.0
        match wave.function:
            case "sawtooth":
                shape = graph.math("FRACT", turns)
            case "inversesawtooth":
                shape, gain, lift = graph.math("FRACT", turns), -1.0, 1.0
            case "square":
                shape = graph.math("LESS_THAN", graph.math("FRACT", turns), 0.5)
                gain, lift = 2.0, -1.0
            case "triangle":
                shape = graph.math("PINGPONG", graph.math("ADD", turns, 0.25), 0.5)
                gain, lift = 4.0, -1.0
            case "noise":
                noise = graph.add("TexNoise", noise_dimensions="1D")
                graph.feed(noise.inputs["W"], turns)
                shape, gain, lift = noise.outputs[0], 2.0, -1.0
            case _:
                shape = graph.math("SINE", graph.math("MULTIPLY", turns, math.tau))
        size = wave.amplitude
        return graph.math("MULTIPLY_ADD", shape, gain * size, wave.base + lift * size)

    def moved(self, place: Socket, mod: TcMod) -> Socket:
        """UVs after one step. Its t is 1 - v."""
        graph, n = self._graph, mod.numbers
        if mod.wave:
            size = graph.vector(
                "DIVIDE", graph.vector("SUBTRACT", place, _MIDDLE), self.wave(mod.wave)
            )
            return graph.vector("ADD", size, _MIDDLE)
        if mod.kind == "scale":
            # The glTF exporter reads a Mapping node.
            return graph.output("Mapping", place, (0, 1 - n[1], 0), (0, 0, 0), (n[0], n[1], 1))
        if mod.kind == "scroll":
            # Whole tiles are dropped, as in the game, or a clamped image would leave for good.
            way = graph.vector("FRACTION", graph.vector("MULTIPLY", self.seconds, (n[0], n[1], 0)))
            return graph.vector("MULTIPLY_ADD", way, (1, -1, 0), place)
        if mod.kind == "turb":
            return self._rippled(place, *n[1:])
        if mod.kind == "rotate":
            turn = graph.add("VectorRotate", place, _MIDDLE, rotation_type="Z_AXIS")
            graph.feed(
                turn.inputs["Angle"], graph.math("MULTIPLY", self.seconds, math.radians(n[0]))
            )
            turned: Socket = turn.outputs[0]
            return turned
        rows: list[Value] = [
            graph.math("ADD", graph.vector("DOT_PRODUCT", place, (n[0], -n[2], 0)), n[2] + n[4]),
            graph.math(
                "ADD", graph.vector("DOT_PRODUCT", place, (-n[1], n[3], 0)), 1 - n[3] - n[5]
            ),
        ]
        return graph.output("CombineXYZ", *rows)

    def _rippled(self, place: Socket, size: float, phase: float, frequency: float) -> Socket:
        graph, turn = self._graph, math.tau / (_RIPPLE_LENGTH * (self._scale or 1))
        position = graph.add("NewGeometry").outputs["Position"]
        ways = (
            graph.vector("DOT_PRODUCT", position, axis) for axis in ((turn, 0, turn), (0, turn, 0))
        )
        now = graph.math("MULTIPLY_ADD", self.seconds, frequency * math.tau, phase * math.tau)
        waves = graph.vector("SINE", graph.vector("ADD", graph.output("CombineXYZ", *ways), now))
        return graph.vector("MULTIPLY_ADD", waves, (size, -size, 0), place)
