"""The ways in which a map may be laid out without changing what it says."""

import re


def without_comments(text):
    return re.sub(r"(?m)^(//|;).*\n", "", text)


LAYOUTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "dos end": lambda text: text + "\x1a\0\0",
    "tabs": lambda text: re.sub(r'(?m)^[^"\n]*$', lambda line: line[0].replace(" ", "\t"), text),
    "indented": lambda text: text.replace("\n", "  \n\n\t"),
    "tight": lambda text: re.sub(r" ?([()\[\]]) ?", r"\1", text).replace('" "', '""'),
    "one line": lambda text: re.sub(r"(?<!TX1)\n", " ", without_comments(text)),
    "broken lines": lambda text: without_comments(text).replace(") ", ")\n").replace("] ", "]\n"),
    "comments": lambda text: re.sub(r"(?m)^([({])", r"# a\n; b\n/* } \n */ /// c\n\1", text),
    "inner comments": lambda text: text.replace(") (", ") /* ( */ ("),
}
