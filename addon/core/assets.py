"""The user's own materials and collections, which replace textures, entity classes and models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .paths import path_parts

# Blender 4 truncates a data-block's name to this length.
_MAX_NAME_BYTES = 63


@dataclass(frozen=True, slots=True)
class Asset:
    name: str
    file: str = ""  # The .blend to link the asset from. Empty if it is in the open file.


@dataclass(frozen=True, slots=True)
class Assets:
    """The available assets, keyed by the `asset_key` of the texture, class or model to replace."""

    # Assets that the user picked for a texture or class. They override the ones below.
    chosen_materials: Mapping[str, Asset] = field(default_factory=dict)
    chosen_collections: Mapping[str, Asset] = field(default_factory=dict)
    # Everything in the .blend files of the Assets option. These are matched by name.
    materials: Mapping[str, Asset] = field(default_factory=dict)
    collections: Mapping[str, Asset] = field(default_factory=dict)

    def material(self, texture: str) -> Asset | None:
        key = asset_key(texture)
        names = key, asset_key(block_name(texture)), key.rpartition("/")[2]
        return self.chosen_materials.get(key) or _first(self.materials, names)

    def collection(self, classname: str, models: Iterable[str]) -> Asset | None:
        """Find the collection to show in place of an entity's model.

        The user's choice for the class comes first, then a collection named after one of `models`,
        then a collection named after the class.
        """
        if not self.collections:
            return self.chosen_collections.get(asset_key(classname))
        paths = [name for model in models for name in (model, block_name(model))]
        paths += [path.rpartition("/")[2] for path in paths]
        names = [asset_key(n) for path in paths for n in (path, path.rpartition(".")[0]) if n]
        key = asset_key(classname)
        return self.chosen_collections.get(key) or _first(self.collections, [*names, key])


NO_ASSETS = Assets()


def asset_key(name: str) -> str:
    return "/".join(path_parts(name.strip())).removeprefix("textures/")


def block_name(name: str) -> str:
    """Shorten a name to fit a data-block. Keep the end, which best identifies a path."""
    return name.encode(errors="replace")[-_MAX_NAME_BYTES:].decode(errors="ignore")


def _first(assets: Mapping[str, Asset], names: Iterable[str]) -> Asset | None:
    return next(filter(None, map(assets.get, names)), None)
