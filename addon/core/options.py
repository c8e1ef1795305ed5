"""Defines the import options' names, defaults and help, for the operator, the API and the CLI."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import PurePath
from typing import Any, NamedTuple

from .games import GAME_HELP, GAMES
from .paths import is_compiled
from .problems import BrushworkError


@dataclass(frozen=True, slots=True)
class Description:
    """An option's label and tooltip, and the values that it allows."""

    label: str
    help: str
    # Each allowed value, with its label and tooltip.
    choices: Mapping[str, tuple[str, str]] | None = None
    limits: tuple[float, float] | None = None


def _option(default: object, label: str, help: str, **values: Any) -> Any:
    return field(default=default, metadata={"description": Description(label, help, **values)})


def _by_the_map(action: str) -> Mapping[str, tuple[str, str]]:
    return {
        "AUTO": ("Automatic", "Follow the map's keys, and its compiler's defaults"),
        "ON": ("On", f"{action}, as the compiler does when its command line asks for it"),
        "OFF": ("Off", "Leave it out, whatever the map's keys say"),
    }


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportOptions:
    scale: float = _option(1 / 32, "Scale", "Blender units per map unit", limits=(1e-6, 1e3))
    surfaces: str = _option(
        "UNION",
        "Surfaces",
        "Which parts of the brushes' faces to keep",
        choices={
            "BRUSHES": ("Brushes", "Every face of every brush"),
            "UNION": ("Union", "Remove the parts that other brushes bury or press against"),
            "PLAYABLE": (
                "Playable",
                "The union, without the outside faces that no entity can reach",
            ),
        },
    )
    split: str = _option(
        "ENTITY",
        "Split",
        "How the faces are divided into meshes",
        choices={
            "ENTITY": ("By Entity", "A mesh per entity"),
            "WORLD": ("One World", "World, group and detail brushes in one mesh"),
            "BRUSH": (
                "By Brush",
                "A mesh per brush. With Union or Playable each holds only what is left of its "
                "brush, and a buried brush has none: choose Brushes for closed solids",
            ),
        },
    )
    outliner: str = _option(
        "COMPACT",
        "Outliner",
        "How the objects are named and sorted into collections",
        choices={
            "COMPACT": (
                "Compact",
                "Groups with the same name share a collection, large groups are sorted by kind, "
                "and unnamed detail is named after its texture",
            ),
            "FULL": ("Full", "A collection for every group, and the map's own names"),
        },
    )
    tool_faces: str = _option(
        "HIDE",
        "Tool Faces",
        "What to do with clip, trigger, skip, hint, caulk, nodraw and origin faces",
        choices={
            "HIDE": ("Hide", "Put them in a collection that is hidden and not rendered"),
            "SKIP": ("Skip", "Leave them out"),
            "KEEP": ("Keep", "Import them as ordinary faces, origin brushes too"),
        },
    )
    tool_textures: str = _option(
        "",
        "Tool Textures",
        "More textures that the game does not draw, separated by ; Wildcards are * and ?",
    )
    patch_tolerance: float = _option(
        0.5,
        "Patch Tolerance",
        "How far a curved patch's faces may stray from its true surface, in map units",
        limits=(0.01, 1e3),
    )
    lightmap_uvs: bool = _option(
        False, "Lightmap UVs", "Add a second UV map in which no faces overlap, for a baker"
    )
    texture_paths: str = _option(
        "", "Texture Paths", "Folders and archives to search first, separated by ;"
    )
    models: bool = _option(True, "Models", "Show each entity's model, or else the box of its class")
    definitions: str = _option(
        "", "Definitions", "Entity definition files (.fgd, .def or .ent), separated by ;"
    )
    assets: str = _option(
        "",
        "Assets",
        ".blend files, separated by ; Their materials stand in for textures of the same name, and "
        "their collections for classes and models",
    )
    crisp_pixels: bool = _option(
        True,
        "Crisp Pixels",
        "Show palette textures and small images as sharp squares instead of blurring them",
    )
    lighting: str = _option(
        "AUTO",
        "Lighting",
        "How the level's lights are shown",
        choices={
            "LAMPS": ("Lamps", "Blender lights that you can edit"),
            "LIGHTMAP": ("Light Map", "Bake the compiler's light, as the game shows it"),
            "COMPILED": (
                "Compiled",
                "The light of the compiled level. For a .map, it comes from the .bsp of that name",
            ),
            "AUTO": ("Automatic", "Lamps for a .map, and the compiled light for a .bsp"),
        },
    )
    bounce: str = _option(
        "AUTO", "Bounce", "Whether baked light bounces off walls", choices=_by_the_map("Bounce")
    )
    dirt: str = _option(
        "AUTO", "Dirt", "Whether baked light is darker in corners", choices=_by_the_map("Add dirt")
    )
    light_strength: float = _option(
        1.0, "Light Strength", "Multiplies the strength of every light", limits=(0.0, 1e3)
    )
    collision: str = _option(
        "NONE",
        "Collision",
        "Hidden shapes for a game engine, with a volume for each trigger and liquid",
        choices={
            "NONE": ("None", "Make none"),
            "CONVEX": ("Convex", "A hull for each brush that stops the player"),
            "MESH": ("Mesh", "One welded mesh for the world, and one for each other entity"),
        },
    )
    animate_movers: bool = _option(
        False, "Animate Movers", "Give doors, lifts and trains keyframes for their movement"
    )
    game: str = _option(
        "AUTO",
        "Game",
        "The game whose rules for textures, tool faces and lights apply. Every dialect can be read",
        choices={
            "AUTO": ("Detect", "Detect the game from the map's faces, textures and entities"),
            **{game: (label, GAME_HELP[game]) for game, label in GAMES.items()},
        },
    )

    @property
    def tool_patterns(self) -> list[str]:
        return entries(self.tool_textures)

    def lighting_for(self, path: PurePath) -> str:
        """Return the `lighting` option for a level's file, with AUTO resolved."""
        usual = "COMPILED" if is_compiled(path) else "LAMPS"
        return usual if self.lighting == "AUTO" else self.lighting

    @property
    def shares_meshes(self) -> bool:
        """Whether the copies of a TrenchBroom linked group may share one Blender mesh.

        They may not if each copy needs its own light map, if each brush is a separate object, or if
        every face of every brush is kept.
        """
        keeps_all = self.surfaces == "BRUSHES" and self.tool_faces == "KEEP"
        return self.lighting in ("AUTO", "LAMPS") and self.split != "BRUSH" and not keeps_all

    def __post_init__(self) -> None:
        for name, description in DESCRIPTIONS.items():
            value = getattr(self, name)
            if description.choices and value not in description.choices:
                allowed = ", ".join(description.choices)
                raise BrushworkError(f"{name} must be one of {allowed}, not {value!r}")
            if description.limits:
                low, high = description.limits
                # Allow some slack, because Blender's 32-bit properties can round past a limit.
                if not low * (1 - 1e-6) <= value <= high * (1 + 1e-6):
                    raise BrushworkError(f"{name} must be from {low:g} to {high:g}, not {value}")


