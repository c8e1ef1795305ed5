"""Reads each model once, however many entities show it, and joins its surfaces into one mesh."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ...arrays import Bools, Floats, dot, starts_of, unit
from ...assets import Assets
from ...digests import digest
from ...files.disk import GameFile
from ...files.file_system import GameFileSystem
from ...formats.images.image import Image
from ...formats.models.interchange import INTERCHANGE_FORMATS, AbsentFileError, SafeCopy, safe_copy
from ...formats.models.model_formats import read_model
from ...formats.models.records import FLAT, SMOOTH, ModelFile, ModelSurface, Variant, uvs_of
from ...games.entities import RenderMode
from ...games.profile import GameProfile
from ...geometry.normals import smooth_normals
from ...geometry.rotations import euler, transformed
from ...geometry.surfaces import Surface, first_of_duplicates, have_repeats, weld
from ...materials.surface_types import EntityTraits, SurfaceType, classify_side
from ...materials.textures import Texture
from ...paths import path_parts
from ..brushes.vertex_mods import modified_uvs
from ..nodes import InterchangeModel, Mesh, Model
from .choices import ModelChoice, NameSource
from .skins import ModelSkins

# A corner normal within about a degree of its face's normal counts as flat.
_FLAT_COSINE = 0.9998
_DOUBLE_FACE_GAP = 0.02  # How far back-to-back faces are moved apart, in map units.

Matrix = tuple[float, ...]  # A matrix flattened row by row, so that it can be a cache key.
UNSHEARED: Matrix = (1, 0, 0, 0, 1, 0, 0, 0, 1)


def _model_mesh(surfaces: Sequence[ModelSurface], surface_types: Sequence[int]) -> Mesh | None:
    """Join a model's surfaces into one mesh. Return None if no face is a valid polygon."""
    parts = [
        Surface(each.positions, each.corners, starts_of(each.sizes), np.full(len(each.sizes), i))
        for i, each in enumerate(surfaces)
    ]
    whole = Surface.join(parts)
    # Blender rejects points, lines, and faces that use a vertex twice.
    kept = np.flatnonzero(~have_repeats(whole) & (whole.sizes >= 3))
    if not len(kept):
        return None
    corners = whole.corners_of(kept)
    whole = _separate_double_faces(whole.take(kept)).without_loose_vertices()
    uvs = np.vstack([each.uvs for each in surfaces])[corners]
    given = [np.zeros((len(s.corners), 3)) if s.normals is None else s.normals for s in surfaces]
    angles = np.array([each.shade_angle if each.normals is None else FLAT for each in surfaces])
    normals, smooth = _shading(whole, unit(np.vstack(given)[corners]), angles[whole.sources])
    slots, face_slots = np.unique(np.array(surface_types)[whole.sources], return_inverse=True)
    return Mesh(
        positions=whole.vertices,
        box=(*whole.vertices.min(axis=0).tolist(), *whole.vertices.max(axis=0).tolist()),
        corner_vertices=whole.corners,
        face_starts=whole.starts,
        uvs=uvs,
        normals=normals,
        smooth=smooth,
        surface_types=tuple(slots.tolist()),
        face_slots=face_slots,
    )


def _transformed_surface(surface: ModelSurface, matrix: Floats, offset: Floats) -> ModelSurface:
    """Offset a surface, and then transform it by a (3, 3) matrix that does not mirror."""
    normals = None if surface.normals is None else surface.normals @ np.linalg.pinv(matrix)
    return replace(surface, positions=(surface.positions + offset) @ matrix.T, normals=normals)


def _separate_double_faces(surface: Surface) -> Surface:
    """Move back-to-back faces, such as the two sides of a leaf, slightly apart.

    Otherwise Blender would drop one of the faces, or shade both black.
    """
    points = weld(
        surface.vertices, np.zeros(len(surface.vertices), np.int64), _DOUBLE_FACE_GAP / 2
    )[0]
    firsts = first_of_duplicates(replace(surface, corners=points[surface.corners]))
    if not len(doubles := np.flatnonzero(firsts != np.arange(len(surface)))):
        return surface
    rows, polygons = surface.corners_of(doubles), surface.take(doubles).polygons()
    moved = polygons.corners + _DOUBLE_FACE_GAP * polygons.planes().normals.repeat(
        polygons.sizes, axis=0
    )
    corners = surface.corners.copy()
    corners[rows] = len(surface.vertices) + np.arange(len(rows))
    return replace(surface, vertices=np.vstack([surface.vertices, moved]), corners=corners)


