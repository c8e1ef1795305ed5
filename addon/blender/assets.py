"""The user's own materials and collections: those that the scene has chosen, and those in files."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import bpy

from ..core.assets import Asset, Assets, asset_key
from ..core.digests import digest
from ..core.problems import Problem, ProblemKind
from .removal import remove_batch
from .stored import IDENTITY, TEXTURE_NAME, new_token

CHOICES = "brushwork_assets"  # On the scene.
CHOSEN = "brushwork_chosen"  # On a chosen collection: a token by which it is known if renamed.
MATERIALS, COLLECTIONS = KINDS = ("materials", "collections")


def choices_in(scene: Any, kind: str) -> dict[str, Any]:
    """By the texture's or the class's name. The user may since have deleted one."""
    rows = scene.get(CHOICES, {}).get(kind, {}).values()
    return {row["name"].decode(): row["block"] for row in rows if row.get("block")}


def choose(scene: Any, kind: str, name: str, block: Any) -> None:
    """With no block, the choice is taken back."""
    if CHOICES not in scene:
        scene[CHOICES] = {each: {} for each in KINDS}
    rows, key = scene[CHOICES][kind], digest(asset_key(name).encode())
    rows.pop(key, None)
    if block:
        rows[key] = {"name": name.encode(), "block": block}
        if kind == COLLECTIONS and not block.library:
            block[CHOSEN] = new_token().encode()


def marked_materials() -> dict[str, Any]:
    """Those that the user has given a texture's name. A copy of one of ours only inherits it."""
    return {
        material[TEXTURE_NAME]: material
        for material in reversed(bpy.data.materials)
        if isinstance(material.get(TEXTURE_NAME), str) and not material.get(IDENTITY)
    }


def gather_assets(scene: Any, paths: Sequence[str]) -> tuple[Assets, list[Problem]]:
    """Of two files that have a name, the first counts. Nothing is linked yet."""
    named: list[dict[str, Asset]] = [{}, {}]
    problems = []
    for path in paths:
        try:
            for assets, found in zip(named, _listed(path), strict=True):
                for asset in found:
                    assets.setdefault(asset_key(asset.name), asset)
        except OSError:
            lack = (
                "is no .blend that this Blender reads" if Path(path).exists() else "was not found"
            )
            problems.append(Problem(0, f"the asset file {path} {lack}", kind=ProblemKind.FILE))
    chosen = marked_materials() | choices_in(scene, MATERIALS), choices_in(scene, COLLECTIONS)
    keyed = [{asset_key(name): _asset_of(b) for name, b in each.items()} for each in chosen]
    return Assets(*keyed, *named), problems


class AssetLinks:
    """`discard` takes away what it has linked."""

    def __init__(self) -> None:
        self._libraries = set(bpy.data.libraries)
        self._linked: list[Any] = []

    def blocks(self, kind: str, assets: Iterable[Asset]) -> dict[Asset, Any]:
        """Less any that has gone since it was listed."""
        wanted, present = set(assets), getattr(bpy.data, kind)
        if not wanted:
            return {}
        data: Any = bpy.data
        context: Any = bpy.context
        found = {asset: block for block in present if (asset := _asset_of(block)) in wanted}
        for file in sorted({asset.file for asset in wanted - found.keys() if asset.file}):
            own = [asset for asset in wanted - found.keys() if asset.file == file]
            is_relative = data.is_saved and context.preferences.filepaths.use_relative_paths
            with data.libraries.load(file, link=True, relative=is_relative) as (_, linked):
                setattr(linked, kind, [asset.name for asset in own])
            found |= {
                a: block for a, block in zip(own, getattr(linked, kind), strict=True) if block
            }
            self._linked += filter(None, getattr(linked, kind))
        return found

    def discard(self) -> None:
        remove_batch([block for block in self._linked if not block.users])
        for library in set(bpy.data.libraries) - self._libraries if self._linked else ():
            bpy.data.libraries.remove(library)


def _listed(path: str) -> list[list[Asset]]:
    """The materials and the collections of a .blend, which may be the open one."""
    file = _normal(path)
    if not Path(file).exists():
        # The project has moved, and Blender has kept track of what is linked.
        linked = (_normal(bpy.path.abspath(each.filepath)) for each in bpy.data.libraries)
        file = next((each for each in linked if Path(each).name == Path(file).name), file)
    if bpy.data.is_saved and file == _normal(bpy.data.filepath):
        return [
            [Asset(b.name) for b in getattr(bpy.data, kind) if not b.library and not _is_ours(b)]
            for kind in KINDS
        ]
    data: Any = bpy.data
    with data.temp_data() as scratch, scratch.libraries.load(file) as (found, _):
        return [[Asset(name, file) for name in getattr(found, kind)] for kind in KINDS]


def _is_ours(block: Any) -> bool:
    return any(key.startswith("brushwork_") and key != CHOSEN for key in block.keys())  # noqa: SIM118


def _asset_of(block: Any) -> Asset:
    library = block.library
    return Asset(block.name, _normal(bpy.path.abspath(library.filepath)) if library else "")


def _normal(path: str) -> str:
    return os.path.abspath(Path(path).expanduser())  # noqa: PTH100