def entries(text: str) -> list[str]:
    """Split an option at `;`. A quoted entry, as from Windows' Copy as Path, may contain `;`."""
    parts = re.findall(r'[ \t]*"[^"]*"[ \t]*(?=;|$)|[^;]+', text)
    return [entry for part in parts if (entry := part.strip(' \t"'))]


def joined(paths: Iterable[str]) -> str:
    """Join paths into one option value. This is the inverse of `entries`."""
    return ";".join(f'"{path}"' if ";" in path else path for path in paths)


class UserPaths(NamedTuple):
    """The files and folders that the user has chosen, in the options and in the preferences."""

    texture_paths: Sequence[str] = ()
    definitions: Sequence[str] = ()
    game_folders: Sequence[str] = ()

    @classmethod
    def of(cls, options: ImportOptions) -> "UserPaths":
        return cls(entries(options.texture_paths), entries(options.definitions))


DESCRIPTIONS: Mapping[str, Description] = {
    option.name: option.metadata["description"] for option in fields(ImportOptions)
}


class Preset(NamedTuple):
    """A named set of values for `surfaces`, `lighting`, `collision` and `animate_movers`."""

    label: str
    help: str
    values: Mapping[str, Any]

    def matches(self, options: ImportOptions, path: PurePath) -> bool:
        """Whether the preset would import the file as `options` do."""
        own = replace(options, **self.values)
        is_lit_alike = own.lighting_for(path) == options.lighting_for(path)
        return is_lit_alike and replace(own, lighting=options.lighting) == options


def _preset(label: str, help: str, **values: Any) -> Preset:
    options = ImportOptions(**values)
    names = ("surfaces", "lighting", "collision", "animate_movers")
    return Preset(label, help, {name: getattr(options, name) for name in names})


PRESETS = {
    "LOOK": _preset(
        "Look at a Level",
        "As the game shows it: only the inside, with its light baked, which takes a while",
        surfaces="PLAYABLE",
        lighting="LIGHTMAP",
    ),
    "LIGHT": _preset(
        "Light It Yourself", "Closed walls, and lamps that you can edit", lighting="LAMPS"
    ),
    "ENGINE": _preset(
        "Take It to an Engine",
        "Only the inside, with collision, trigger volumes and doors that move",
        surfaces="PLAYABLE",
        collision="CONVEX",
        animate_movers=True,
    ),
}
# The values to assume for a map that was imported before an option existed.
EARLIER_OPTIONS: Mapping[str, Any] = asdict(ImportOptions(outliner="FULL", lighting="LAMPS"))
