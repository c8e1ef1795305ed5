"""Parses a map's entities, keys, brushes and patches. Broken ones are reported and skipped."""

import re
from dataclasses import fields, replace

import numpy as np

from ...arrays import Floats
from ...problems import ProblemKind
from ..text import decode_exactly
from .lexer import DECIMAL, END_OF_WORD, GAP, SPACES, Lexer, MapSyntaxError, rest_of_name
from .records import Brushes, Entity, MapFile, Pair, Patch, Spans
from .side_table import KnownSides, SideTable
from .sides import read_side, skip_to_next_side

# A `\"` ends a Windows path, and is not an escaped quote, if one of these follows: the end of the
# line or of the entity, a comment, the next brush, or the next pair.
_AFTER_VALUE = r'[ \t]*+(?:[\n}]|\Z|/[/*]|\{\s*+[(bp])|[ \t]++"[^"\n]*+"[ \t]*+"'
_ESCAPED_TEXT = rf'(?:[^"\\]++|\\\\|\\"(?!{_AFTER_VALUE})|\\)*+'

_KEY = re.compile(r'"((?:[^"\\\n]++|\\"(?![ \t]*+")|\\)*+)"')
_VALUE = re.compile(f'"({_ESCAPED_TEXT})"')
_VALUE_WITHOUT_ESCAPES = re.compile(r'"([^"]*+)"')
_BARE_VALUE = re.compile(rf'[ \t]++(?![;#]|/[/*])([^{SPACES}"{{}}](?:(?!//)[^\n"{{}}])*)(?<!\s)')
_UNCLOSED_VALUE = re.compile(r'"([^\n]*+)')
_END_OF_WORD = re.compile(END_OF_WORD)
_PAIR_ON_NEXT_LINE = re.compile(r'[ \t]*+\n\s*+"[^"\n]*+"[ \t]*+"[^"\n]*+"[ \t]*+\n')
# A fast path for key/value pairs with no backslash, line break or invalid UTF-8, which is nearly
# all of them.
_PLAIN_STRING = r'"([^"\\\n\udc80-\udcff]*+)"'
PLAIN_PAIR = re.compile(rf"[\n ]*+({_PLAIN_STRING} {_PLAIN_STRING})")

# The most control points in each direction. Quake 3's editors stop at 31, and Doom 3's at 99.
_MAX_PATCH_SIZE = 255
# The most segments per 3 x 3 Bezier section of a patch, in each direction.
MAX_SUBDIVISIONS = 64

# Medal of Honor adds words to a patch's header.
_REST_OF_HEADER = re.compile(r"[^(){}]*")
_SPACED_NAME = re.compile(r"(?![ \t]*+\()" + rest_of_name(r"\n\s*+\("))

_VERSION = re.compile(rf"{GAP}(?i:version){GAP}([0-9]{{1,9}})(?:\.[0-9]*)?(?!{DECIMAL})")
_EDITOR_GAME = re.compile(r"^\ufeff?[ \t]*//[ \t]*Game:[ \t]*(.*?)[ \t]*$", re.MULTILINE)
_KEYWORD = re.compile(rf"([A-Za-z]\w*+){GAP}\{{")
_PRIMITIVE_START = re.compile(rf"\{{{GAP}(?:\(|[A-Za-z]\w*+{GAP}\{{)")
_NEXT_BRUSH = re.compile(rf"{GAP}(\{{)[ \t\n]*+(?=\()")
_ENTITY_START = re.compile(rf'\{{{GAP}"')
_BLOCK_PART = re.compile(rf'"[^"\n]*"|[{{}}]?[^{SPACES}{{}}("/]+|[\s\S]')

_BRUSH_KEYWORDS = ("brushdef", "brushdef2", "brushdef3")
_PATCH_KEYWORDS = ("patchdef2", "patchdef3", "patchdefws", "patchdef2ws", "patchdef3ws")
# A save that was interrupted can leave NUL bytes in the file. Four in a row count as damage; one or
# two may be a tool's string terminator.
_NUL_RUN = "\0" * 4
# The temporary entity index of brushes and patches that stand outside any entity.
_NO_ENTITY = -1


