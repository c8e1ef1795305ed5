"""Ties a level to the Godot project that it is written into."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

from ...digests import digest
from ...formats.gltf import Gltf, Json
from ..scene import EngineScene, SceneMaterial
from .project import hint

# Godot 4.4 is the first to read a glTF's extras, and to find an import script beside its file.
OLDEST_GODOT = 4, 4
_PROJECT = "project.godot"
_VERSION = re.compile(r'^config/features=.*?"(\d+)\.(\d+)"', re.MULTILINE)
_GODOT_IMAGES = (".png", ".jpg", ".jpeg", ".tga", ".bmp", ".webp", ".dds")
_SCRIPTS = (".gd", ".cs")
_STAND_INS = (*_SCRIPTS, ".tscn", ".scn", ".tres", ".res", ".material")


def find_project(output: Path) -> Path | None:
    """Return the folder of the Godot project that a file is in."""
    return next((each for each in output.resolve().parents if (each / _PROJECT).is_file()), None)


def version_notes(project: Path) -> list[str]:
    found = _VERSION.search((project / _PROJECT).read_text(encoding="utf-8", errors="replace"))
    if not found or (int(found[1]), int(found[2])) >= OLDEST_GODOT:
        return []
    oldest = ".".join(map(str, OLDEST_GODOT))
    return [
        f"the project is for Godot {found[1]}.{found[2]}, but the level needs {oldest} or newer"
    ]


def refer_to_images(gltf: Gltf, scene: EngineScene, project: Path, output: Path) -> None:
    """Replace each embedded image that is a file of the project with that file's relative path."""
    for item in gltf.items("materials"):
        if not (material := scene.materials.get(item.get("name", ""))):
            continue
        if (file := _image_of(material)) and _is_imported(file, project):
            # The import script looks for a material beside this image.
            hint(item, image=f"res://{file.resolve().relative_to(project).as_posix()}")
        for slot, is_copy in _texture_slots(item):
            texture = gltf.items("textures")[slot["index"]]
            # A WebP image is named by an extension of the texture.
            source = next(iter(texture.get("extensions", {}).values()), texture)["source"]
            image = gltf.items("images")[source]
            file = material.image_files.get(image.get("name", ""))
            if not (file and "bufferView" in image and _is_imported(file, project)):
                continue
            embedded = gltf.items("bufferViews")[image["bufferView"]]["bytes"]
            if is_copy or embedded == file.read_bytes():
                del image["bufferView"], image["mimeType"]
                path = Path(os.path.relpath(file.resolve(), output.resolve().parent))
                image["uri"] = quote(os.fsencode(path.as_posix()))


def _image_of(material: SceneMaterial) -> Path | None:
    """Return a texture's own image, unless the texture's name leads out of the texture folders."""
    name, files = PureWindowsPath(material.texture), material.image_files.values()
    if name.anchor or ".." in name.parts or not (material.is_imported and files):
        return None
    # A normal map's name is longer than its base image's.
    file = min(files, key=lambda each: (each.stem.lower() != name.name.lower(), len(each.name)))
    # Textures whose files are alike share one image in Blender, so this may be another's file.
    twins = (folder / f"{name.as_posix()}{file.suffix}" for folder in file.parents)
    return next(filter(os.path.isfile, twins), file)


def _texture_slots(material: Json) -> Iterator[tuple[Json, bool]]:
    """Yield a material's textures, and whether each is sure to have the pixels of its namesake.

    Blender's exporter may move the channels of a roughness or an occlusion image.
    """
    slots = material | material.get("pbrMetallicRoughness", {})
    for name in ("baseColor", "emissive", "normal", "metallicRoughness", "occlusion"):
        if slot := slots.get(f"{name}Texture"):
            yield slot, name not in ("metallicRoughness", "occlusion")


def _is_imported(file: Path, project: Path) -> bool:
    """Tell whether a file is an image that Godot imports as a part of the project."""
    file = file.resolve()
    inner = (folder for folder in file.parents if project in folder.parents)
    return (
        file.suffix.lower() in _GODOT_IMAGES
        and project in file.parents
        and file.is_file()
        and not any(map(_is_ignored, inner))
    )


def _is_ignored(folder: Path) -> bool:
    markers = folder / ".gdignore", folder / _PROJECT
    return folder.name.startswith(".") or any(map(Path.exists, markers))


def stand_in_digest(scene: EngineScene, project: Path) -> str:
    """Hash the project's settings and scripts, and its files named like a class or a texture.

    Godot imports a .glb again only if its bytes have changed. With this in it, they do change when
    the user has added a script or a material and exports the same map again. Every script counts,
    since a class's scene or script may use any other.
    """
    names = {each.entity.classname for each in scene.sources.values() if each.entity}
    for material in scene.materials.values():
        names.add(Path(material.texture).name.lstrip("*").lower())
        names.update(map(str.lower, material.image_files))
    files = [project / _PROJECT]
    for top, folders, found in os.walk(project):
        folders[:] = sorted(name for name in folders if not _is_ignored(Path(top, name)))
        paths = (Path(top, name) for name in sorted(found) if name.endswith(_STAND_INS))
        used = (each for each in paths if each.suffix in _SCRIPTS or each.stem.lower() in names)
        files += [each for each in used if each.is_file() and not each.match("brushwork_*.gd")]
    return digest(*(os.fsencode(f.relative_to(project).as_posix()) + f.read_bytes() for f in files))
