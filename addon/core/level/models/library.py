"""Reads each model once, however many entities show it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from urllib.parse import unquote

import numpy as np

from ...arrays import Floats
from ...assets import Assets
from ...files.disk import GameFile
from ...files.file_system import GameFileSystem
from ...formats.models.reading import INTERCHANGE_SUFFIXES, read_model
from ...formats.models.records import ModelFile, ModelSurface, Variant
from ...games.profile import GameProfile
from ...games.render_modes import RenderMode
from ...geometry.rotations import euler, transformed
from ...materials.surface_types import Owner, SurfaceType, classify_side
from ...materials.textures import Texture
from ..brushes.vertex_mods import modified_uvs
from ..nodes import InterchangeModel, Mesh, Model
from .choices import Chooser, ModelChoice
from .meshes import model_mesh, reshaped, tiled
from .skins import ModelSkins

Matrix = tuple[float, ...]  # Row by row, so that it can be a key.
UNSHEARED: Matrix = (1, 0, 0, 0, 1, 0, 0, 0, 1)

_OBJ_MATERIAL = re.compile(rb"^usemtl[ \t]++(\S++)", re.MULTILINE)
_NAMED_FILE = re.compile(
    rb'(?:^[ \t]*+(?:mtllib|map_\w++|bump)[ \t]++|"uri"\s*+:\s*+")([^"\r\n]{1,255})', re.MULTILINE
)
_MAX_OBJ_MATERIALS = 256


class ModelLibrary:
    """A damaged file is reported to `files`."""

    def __init__(
        self,
        files: GameFileSystem,
        skins: ModelSkins,
        game: GameProfile,
        surface_types: Sequence[SurfaceType],
        assets: Assets,
        *,
        keeps_tools: bool,
    ) -> None:
        """The models' surface types are numbered after those given."""
        self._files, self._skins, self._game, self._keeps_tools = files, skins, game, keeps_tools
        self._assets = assets
        self._numbers = {each: number for number, each in enumerate(surface_types)}
        self.file = cache(self._find_file)
        self._surfaces, self._model = cache(self._read), cache(self._build)
        self._placed: set[ModelChoice] = set()  # Those whose UVs depend on where they stand.

    @property
    def surface_types(self) -> tuple[SurfaceType, ...]:
        return tuple(self._numbers)

    def number(self, surface_type: SurfaceType) -> int:
        return self._numbers.setdefault(replace(surface_type, on_model=True), len(self._numbers))

    def model(
        self, choice: ModelChoice, mode: RenderMode, shear: Matrix, placement: Floats
    ) -> Model | InterchangeModel | None:
        """`placement` is its entity's (4, 4) matrix. None if it has nothing to draw."""
        choice = replace(choice, chooser=Chooser.ENTITY, scale=())
        shared = self._model(choice, mode, shear, None)
        if choice in self._placed:
            return self._model(choice, mode, shear, tuple(placement.ravel().tolist()))
        return shared

    def _find_file(self, path: str) -> GameFile | None:
        return self._files.by_tail(path) or self._files.beside(self._files.map_file, path)

    def _read(self, path: str, name: str, variant: Variant) -> list[ModelSurface]:
        file = self.file(path)
        assert file is not None

        def companion(other: str) -> bytes:
            found = self._files.beside(file, other.rpartition("/")[2]) or self.file(other)
            return found.read() if found else b""

        with self._files.surviving(file.label):
            return read_model(ModelFile(name, file.read(), variant, companion))
        return []

    def _build(
        self, choice: ModelChoice, mode: RenderMode, shear: Matrix, placement: Matrix | None
    ) -> Model | InterchangeModel | None:
        file = self.file(choice.path)
        assert file is not None
        if file.name.endswith(INTERCHANGE_SUFFIXES):
            return self._interchange(file, choice, mode)
        surfaces, types = self._surfaces(choice.path, choice.name, choice.variant), []
        drawn = []
        for surface, texture in zip(
            surfaces, self._skins.textures(surfaces, choice, file), strict=True
        ):
            surface_type = self._classified(texture, mode) if texture else None
            if surface_type and (self._keeps_tools or not surface_type.tool):
                drawn.append(self._as_drawn(surface, surface_type, choice, shear, placement))
                types.append(self.number(surface_type))
        mesh: Mesh | None = model_mesh(drawn, types) if drawn else None
        return Model(choice.name, (mesh,)) if mesh else None

    def _as_drawn(
        self,
        surface: ModelSurface,
        surface_type: SurfaceType,
        choice: ModelChoice,
        shear: Matrix,
        placement: Matrix | None,
    ) -> ModelSurface:
        if self._game.models.tiles_materials:
            surface = tiled(surface)
        if choice.offset or shear != UNSHEARED:
            offset = np.nan_to_num(np.array(choice.offset or (0.0, 0.0, 0.0))).clip(-1e6, 1e6)
            surface = reshaped(surface, np.reshape(shear, (3, 3)), offset)
        shader = surface_type.texture.shader
        if shader.tc_gen:
            self._placed.add(choice)
        if shader.tc_gen or shader.tc_matrix:
            matrix = np.reshape(placement, (4, 4)) if placement else np.eye(4)
            points = transformed(matrix, surface.positions[surface.corners])
            surface = replace(surface, uvs=modified_uvs(surface.uvs, points, shader))
        return surface

    def _classified(self, texture: Texture, mode: RenderMode) -> SurfaceType:
        return classify_side(texture, None, Owner(False, mode), self._game.contents).surface

    def _named_files(self, file: GameFile, text: bytes) -> dict[str, bytes]:
        """Those in its folder or below: an OBJ's .mtl and that one's images, a glTF's buffers."""
        found: dict[str, bytes] = {}
        pending = _NAMED_FILE.findall(text)[:_MAX_OBJ_MATERIALS]
        while pending and len(found) < _MAX_OBJ_MATERIALS:
            name = unquote(pending.pop().decode(errors="replace")).replace("\\", "/")
            is_inside = re.fullmatch(r"(?:\w[\w .+-]*/)*\w[\w .+-]*", name)
            if is_inside and name not in found and (other := self._files.beside(file, name)):
                found[name] = other.read()
                pending += _NAMED_FILE.findall(found[name]) if other.name.endswith(".mtl") else []
        return found

    def _interchange(
        self, file: GameFile, choice: ModelChoice, mode: RenderMode
    ) -> InterchangeModel | None:
        with self._files.surviving(file.label):
            contents = {f"model.{file.name.rpartition('.')[2]}": (data := file.read())}
            if file.name.endswith((".obj", ".gltf")):
                contents |= self._named_files(file, data)
            used = _OBJ_MATERIAL.findall(data) if file.name.endswith(".obj") else []
            names = [n.decode(errors="replace") for n in dict.fromkeys(used)][:_MAX_OBJ_MATERIALS]
            shaders = (
                (
                    name,
                    Texture(name)
                    if self._assets.material(name)
                    else self._skins.shader(name, choice),
                )
                for name in names
            )
            return InterchangeModel(
                choice.name,
                contents,
                None if file.member else file.path,
                euler(*self._game.models.interchange_angles),
                {name: self.number(self._classified(t, mode)) for name, t in shaders if t},
            )
        return None
