"""The user's own materials and collections, and the textures, classes and models they stand for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .paths import path_parts

# Blender 4 cuts a longer name. The end of a path says more than its start.
_MAX_NAME_BYTES = 63


@dataclass(frozen=True, slots=True)
class Asset:
    name: str
    file: str = ""  # The .blend to link it from. Empty for one of the open file.


@dataclass(frozen=True, slots=True)
class Assets:
    """Each by the `asset_key` of what it stands for."""

    # Those that the user has chosen for just that.
    chosen_materials: Mapping[str, Asset] = field(default_factory=dict)
    chosen_collections: Mapping[str, Asset] = field(default_factory=dict)
    # Those in the asset files, which only have its name.
    materials: Mapping[str, Asset] = field(default_factory=dict)
    collections: Mapping[str, Asset] = field(default_factory=dict)

    def material(self, texture: str) -> Asset | None:
        key = asset_key(texture)
        names = key, asset_key(block_name(texture)), key.rpartition("/")[2]
        return self.chosen_materials.get(key) or _first(self.materials, names)

    def collection(self, classname: str, models: Iterable[str]) -> Asset | None:
        """A model's name says more than a class's: any model may be a misc_model."""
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
    """As much of a name as any Blender keeps."""
    return name.encode(errors="replace")[-_MAX_NAME_BYTES:].decode(errors="ignore")


def _first(assets: Mapping[str, Asset], names: Iterable[str]) -> Asset | None:
    return next(filter(None, map(assets.get, names)), None)
