"""Reads an entity's `"key" "value"` pairs."""

import re

from .grammar import END_OF_WORD, SPACES
from .lexer import Lexer

# After `\"`, these show that it closed a Windows path and is no escaped quote: the end of the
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
# Nearly every pair is like this, and needs none of the care below.
_PLAIN_PAIR = re.compile(r'"([^"\\\n]*+)" "([^"\\\n]*+)"')


def plain_pairs(lexer: Lexer) -> list[re.Match[str]]:
    """Step over as many of those as come next, one to a line. Each has a key and a value."""
    found, text, position = [], lexer.text, lexer.position
    while match := _PLAIN_PAIR.match(text, position):
        found.append(match)
        lexer.position = match.end()
        position = lexer.position + text.startswith("\n", lexer.position)
    return found


def read_pair(lexer: Lexer, *, has_escapes: bool) -> tuple[str, str] | None:
    """The pair at the cursor, exactly as written. Reports and steps over a broken one."""
    line = lexer.line
    match = lexer.take(_KEY)
    if match is None:
        lexer.report(f"the key {lexer.skip_line()} has no closing quote; skipped")
        return None
    key = match[1]
    if bare := lexer.take(_BARE_VALUE):
        return key, bare[1]
    if lexer.sees(_PAIR_ON_NEXT_LINE) or lexer.peek() != '"':
        lexer.report(f'the key "{key[:60]}" has no value', line)
        return key, ""

    start = lexer.position
    value = lexer.take(_VALUE if has_escapes else _VALUE_WITHOUT_ESCAPES)
    # A value may hold line breaks. But if a word touches its last quote, that quote opens the
    # next key, and this value's own is missing.
    if value and ("\n" not in value[1] or lexer.sees(_END_OF_WORD)):
        return key, value[1]
    lexer.position = start
    value = lexer.take(_UNCLOSED_VALUE)
    lexer.report(f'the value of "{key[:60]}" has no closing quote; read to the end of its line')
    return key, value[1] if value else ""
