"""Tells a fault in a map's text that is new from one that the scene was already made with.

An import takes what it can. A reload that did so would remove the rest from the scene.
"""

from bisect import bisect_right
from collections import Counter

from ..digests import digest
from ..formats.map.records import MapFile
from ..problems import Problem, ProblemKind


def fault_fingerprints(source: MapFile) -> list[str]:
    """For each problem in the text: something that moves with it, and that no other one has."""
    lines = source.data.splitlines() if source.problems else []
    starts = [entity.line for entity in source.entities] if source.problems else []
    found = []
    for problem in source.problems:
        if problem.kind is ProblemKind.UNSUPPORTED:
            found.append(problem.kind.value)
            continue
        entity = source.entities[max(bisect_right(starts, problem.line) - 1, 0)]
        name = f"{entity.classname} {entity.given_name}"
        text = b"".join(lines[problem.line - 1 : problem.line])
        found.append(digest(name.encode(), *text.split()))
    return found


def first_new_fault(source: MapFile, known: list[str] | None, said: list[str]) -> Problem | None:
    """`known` has the fingerprints from before. Format 1 has none, but only what was `said`."""
    messages = [problem.message for problem in source.problems]
    marks, left = (messages, said) if known is None else (fault_fingerprints(source), known)
    counts = Counter(left)
    for problem, mark in zip(source.problems, marks, strict=True):
        if counts[mark] < 1:
            return problem
        # A map that has blocks which are not read may gain more of them.
        counts[mark] -= problem.kind is not ProblemKind.UNSUPPORTED
    return None
