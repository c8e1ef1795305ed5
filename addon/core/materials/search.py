"""Finds each of a map's textures: its shader, its images and its size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from ..files.disk import GameFile
from ..files.file_system import GameFileSystem
from ..files.search_paths import NamedBy, SearchPath
from ..formats.images.image import Image
from ..formats.images.image_formats import PALETTED_SUFFIXES
from ..formats.map.formatter import NO_TEXTURE
from ..formats.map.records import Entity
from ..formats.models.records import Skin
from ..formats.shaders.records import Shader, StageRole
from ..games.profile import GameProfile
from ..paths import path_parts, path_spellings
from ..problems import ProblemKind, a_few
from .image_files import ImageFiles, albedo_paths, read_file, with_pbr_set
from .layers import (
    animation_stages,
    colour_paths,
    emission_paths,
    overbright_stages,
    role_paths,
    shader_stages,
    with_glow_stage,
)
from .paletted import PalettedTextures
from .pixels import Decoder, is_layered_sky, no_decoder, sky_images, transparency_of
from .shaders import ShaderIndex
from .textures import DEFAULT_SIZE, SKY_BOX_FACES, PbrMaps, Texture

_SKY_KEYS = ("sky", "_sky", "skyname", "_skybox")
_SKY_FOLDERS = ("env", "gfx/env")
# Quake names an animation's frames +0name, +1name and so on. The alternate animation, such as that
# of a pressed button, is +aname, +bname and so on.
_FRAME_NUMBERS = ("0123456789", "abcdefghij")
_MAX_FRAMES = 64

TextureFinder = Callable[[Sequence[str]], list[Texture]]


def is_missing(texture: Texture) -> bool:
    shader, parms = texture.shader, texture.shader.surface_parms or frozenset()
    needs_none = "nodraw" in parms or shader.is_volume or ("sky" in parms and texture.sky_box)
    names_none = shader.stages and not any(stage.image for stage in shader.stages)
    is_unnamed = texture.name.lower() in ("", NO_TEXTURE.lower())
    return not (texture.image or needs_none or names_none or is_unnamed)


def _missing_report(missing: Sequence[str], total: int, files: GameFileSystem) -> str:
    """Build the missing-textures warning. The cause goes first, because the UI truncates it."""
    report = f"{len(missing)} of {total} textures not found: {a_few(missing)}"
    if names := [_last_part(path) for path in files.absent]:
        return f"{a_few(names)} {'was' if len(names) == 1 else 'were'} not found. {report}"
    places = dict.fromkeys(str(search_path.path) for search_path in files.search_paths)
    return f"{report}. Looked in {a_few(list(places))}"


def _last_part(path: str) -> str:
    return path_spellings(path)[-1].replace("\\", "/").rstrip("/").rpartition("/")[2] or path


class TextureSearch:
    """Finds and caches textures by name. Problems are reported to `files`."""

    def __init__(
        self,
        files: GameFileSystem,
        game: GameProfile,
        map_name: str,
        worldspawn: Entity,
        decode: Decoder = no_decoder,
        embedded: Sequence[GameFile] = (),
    ) -> None:
        """`embedded` are a compiled level's own textures, which only an image file can replace."""
        self._decode = decode
        self._embedded = {file.name.rpartition(".")[0]: file for file in reversed(embedded)}
        self._files, self._game, self.images = files, game, ImageFiles(files, map_name)
        self._shaders, self._paletted = ShaderIndex(files), PalettedTextures(files)
        self._single_frame = cache(self._find_single_frame)
        self._texture = cache(self._find_texture)
        self._asked: dict[str, Texture] = {}
        sky = next(filter(None, map(worldspawn.get, _SKY_KEYS)), "")
        self._world_sky = self._sky_box(f"{folder}/{sky}" for folder in _SKY_FOLDERS) if sky else ()

    def find(self, names: Sequence[str]) -> list[Texture]:
        """Return a texture for each name. A name that is not found gets a texture with no image."""
        textures = [self._texture(name) or Texture(name) for name in names]
        if self._world_sky:
            textures = [replace(each, sky_box=each.sky_box or self._world_sky) for each in textures]
        self._asked |= {texture.name: texture for texture in textures}
        return textures

    def texture(self, name: str) -> Texture:
        return self.find([name])[0]

    def has(self, name: str) -> bool:
        return self._texture(name) is not None

    def wad_of(self, name: str) -> Path | None:
        """Return the first WAD that has a texture, if any has."""
        paths = (place.path for place, _ in self.images.candidates(name) if not place.is_folder)
        return next((each for each in paths if each.suffix.lower() == ".wad"), None)

    def shader_names(self) -> set[str]:
        return self._shaders.names()

    def transparency(self, image: Image) -> Shader | None:
        """Return a cut-out or blended shader if the image has alpha, and the game honours that."""
        return transparency_of(image, self._decode) if self._game.uses_image_alpha else None

    def of_skin(self, name: str, skin: Skin, model: GameFile) -> Texture:
        """Make a texture of a model's embedded skin, unless an image of that name replaces it."""
        if self.images.find(name):
            return self.texture(name)
        return self._paletted.of_skin(name, skin, model)

    def report_missing(self, is_replaced: Callable[[str], object] = lambda _: False) -> None:
        """Report all the textures that `find` has not found, in one warning."""
        missing = [n for n, t in self._asked.items() if is_missing(t) and not is_replaced(n)]
        if missing:
            report = _missing_report(missing, len(self._asked), self._files)
            self._files.report(report, ProblemKind.MISSING)

    def _find_texture(self, name: str) -> Texture | None:
        for spelling in path_spellings(name):
            path = "/".join(path_parts(spelling))
            # In games without shaders, try images first for a name with no folder: it is nearly
            # always in a WAD, and shader scripts are slow to index.
            if self._game.has_shaders or "/" in path:
                found = self._from_shader(path) or self._from_images(path)
            else:
                found = self._from_images(path) or self._from_shader(path)
            if found:
                is_small = found.image and max(found.image.size) <= self._game.pixel_art_size
                is_small = is_small and not found.shader.stages
                is_pixel_art = bool(is_small or (found.image and found.image.paletted))
                # A shader's stages bring their own motion.
                warp = None if found.shader.stages else self._game.contents.warp
                return replace(found, name=name, is_pixel_art=is_pixel_art, warp=warp)
        return None

    def _sky_box(self, paths: Iterable[str]) -> tuple[Image, ...]:
        for path in paths:
            for joint in ("_", ""):
                faces = [self.images.find(f"{path}{joint}{face}") for face in SKY_BOX_FACES]
                if all(faces):
                    return tuple(filter(None, faces))
        return ()

    def _from_shader(self, path: str) -> Texture | None:
        shader, first = self._shaders.find(path), self.images.first
        if shader is None:
            return None
        source = next((each for each in colour_paths(shader) if first([each])), "")
        image = first([source])
        measure = first(shader.sized_by) or image
        size = shader.size or (measure.size if measure else DEFAULT_SIZE)
        if shader.is_terrain and not shader.tc_gen:
            shader = replace(shader, tc_gen=((2 / size[0], 0, 0), (0, 2 / size[1], 0)))
        texture = Texture(
            path,
            size,
            shader,
            image=image,
            emission=first(emission_paths(shader)),
            normals=first(role_paths(shader, StageRole.NORMALS)),
            maps=PbrMaps(specular=first(role_paths(shader, StageRole.SPECULAR))),
            stages=shader_stages(shader, self.images.find),
            sky_box=self._sky_box([shader.sky_box]) if shader.sky_box else (),
            light=shader.light,
            light_colour=shader.light_colour,
            light_image=first(shader.lit_by) if shader.light or shader.sky_light else None,
        )
        complete = (
            with_pbr_set(texture, "/".join(path_parts(source)), self.images) if image else texture
        )
        if self._game.has_overbright_stages:
            complete = replace(
                complete, overbright_stages=overbright_stages(shader, self.images.find)
            )
        if complete.emission and complete.emission != texture.emission:
            return with_glow_stage(complete, complete.emission)
        return complete

    def _from_images(self, path: str) -> Texture | None:
        texture = self._single_frame(path)
        if texture and len(frames := self._frames(path, texture)) > 1:
            return replace(texture, stages=animation_stages(frames, self._game.frame_rate))
        return texture

    def _frames(self, path: str, texture: Texture) -> list[Texture]:
        """List an animation's frames: +0name, +1name and so on, or a .wal's chain of frames."""
        folder, slash, name = path.rpartition("/")
        for numbers in _FRAME_NUMBERS:
            if name.startswith("+") and name[1:2] in numbers:
                found = (self._single_frame(f"{folder}{slash}+{n}{name[2:]}") for n in numbers)
                cycle = list(filter(None, takewhile(bool, found)))
                return cycle if texture in cycle else []
        frames = [texture]
        while frames[-1].next_frame and len(frames) < _MAX_FRAMES:
            frame = self._single_frame("/".join(path_parts(frames[-1].next_frame)))
            if frame is None or frame in frames:
                break
            frames.append(frame)
        return frames

    def _candidates(self, path: str) -> Iterable[tuple[SearchPath, GameFile]]:
        found = self.images.candidates(path)
        if (own := self._embedded.get(path)) is None:
            return found
        # The game reads neither WADs nor the images that they were made from.
        images = [
            (place, file)
            for place, file in found
            if not file.name.endswith(PALETTED_SUFFIXES)
            and not (place.is_flat and place.named_by is NamedBy.MAP)
        ]
        return [*images, (self._files.own_places[-1], own)]

    def _find_single_frame(self, path: str) -> Texture | None:
        """Find a texture's images, ignoring shaders and animation.

        An image such as a PNG replaces the pixels of a paletted texture later in the search order.
        """
        original = replacement = None
        places: Sequence[SearchPath] = self._files.search_paths
        for search_path, file in self._candidates(path):
            with self._files.reporting_errors(file.label):
                if file.name.endswith(PALETTED_SUFFIXES):
                    original = self._paletted.read(path, search_path, file)
                replacement = replacement or (None if original else read_file(file))
                if search_path in places:
                    places = places[: places.index(search_path) + 1]
                if original:
                    break
        # If the texture has a PBR base colour such as `wall_albedo`, the plain `wall` image is only
        # the level editor's preview, and is used just for the texture's size.
        is_plain = bool(original or replacement)
        albedos = (self.images.find_in(each, places) for each in albedo_paths(path, is_plain))
        image = next(filter(None, albedos), replacement)
        if image is None:
            return original
        texture = original or Texture(path, (replacement or image).size)
        layers: list[Image] = []
        if self._game.has_layered_skies and is_layered_sky(path.rpartition("/")[2], image.size):
            image, *layers = sky_images(image, self._decode)
        shader = self.transparency(image) or texture.shader
        texture = replace(
            texture, image=image, emission=None, shader=shader, sky_layers=tuple(layers)
        )
        return with_pbr_set(texture, path, self.images)
