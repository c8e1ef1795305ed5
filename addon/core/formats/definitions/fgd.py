"""Parses the .fgd files of Worldcraft, Hammer, J.A.C.K. and TrenchBroom."""

import re
from collections import deque
from dataclasses import dataclass, field, replace
from itertools import pairwise

from .expressions import parse_expression
from .records import (
    KEY_TYPES,
    ClassKind,
    Declaration,
    DefinitionFile,
    EntityClass,
    Include,
    KeyDefinition,
    KeyType,
    box_of_words,
)

# The file is split at each line that starts with `@`, and the parts are parsed separately. So an
# unclosed quote or bracket breaks only one class.
_START = re.compile(r"^[ \t]*+@(?=\w)", re.MULTILINE)
_TOKEN = re.compile(
    r'//[^\n]*+|"(?:\\"(?!\s*+(?:[:=+)\]\[]|$))|[^"])*+"|[][():=+,]|(?:[^][\s():=+,"/]|/(?!/))++|"',
    re.MULTILINE,
)
_MODEL_HELPERS = ("model", "studio", "studioprop", "sprite")
_BIT, _INTEGER, _FLOAT = map(re.compile, ("[0-9]{1,10}", "-?[0-9]+", r"-?[0-9]*\.?[0-9]+"))
_KINDS = {"@baseclass": ClassKind.BASE, "@solidclass": ClassKind.BRUSH}


def read_fgd(text: str) -> DefinitionFile:
    file = DefinitionFile()
    for start, end in pairwise([0, *(each.start() for each in _START.finditer(text)), len(text)]):
        tokens = _Tokens(text, start, end)
        while word := tokens.take().lower():
            if word == "@include":
                file.statements.append(Include(tokens.take().strip('"')))
            elif word.startswith("@") and word.endswith("class"):
                _read_class(tokens, _KINDS.get(word, ClassKind.POINT), file)
    return file


class _Tokens:
    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self.position = text, start
        found = _TOKEN.finditer(text, start, end)
        self._left = deque(each for each in found if not each[0].startswith("//"))

    def peek(self, ahead: int = 0) -> str:
        return self._left[ahead][0] if ahead < len(self._left) else ""

    def take(self) -> str:
        if not self._left:
            return ""
        self.position = self._left[0].start()
        return self._left.popleft()[0]

    def accept(self, wanted: str) -> bool:
        return self.peek() == wanted and bool(self.take())

    def word(self, what: str) -> str:
        """Read a word or a quoted string, joining strings that are continued with `+`."""
        word = self.take()
        if word in '[]():=+,"':
            raise ValueError(f"expected {what} and found {word or 'the end'}")
        parts = [word]
        while self.peek() == "+" and self.peek(1).startswith('"'):
            self.take()
            parts.append(self.take())
        return "".join(part[1:-1] if part.startswith('"') else part for part in parts)

    def arguments(self) -> str:
        """Read the text inside the next parentheses. Return "" if the next token is not `(`."""
        if not self.accept("("):
            return ""
        start, depth = self.position + 1, 1
        while depth:
            if not (token := self.take()):
                raise ValueError("a ( is never closed")
            depth += (token == "(") - (token == ")")
        return self._text[start : self.position]

    def fields(self) -> list[str]:
        """Read a list of the form `: value : value`. An omitted value is returned as ""."""
        fields = []
        while self.accept(":"):
            is_left_out = self.peek() in ":=[]" or self.peek(1) == "("
            fields.append("" if is_left_out else self.word("a value"))
        return fields


@dataclass
class _ClassBody:
    """The fields of an `EntityClass` that its keys fill in."""

    keys: dict[str, KeyDefinition] = field(default_factory=dict)
    types: dict[str, KeyType] = field(default_factory=dict)
    flags: dict[int, str] = field(default_factory=dict)
    default_flags: int = 0


def _read_class(tokens: _Tokens, kind: ClassKind, file: DefinitionFile) -> None:
    """Parse one class into `file`. On a syntax error, keep the part already read."""
    name, entity_class, body = "a class", None, _ClassBody()
    try:
        helpers = []
        while not tokens.accept("="):
            if not tokens.accept(","):
                helpers.append((tokens.word("=").lower(), tokens.arguments(), tokens.position))
        name = tokens.word("a name")
        entity_class = EntityClass(description=_sentences(tokens.fields()))
        for helper, arguments, position in helpers:
            try:
                entity_class = with_helper(entity_class, helper, arguments)
            except ValueError as error:
                file.faults.append((position, f"{name}, in its {helper}: {error}"))
        if tokens.accept("["):
            while not tokens.accept("]"):
                _read_key(tokens, body)
    except ValueError as error:
        file.faults.append((tokens.position, f"{name}: {error}"))
    if entity_class:
        file.statements.append(Declaration(name, kind, replace(entity_class, **vars(body))))


def with_helper(entity_class: EntityClass, helper: str, arguments: str) -> EntityClass:
    """Apply an FGD helper, such as `size(...)` or `model(...)`. Raise `ValueError` if it is bad."""
    words = arguments.replace(",", " ").replace('"', " ").split()
    if helper == "base":
        return replace(entity_class, bases=(*entity_class.bases, *words))
    if helper == "size":
        return replace(entity_class, box=box_of_words(words))
    if helper in _MODEL_HELPERS:
        # If the helper has no arguments, editors show the model in the entity's `model` key.
        return replace(entity_class, model=parse_expression(arguments.strip() or "model"))
    return entity_class


def _read_key(tokens: _Tokens, body: _ClassBody) -> None:
    name = tokens.word("a key or ]").lower()
    if is_signal := name in ("input", "output") and tokens.peek() != "(":
        tokens.take()
    type_name = tokens.arguments().strip().lower()
    while tokens.peek().lower() in ("readonly", "report", "*") and tokens.peek(1) != "(":
        tokens.take()
    label, default, *more = [*tokens.fields(), "", ""]
    rows = []  # Each choice's value and label. A flag also has its default, 0 or 1.
    if tokens.accept("=") | tokens.accept("["):
        tokens.accept("[")
        while not tokens.accept("]"):
            rows.append([tokens.word("a choice or ]"), *tokens.fields(), "", ""][:3])
    bits = [(int(bit), text, is_set) for bit, text, is_set in rows if _BIT.fullmatch(bit)]
    set_bits = sum({bit for bit, _, is_set in bits if is_set not in ("", "0")})
    if name == "spawnflags":
        body.flags |= {bit: text for bit, text, _ in bits}
        body.default_flags |= set_bits
    elif not is_signal:
        default = default or (str(set_bits) if type_name == "flags" else "")
        choices = tuple((value, text) for value, text, _ in rows)
        body.keys[name] = KeyDefinition(_sentences([label, *more]), default, choices)
        body.types[name] = KEY_TYPES.get(type_name) or _type_of_choices([row[0] for row in rows])


def _type_of_choices(values: list[str]) -> KeyType:
    for pattern, key_type in ((_INTEGER, KeyType.INTEGER), (_FLOAT, KeyType.FLOAT)):
        if values and all(map(pattern.fullmatch, values)):
            return key_type
    return KeyType.TEXT


def _sentences(parts: list[str]) -> str:
    texts = (" ".join(part.replace("\\n", " ").replace('\\"', '"').split()) for part in parts)
    return ": ".join(dict.fromkeys(filter(None, texts)))
