"""A distance that is being typed."""

import bpy

# The keypad moves the view, and serves only once typing has begun.
DIGIT_KEYS = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")
KEY_TEXTS = {key: str(digit) for digit, key in enumerate(DIGIT_KEYS)} | {
    "MINUS": "-",
    "PERIOD": ".",
}


def edited(text: str, event: bpy.types.Event) -> str | None:
    """The text after a key is pressed, or None if the key has nothing to do with it."""
    if event.value != "PRESS" or event.ctrl or event.alt or event.oskey:
        return None
    letter = event.unicode or KEY_TEXTS.get(event.type, "")
    if not text:
        starts = letter and letter in "-0123456789" and not event.type.startswith("NUMPAD")
        return letter if starts else None
    if event.type in {"BACK_SPACE", "ESC", "RIGHTMOUSE"}:
        return text[:-1] if event.type == "BACK_SPACE" else ""
    return text + letter if letter and letter.isprintable() else None
