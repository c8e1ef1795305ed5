"""Finds the materials and collections that the user supplies to replace textures and models.

The user either chooses them in the scene, or lists asset files, which are searched by name.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Material

from ..core.assets import Asset, Assets, asset_key
from ..core.digests import digest
from ..core.problems import Problem, ProblemKind
from .removal import remove_batch
from .stored import IDENTITY, TEXTURE_NAME, new_token

# Name of the scene's custom property that stores which material or collection the user chose for
# each texture or entity class.
_CHOICES = "brushwork_assets"
# Name of a custom property with a random id, set on each collection that the user chooses as an
# entity's model. The id identifies the collection even after it is renamed.
CHOSEN_ID = "brushwork_chosen"
MATERIALS, COLLECTIONS = KINDS = ("materials", "collections")


def choices_in(scene: Any, kind: str) -> dict[str, Any]:
    """Return the chosen data-blocks by texture or class name. Deleted ones are left out."""
    choices = scene.get(_CHOICES, {}).get(kind, {}).values()
    return {choice["name"].decode(): choice["block"] for choice in choices if choice.get("block")}


def choose(scene: Any, kind: str, name: str, block: ID | None) -> None:
    """Store the user's replacement for the texture or entity class `name`. None clears it."""
    if _CHOICES not in scene:
        scene[_CHOICES] = {each: {} for each in KINDS}
    choices, key = scene[_CHOICES][kind], digest(asset_key(name).encode())
    choices.pop(key, None)
    if block:
        choices[key] = {"name": name.encode(), "block": block}
        if kind == COLLECTIONS and not block.library:
            block[CHOSEN_ID] = new_token().encode()


def marked_materials() -> dict[str, Material]:
    """Return the user's materials that have a `map_texture` property, keyed by its value.

    Copies of imported materials are skipped, since they only inherit the property.
    """
    return {
        material[TEXTURE_NAME]: material
        for material in reversed(bpy.data.materials)
        if isinstance(material.get(TEXTURE_NAME), str) and not material.get(IDENTITY)
    }


def gather_assets(scene: Any, paths: Sequence[str]) -> tuple[Assets, list[Problem]]:
    """List the available assets without linking them. On a name clash, the earlier file wins."""
    named: list[dict[str, Asset]] = [{}, {}]
    problems = []
    for path in paths:
        try:
            for assets, found in zip(named, _assets_in(path), strict=True):
                for asset in found:
                    assets.setdefault(asset_key(asset.name), asset)
        except OSError:
            fault = "cannot be read by this Blender" if Path(path).exists() else "was not found"
            problems.append(Problem(0, f"the asset file {path} {fault}", kind=ProblemKind.FILE))
    chosen = marked_materials() | choices_in(scene, MATERIALS), choices_in(scene, COLLECTIONS)
    keyed = [{asset_key(name): _asset_of(b) for name, b in each.items()} for each in chosen]
    return Assets(*keyed, *named), problems


class AssetLinks:
    """Links materials and collections from other .blend files. `discard` unlinks them again."""

    def __init__(self) -> None:
        self._libraries = set(bpy.data.libraries)
        self._linked: list[Any] = []

    def blocks(self, kind: str, assets: Iterable[Asset]) -> dict[Asset, Any]:
        """Return each asset's data-block, linking it if needed. Missing assets are left out."""
        wanted, present = set(assets), getattr(bpy.data, kind)
        if not wanted:
            return {}
        data: Any = bpy.data
        context: Any = bpy.context
        found = {asset: block for block in present if (asset := _asset_of(block)) in wanted}
        for file in sorted({asset.file for asset in wanted - found.keys() if asset.file}):
            in_file = [asset for asset in wanted - found.keys() if asset.file == file]
            is_relative = data.is_saved and context.preferences.filepaths.use_relative_paths
            with data.libraries.load(file, link=True, relative=is_relative) as (_, linked):
                setattr(linked, kind, [asset.name for asset in in_file])
            found |= {
                a: block for a, block in zip(in_file, getattr(linked, kind), strict=True) if block
            }
            self._linked += filter(None, getattr(linked, kind))
        return found

    def discard(self) -> None:
        remove_batch([block for block in self._linked if not block.users])
        for library in set(bpy.data.libraries) - self._libraries if self._linked else ():
            bpy.data.libraries.remove(library)


def _assets_in(path: str) -> list[list[Asset]]:
    """List the materials and the collections of a .blend, which may be the open one."""
    file = _absolute(path)
    if not Path(file).exists():
        # The project may have moved, so look for a linked library with the same file name.
        linked = (_absolute(bpy.path.abspath(each.filepath)) for each in bpy.data.libraries)
        file = next((each for each in linked if Path(each).name == Path(file).name), file)
    if bpy.data.is_saved and file == _absolute(bpy.data.filepath):
        return [
            [
                Asset(b.name)
                for b in getattr(bpy.data, kind)
                if not b.library and not _is_imported(b)
            ]
            for kind in KINDS
        ]
    data: Any = bpy.data
    with data.temp_data() as scratch, scratch.libraries.load(file) as (found, _):
        return [[Asset(name, file) for name in getattr(found, kind)] for kind in KINDS]


def _is_imported(block: ID) -> bool:
    return any(key.startswith("brushwork_") and key != CHOSEN_ID for key in block.keys())  # noqa: SIM118


def _asset_of(block: ID) -> Asset:
    library = block.library
    return Asset(block.name, _absolute(bpy.path.abspath(library.filepath)) if library else "")


def _absolute(path: str) -> str:
    return os.path.abspath(Path(path).expanduser())  # noqa: PTH100