def _read_pair(lexer: Lexer, *, has_escapes: bool) -> Pair | None:
    """Read the key/value pair at the cursor, keeping any escapes. Report it if it is broken."""
    line = lexer.line
    match = lexer.take(_KEY)
    if match is None:
        lexer.report(f"the key {lexer.skip_line()} has no closing quote; skipped")
        return None
    key = lexer.text_of(match, 1)
    if bare := lexer.take(_BARE_VALUE):
        return key, lexer.text_of(bare, 1)
    if lexer.sees(_PAIR_ON_NEXT_LINE) or lexer.peek() != '"':
        lexer.report(f'the key "{key[:60]}" has no value', line)
        return key, ""

    start = lexer.position
    value = lexer.take(_VALUE if has_escapes else _VALUE_WITHOUT_ESCAPES)
    # A value may span lines. But if a word directly follows the closing quote of such a value,
    # that quote really opens the next key, and the value was never closed.
    if value and ("\n" not in value[1] or lexer.sees(_END_OF_WORD)):
        return key, lexer.text_of(value, 1)
    lexer.position = start
    value = lexer.take(_UNCLOSED_VALUE)
    lexer.report(f'the value of "{key[:60]}" has no closing quote; read to the end of its line')
    return key, lexer.text_of(value, 1) if value else ""


def _read_patch(lexer: Lexer, keyword: str) -> tuple[str, Floats, tuple[int, int] | None]:
    """Read a patch's texture, its (m, n, 5) control points and any fixed subdivisions."""
    texture = lexer.name(_SPACED_NAME)
    is_fixed, has_colours = "3" in keyword, keyword.endswith("ws")
    header = lexer.shape("( n n n n" if is_fixed else "( n n")
    if not all(3 <= size <= _MAX_PATCH_SIZE and size % 2 == 1 for size in header[:2]):
        raise MapSyntaxError(
            f"its size is {header[0]:g} x {header[1]:g}, "
            f"but each must be odd and from 3 to {_MAX_PATCH_SIZE}"
        )
    if not all(count <= MAX_SUBDIVISIONS for count in header[2:]):
        raise MapSyntaxError(f"it asks for more than {MAX_SUBDIVISIONS} subdivisions")

    lexer.numbers()
    lexer.take(_REST_OF_HEADER)
    lexer.shape(") (")
    rows = []
    for _ in range(int(header[0])):
        lexer.shape("(")
        rows.append([_control_point(lexer, has_colours=has_colours) for _ in range(int(header[1]))])
        lexer.shape(")")
    lexer.shape(")")
    is_fixed = is_fixed and (any(header[2:]) or not has_colours)
    subdivisions = (int(max(header[2], 1)), int(max(header[3], 1))) if is_fixed else None
    return texture, np.array(rows), subdivisions


def _control_point(lexer: Lexer, *, has_colours: bool) -> list[float]:
    if not has_colours:
        return lexer.shape("( n n n n n )")
    point = lexer.shape("( n n n n n")
    lexer.numbers()
    lexer.shape(")")
    return point


def parse_map(data: bytes, known: KnownSides | None = None) -> MapFile:
    """Parse a map in any dialect, or in a mix of dialects."""
    return _Parser(decode_exactly(data), known or KnownSides()).parse()


