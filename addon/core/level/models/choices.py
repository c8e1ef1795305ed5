"""Which model an entity asks for: by its own keys, by its definition, or as a stock class."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache

from ...files.classes import ClassLibrary
from ...formats.definitions.decls import read_model_def, read_skin
from ...formats.definitions.expressions import Expression, Value, number_of, text_of
from ...formats.definitions.records import EntityClass
from ...formats.images.image_formats import IMAGE_SUFFIXES
from ...formats.map.records import Entity
from ...formats.models.records import Variant
from ...games.entities import MAX_VALUE, GameEntity
from ...games.models import ModelRules, is_marker
from ...paths import path_parts

# Brushes of the map itself, particles, and the editor's icons.
_NO_MODEL = re.compile(r"\*.*|.*\.prt|.*\beditor/.*", re.DOTALL)
_MAX_INHERITED = 16
_UNKNOWN = EntityClass()


class Chooser(Enum):
    ENTITY = auto()
    DEFINITION = auto()
    STOCK = auto()


@dataclass(frozen=True, slots=True)
class ModelChoice:
    path: str  # As written.
    chooser: Chooser
    variant: Variant
    skin_name: str = ""  # Where a skin is no number.
    # Shaders, and those that take their place. The first that fits counts. A * is any start.
    remaps: tuple[tuple[str, str], ...] = ()
    scale: tuple[float, ...] = ()  # The definition's, in place of the entity's.
    offset: tuple[float, ...] = ()
    unit: float = 1.0  # Map units for each unit of the model's file.

    @property
    def name(self) -> str:
        return "/".join(path_parts(self.path))


class ModelChoices:
    def __init__(
        self, classes: ClassLibrary, rules: ModelRules, worldspawn: Entity, unit: float
    ) -> None:
        """`unit` is the game's scale for models, if its configuration does not give one."""
        self._classes, self._rules, self._unit = classes, rules, unit
        self._world: Value = {key.strip().lower(): value for key, value in worldspawn.pairs}
        self._declared = cache(self._with_declarations)

    def of(self, entity: GameEntity, *, has_brushes: bool) -> Iterator[ModelChoice]:
        """Best first. One of the entity's own is the last: nothing stands in for that."""
        for choice in self._choices(entity, has_brushes=has_brushes):
            name = choice.name
            if name and not _NO_MODEL.fullmatch(name) and not name.endswith(IMAGE_SUFFIXES):
                yield self._declared(choice if choice.scale else self._scaled(choice, entity))

    def _scaled(self, choice: ModelChoice, entity: GameEntity) -> ModelChoice:
        """With the game's scale. One that is the same for all entities goes into the mesh."""
        asked: list[str] = []

        def value_of(key: str) -> Value:
            asked.append(key)
            return entity.get(key) or None

        configured = self._classes.model_scale
        scale = _scale(configured(value_of)) if configured else ()
        if not scale:
            return replace(choice, unit=1.0 if asked else self._unit)
        is_unit = not asked and len(set(scale)) == 1 and scale[0] > 0
        return replace(choice, unit=scale[0]) if is_unit else replace(choice, scale=scale)

    def _choices(self, entity: GameEntity, *, has_brushes: bool) -> Iterator[ModelChoice]:
        rules, defined = self._rules, self._classes.find(entity.get("classname")) or _UNKNOWN
        asked: set[str] = set()

        def value_of(key: str) -> Value:
            asked.add(key)
            default = defined.keys[key].default if key in defined.keys else ""
            return self._world if key == "worldspawn" else entity.get(key) or default or None

        def evaluated(model: Expression | None, chooser: Chooser) -> list[ModelChoice]:
            return [_choice(model(value_of), chooser, entity)] if model else []

        keys = (rules.brush_model_key,) if has_brushes else rules.model_keys
        own = next(filter(None, map(entity.get, keys)), "")
        if has_brushes:
            yield from [_choice(own, Chooser.ENTITY, entity)] if own else ()
            return
        if not is_marker(entity.classname):
            by_class = evaluated(defined.model, Chooser.DEFINITION)
            if own and not (asked.intersection(keys) and by_class[0].path):
                yield _choice(own, Chooser.ENTITY, entity)
                return
            yield from by_class
            if own:
                return
            if not by_class:
                skin = value_of("skin")
                yield _choice({"path": value_of("model"), "skin": skin}, Chooser.DEFINITION, entity)
        yield from evaluated(rules.classes.get(entity.classname, _UNKNOWN).model, Chooser.STOCK)

    def _with_declarations(self, choice: ModelChoice) -> ModelChoice:
        """In Doom 3, a model and a skin may each be the name of a declaration."""
        name, mesh = choice.name, ""
        for _ in range(_MAX_INHERITED):
            if (text := self._classes.model_def(name)) is None:
                break
            name, own_mesh, skin, offset = read_model_def(text)
            mesh = mesh or own_mesh
            choice = replace(
                choice, skin_name=choice.skin_name or skin, offset=choice.offset or offset
            )
        skin_name = "/".join(path_parts(choice.skin_name))
        remaps = read_skin(self._classes.skin(skin_name) or "") if skin_name else []
        return replace(choice, path=mesh or choice.path, remaps=(*choice.remaps, *remaps))


def _choice(said: Value, chooser: Chooser, entity: GameEntity) -> ModelChoice:
    """From a path, or from a map that has one. The entity's keys say what that leaves open."""
    given = said if isinstance(said, dict) else {"path": said}

    def setting(name: str) -> Value:
        value = given.get(name)
        return entity.get(f"_{name}") or entity.get(name) if value is None else value

    skin, frame, body = map(setting, ("skin", "frame", "body"))
    is_number = re.fullmatch(r"[-+.\d]*", text_of(skin))
    return ModelChoice(
        text_of(given.get("path")).strip().removeprefix(":"),
        chooser,
        Variant(*(int(number_of(each)) for each in (skin, frame, body))),
        "" if is_number else text_of(skin),
        _remaps(entity),
        _scale(given.get("scale")),
    )


def _scale(said: Value) -> tuple[float, ...]:
    """One number or three, as such or as text. Of a list of others, the first that is one."""
    if isinstance(said, list) and not (len(said) == 3 and all(type(s) is float for s in said)):
        return next(filter(None, (_scale(s) for s in said)), ())
    numbers = [
        number_of(each) for each in (said if isinstance(said, list) else text_of(said).split())
    ]
    is_usable = len(numbers) in (1, 3) and all(0 < abs(each) <= MAX_VALUE for each in numbers)
    return tuple(numbers * 3)[:3] if is_usable else ()


def _remaps(entity: GameEntity) -> tuple[tuple[str, str], ...]:
    """q3map2 takes the longest that a shader's name ends with."""
    remaps = []
    for key, value in entity.record.pairs:
        if key[:6].lower() == "_remap" and value.strip():
            old, _, new = (part.strip() for part in value.partition(";"))
            if old and new:
                remaps.append(("*" + "/".join(path_parts(old.removeprefix("*"))), new))
            else:
                entity.report(key.lower(), "but needs two shaders with a ; between them; ignored")
    return tuple(sorted(remaps, key=lambda pair: -len(pair[0])))