def _shading(surface: Surface, given: Floats, angles: Floats) -> tuple[Floats | None, Bools]:
    """Return the corner normals (None if all faces are flat) and a mask of the smooth faces."""
    polygons = surface.polygons()
    flat = polygons.planes().normals.repeat(surface.sizes, axis=0)
    normals = np.where(dot(given, flat)[:, np.newaxis] > 0, given, flat)
    if len(smoothed := np.flatnonzero(angles > FLAT)):
        rows = surface.corners_of(smoothed)
        # Smooth up to 90 degrees at most, or the two sides of a sheet would cancel out.
        limits = np.minimum(angles[smoothed], SMOOTH / 2)
        normals[rows] = smooth_normals(
            polygons.take(smoothed), flat[rows], surface.sources[smoothed], limits
        )
    is_bent = (dot(normals, flat) < _FLAT_COSINE) & flat.any(axis=1)
    smooth: Bools = np.logical_or.reduceat(is_bent, surface.starts[:-1])
    return normals if smooth.any() else None, smooth


class ModelLibrary:
    """Builds and caches models. Damaged files are reported to `files`."""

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
        """`surface_types` are the level's own. Those of the models are appended to them."""
        self._files, self._skins, self._game, self._keeps_tools = files, skins, game, keeps_tools
        self._assets = assets
        self._numbers = {each: number for number, each in enumerate(surface_types)}
        self.file = cache(self._find_file)
        self._surfaces, self._model = cache(self._read), cache(self._build)
        # Models whose shaders make UVs from world positions, so that copies cannot share a mesh.
        self._position_dependent: set[ModelChoice] = set()
        self._with_sprites: set[ModelChoice] = set()

    @property
    def surface_types(self) -> tuple[SurfaceType, ...]:
        return tuple(self._numbers)

    def number(self, surface_type: SurfaceType) -> int:
        return self._numbers.setdefault(replace(surface_type, on_model=True), len(self._numbers))

    def model(
        self, choice: ModelChoice, mode: RenderMode, shear: Matrix, placement: Floats
    ) -> Model | InterchangeModel | None:
        """Return the model to show at the (4, 4) `placement`, or None if it has nothing to draw."""
        choice = replace(choice, name_source=NameSource.ENTITY, scale=())
        shared = self._model(choice, mode, shear, None)
        if choice in self._position_dependent:
            return self._model(choice, mode, shear, tuple(placement.ravel().tolist()))
        if isinstance(shared, Model) and choice in self._with_sprites:
            return replace(
                shared, rotation=tuple((placement[:3, :3].ravel().round(3) + 0).tolist())
            )
        return shared

    def _find_file(self, path: str) -> GameFile | None:
        files = self._files
        file = files.by_tail(path) or files.beside(files.map_file, path)
        if file is None and files.is_outside(files.map_file, path):
            files.report(f"the model {path} {files.why_not_read(files.map_file, path)}")
        return file

    def _read(self, path: str, name: str, variant: Variant) -> list[ModelSurface]:
        file = self.file(path)
        assert file is not None

        def companion(other: str) -> bytes:
            found = self._files.beside(file, other.rpartition("/")[2]) or self.file(other)
            return found.read() if found else b""

        with self._files.reporting_errors(file.label):
            return read_model(ModelFile(name, file.read(), variant, companion))
        return []

    def _build(
        self, choice: ModelChoice, mode: RenderMode, shear: Matrix, placement: Matrix | None
    ) -> Model | InterchangeModel | None:
        file = self.file(choice.path)
        assert file is not None
        if file.name.endswith(tuple(INTERCHANGE_FORMATS)):
            return self._interchange(file, choice, mode)
        surfaces = self._surfaces(choice.path, choice.name, choice.variant)
        drawn: list[tuple[ModelSurface, int]] = []
        clipping: list[tuple[ModelSurface, int]] = []
        textures = self._skins.textures(surfaces, choice, file)
        for surface, texture in zip(surfaces, textures, strict=True):
            if texture is None:
                continue
            surface_type = self._classified(texture, mode)
            is_drawn = self._keeps_tools or not surface_type.tool
            if is_drawn or texture.shader.clips_model:
                placed = self._as_drawn(surface, surface_type, choice, shear, placement)
                (drawn if is_drawn else clipping).append((placed, self.number(surface_type)))
        model = Model(choice.name, _joined(drawn), _joined(clipping))
        return model if model.meshes or model.clip_meshes else None

    def _as_drawn(
        self,
        surface: ModelSurface,
        surface_type: SurfaceType,
        choice: ModelChoice,
        shear: Matrix,
        placement: Matrix | None,
    ) -> ModelSurface:
        if self._game.models.tiles_materials and (tiling := surface.uv_matrix) is not None:
            st = uvs_of(surface.uvs) @ tiling[:, :2].T + tiling[:, 2]
            surface = replace(surface, uvs=uvs_of(st))
        if choice.offset or choice.unit != 1 or shear != UNSHEARED:
            offset = np.nan_to_num(np.array(choice.offset or (0.0, 0.0, 0.0))).clip(-1e6, 1e6)
            surface = _transformed_surface(surface, np.reshape(shear, (3, 3)) * choice.unit, offset)
        shader = surface_type.texture.shader
        if shader.sprite:
            self._with_sprites.add(choice)
        if shader.tc_gen:
            self._position_dependent.add(choice)
        if shader.tc_gen or shader.tc_matrix:
            matrix = np.reshape(placement, (4, 4)) if placement else np.eye(4)
            points = transformed(matrix, surface.positions[surface.corners])
            surface = replace(surface, uvs=modified_uvs(surface.uvs, points, shader))
        return surface

    def _classified(self, texture: Texture, mode: RenderMode) -> SurfaceType:
        return classify_side(texture, None, EntityTraits(False, mode), self._game.contents).surface

    def _interchange(
        self, file: GameFile, choice: ModelChoice, mode: RenderMode
    ) -> InterchangeModel | None:
        sources: dict[str, bytes] = {}

        def companion(path: str) -> bytes:
            found = self._companion(file, choice.name, path)
            return sources.setdefault(found.label, found.read()) if found else b""

        with self._files.reporting_errors(file.label):
            data = file.read()
            try:
                copy = safe_copy(ModelFile(file.name, data, companion=companion))
            except AbsentFileError as error:
                self._report_unread(file, str(error))
                return None
            images = [self._skins.image(each.paths, choice, file) for each in copy.images]
            textures = self._game_textures(copy, images, choice, file)
            for reference, image in zip(copy.images, images, strict=True):
                if not (image or reference.is_embedded or reference.material in textures):
                    self._report_unread(file, *reference.paths)
            for path in copy.absent:
                if self._files.is_outside(file, path) or not textures:
                    self._report_unread(file, path)
            matrix = euler(*self._game.models.interchange_angles) * choice.unit
            contents = (each.content() for each in dict.fromkeys(images[::-1]) if each)
            return InterchangeModel(
                choice.name,
                file.label,
                digest(data, *sources.values(), *contents, matrix.round(7)),
                copy,
                tuple(images),
                frozenset(
                    image
                    for reference, image in zip(copy.images, images, strict=True)
                    if reference.is_base_colour and image and self._skins.is_see_through(image)
                ),
                matrix,
                {name: self.number(self._classified(t, mode)) for name, t in textures.items()},
            )
        return None

    def _game_textures(
        self, copy: SafeCopy, images: list[Image | None], choice: ModelChoice, file: GameFile
    ) -> dict[str, Texture]:
        """Find the game textures that replace an OBJ's materials, by material name."""
        colours = {
            reference.material: (reference.paths, image)
            for reference, image in zip(copy.images, images, strict=True)
            if reference.is_base_colour
        }
        textures = {}
        for name in copy.materials:
            paths, image = colours.get(name, ((), None))
            is_outside = any(self._files.is_outside(file, path) for path in paths)
            texture = (
                Texture(name) if self._assets.material(name) else self._skins.shader(name, choice)
            )
            if not (texture or image or is_outside):
                texture = self._skins.named([*paths, name], choice, file)
            if texture:
                textures[name] = texture
        return textures

    def _companion(self, file: GameFile, name: str, path: str) -> GameFile | None:
        """Find a file that a model refers to, in the model's folder or in the game's folders."""
        files, folder = self._files, name.rpartition("/")[0]
        return (
            files.beside(file, path)
            or next(files.find(f"{folder}/{path}"), None)
            or files.by_tail(path)
            or files.beside(file, "".join(path_parts(path)[-1:]))
        )

    def _report_unread(self, model: GameFile, *paths: str) -> None:
        """Report a file that a model refers to as missing, unless one of `paths` exists."""
        files = self._files
        if not any(files.referred_to(model, path) for path in paths):
            path = next((each for each in paths if files.is_outside(model, each)), paths[0])
            files.report(f"{model.label} names {path}, which {files.why_not_read(model, path)}")


def _joined(surfaces: list[tuple[ModelSurface, int]]) -> tuple[Mesh, ...]:
    """Join (surface, surface type) pairs into one mesh. Returns `(mesh,)`, or `()` if empty."""
    mesh = _model_mesh(*zip(*surfaces, strict=True)) if surfaces else None
    return (mesh,) if mesh else ()