class _Parser:
    def __init__(self, text: str, known: KnownSides) -> None:
        self._text, self._lexer = text, Lexer(text)
        version = self._lexer.take(_VERSION)
        self._version = int(version[1]) if version else None
        self._entities: list[Entity] = []
        self._brushes: list[tuple[int, int]] = []  # (entity, line)
        self._sides = SideTable(known)
        self._patches: list[tuple[int, int, str, Floats, tuple[int, int] | None]] = []
        # Start and end offsets in the text, by the name of their field in `Spans`.
        self._spans: dict[str, list[int]] = {each.name: [] for each in fields(Spans)}
        self._first_loose_line = 0
        self._is_cut_short = False

    def parse(self) -> MapFile:
        lexer = self._lexer
        while next_up := lexer.peek():
            if lexer.sees(_PRIMITIVE_START):
                self._first_loose_line = self._first_loose_line or lexer.line
                self._primitive(_NO_ENTITY)
            elif next_up == "{":
                self._entity()
            elif next_up == '"':
                lexer.report("this entity has no opening '{'")
                self._entity()
            else:
                self._skip_stray_text("outside any entity", until='{"')
        return self._finish()

    def _entity(self) -> None:
        lexer, line, start = self._lexer, self._lexer.line, self._lexer.position
        lexer.try_shape("{")
        pairs: list[Pair] = []
        while (next_up := lexer.peek()) != "}":
            if next_up == '"':
                pairs += self._pairs()
            elif not next_up:
                self._report_end("entity", line)
                break
            elif lexer.sees(_NEXT_BRUSH):
                self._consecutive_brushes(len(self._entities))
            elif lexer.sees(_ENTITY_START):
                lexer.report("this entity has no closing '}'", line)
                break
            elif next_up in "{(":
                self._primitive(len(self._entities))
            else:
                self._skip_stray_text("in an entity", until='{}("')
        else:
            lexer.step()
        self._entities.append(Entity(line, tuple(pairs)))
        self._spans["entities"] += start, lexer.end_of_last

    def _pairs(self) -> list[Pair]:
        """Read consecutive pairs that match `PLAIN_PAIR`. If none does, read one pair slowly."""
        lexer, start, spans = self._lexer, self._lexer.position, self._spans["pairs"]
        pairs: list[Pair] = []
        while plain := lexer.take(PLAIN_PAIR):
            pairs.append((plain[2], plain[3]))
            spans += plain.span(1)
        if not pairs and (pair := _read_pair(lexer, has_escapes=self._version is None)):
            pairs.append(pair)
            spans += start, lexer.end_of_last
        return pairs

    def _consecutive_brushes(self, entity: int) -> None:
        """Read consecutive ordinary brushes. This is the fast path of `_primitive`."""
        lexer, spans = self._lexer, self._spans["brushes"]
        while opening := _NEXT_BRUSH.match(lexer.text, lexer.position):
            lexer.position = start = opening.start(1)
            line, lexer.position, index = lexer.line, opening.end(), len(self._brushes)
            if self._sides.take_in_bulk(lexer, index) and lexer.text[lexer.position] == "}":
                lexer.step()
                self._brushes.append((entity, line))
            else:
                self._brush(entity, line)
            if len(self._brushes) > index:
                spans += start, lexer.end_of_last

    def _primitive(self, entity: int) -> None:
        start, brushes, patches = self._lexer.position, len(self._brushes), len(self._patches)
        self._block(entity)
        if len(self._brushes) > brushes:
            self._spans["brushes"] += start, self._lexer.end_of_last
        elif len(self._patches) > patches:
            self._spans["patches"] += start, self._lexer.end_of_last

    def _block(self, entity: int) -> None:
        lexer, line = self._lexer, self._lexer.line
        if lexer.text[lexer.position] == "{":
            lexer.step()
        else:
            lexer.report("this brush has no opening '{'")
        keyword = lexer.take(_KEYWORD) if lexer.peek() != "(" else None
        if keyword is None:
            self._brush(entity, line)
            return
        if keyword[1].lower() in _BRUSH_KEYWORDS:
            self._brush(entity, line)
        elif keyword[1].lower() in _PATCH_KEYWORDS:
            self._patch(entity, line, keyword[1].lower())
        else:
            lexer.report(
                f"{keyword[1][:40]} skipped: it is no kind of brush or patch",
                line,
                ProblemKind.UNSUPPORTED,
            )
            self._skip_block(line)
        if lexer.try_shape("}") is None and lexer.peek():
            lexer.report(f"this {keyword[1][:40]} has no closing '}}'", line)

    def _brush(self, entity: int, line: int) -> None:
        lexer, index = self._lexer, len(self._brushes)
        while (next_up := lexer.peek()) != "}":
            if next_up == "(":
                if not self._sides.take_in_bulk(lexer, index):
                    side_line, start = lexer.line, lexer.position
                    if side := read_side(lexer):
                        self._sides.add(side, index, side_line, (start, lexer.end_of_last))
            elif next_up == '"':
                # Skip the key/value pairs that some editors store inside a brush.
                _read_pair(lexer, has_escapes=False)
            elif not next_up:
                # Drop the brush: the sides read so far may enclose a larger solid than was meant.
                self._report_end("brush", line)
                return
            elif next_up == "{":
                lexer.report("this brush has no closing '}'", line)
                break
            else:
                lexer.report(f"text skipped: {lexer.unexpected('a face')}")
                skip_to_next_side(lexer)
        else:
            lexer.step()
        self._brushes.append((entity, line))

    def _patch(self, entity: int, line: int, keyword: str) -> None:
        try:
            self._patches.append((entity, line, *_read_patch(self._lexer, keyword)))
        except MapSyntaxError as error:
            if self._lexer.peek():
                self._lexer.report(f"patch skipped: {error}")
        self._skip_block(line)

    def _skip_block(self, line: int) -> None:
        """Move past the `}` that closes the block around the cursor."""
        depth = 1
        while depth:
            self._lexer.peek()
            part = self._lexer.take(_BLOCK_PART)
            if part is None:
                self._report_end("patch", line)
                return
            depth += (part[0] == "{") - (part[0] == "}")

    def _skip_stray_text(self, place: str, until: str) -> None:
        lexer, line = self._lexer, self._lexer.line
        lexer.report(f"text {place} skipped: {lexer.skip_line()!r}", line)
        while lexer.peek() not in until:
            lexer.skip_line()

    def _report_end(self, what: str, line: int) -> None:
        if not self._is_cut_short:
            self._is_cut_short = True
            self._lexer.report(
                f"the file ends inside the {what} that starts on line {line}; "
                "what came before is kept",
                self._lexer.text.rstrip().count("\n") + 1,
            )

    def _report_unwritten(self) -> None:
        """Report a run of NULs, which an interrupted save leaves in place of the text."""
        text = self._lexer.text
        start = text.find(_NUL_RUN)
        # NULs after a Ctrl-Z are not damage: DOS pads complete files that way.
        if start >= 0 and text[start - 1] != "\x1a" and not self._is_cut_short:
            self._is_cut_short = True
            message = "the file is only half written: NUL bytes stand here in place of its text"
            self._lexer.report(message, text.count("\n", 0, start) + 1)

    def _finish(self) -> MapFile:
        lexer, entities = self._lexer, self._entities
        self._report_unwritten()
        loose = len(entities)
        if self._first_loose_line:
            if entities:
                message = "brushes outside any entity are added to the world"
                lexer.report(message, self._first_loose_line)
            entities.append(Entity(self._first_loose_line, (("classname", "worldspawn"),)))
            for name in ("entities", "pairs"):
                self._spans[name] += [len(lexer.text)] * 2
        owners, lines = np.array(self._brushes, dtype=np.int64).reshape(-1, 2).T
        sides, names, side_spans = self._sides.finish(len(self._brushes))

        # Games ignore the case of texture names, so "WALL1" and "wall1" become one texture, spelled
        # as it first appears.
        textures: dict[str, tuple[int, str]] = {}

        def number(name: str) -> int:
            return textures.setdefault(name.lower(), (len(textures), name))[0]

        renumbered = np.array([number(name) for name in names], dtype=np.int64)
        patches = tuple(
            Patch(
                loose if entity == _NO_ENTITY else entity, line, number(name), points, subdivisions
            )
            for entity, line, name, points, subdivisions in self._patches
        )
        spans = {
            kind: np.array(ends, np.int64).reshape(-1, 2) for kind, ends in self._spans.items()
        }
        editor_game = _EDITOR_GAME.search(lexer.text, 0, 1000)
        return MapFile(
            text=self._text,
            entities=tuple(entities),
            brushes=Brushes(np.where(owners == _NO_ENTITY, loose, owners), lines),
            sides=replace(sides, textures=renumbered[sides.textures]),
            patches=patches,
            spans=Spans(**spans | {"sides": side_spans}),
            textures=tuple(name for _, name in textures.values()),
            version=self._version,
            editor_game=lexer.text_of(editor_game, 1) if editor_game else "",
            is_clipboard=bool(self._first_loose_line),
            is_cut_short=self._is_cut_short,
            problems=tuple(lexer.problems),
        )
