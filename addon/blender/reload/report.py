"""The report of a reload: counts, open conflicts and notes for the user."""

from dataclasses import dataclass, field

from ...core.problems import Problem, ProblemKind
from ...core.reload.conflicts import DELETED, SHAPE, Merge, Preference
from ...core.reload.manifest import ObjectRecord
from ..stored import Conflict


@dataclass(slots=True)
class ReloadReport:
    added: int = 0
    updated: int = 0
    removed: int = 0
    set_aside: int = 0
    conflicts: list[Conflict] = field(default_factory=list)  # Only the open conflicts.
    notes: list[Problem] = field(default_factory=list)

    def describe(self) -> str:
        counts = {
            "added": self.added,
            "updated": self.updated,
            "removed": self.removed,
            "set aside": self.set_aside,
            "kept as you changed them": len(self.conflicts),
        }
        return ", ".join(f"{n} {what}" for what, n in counts.items() if n) or "no object changed"

    def note(self, message: str, record: ObjectRecord | None = None) -> None:
        line, position = (record.line, record.state.centre) if record else (0, None)
        self.notes.append(Problem(line, message, position, kind=ProblemKind.RELOAD))

    def note_conflicts(self, record: ObjectRecord, name: str, merge: Merge) -> None:
        """Report an object's conflicts, except those that the user has settled with Keep Mine."""
        if merge.hidden:
            what = f'"{name}" ({", ".join(merge.hidden)})'
            self.note(f"the map changed {what}, but your work keeps that from showing", record)
        geometry = "mesh" if record.slots else "curve"
        for winner in dict.fromkeys(merge.winners.values()):
            won = [each for each in merge.winners if merge.winners[each] is winner]
            properties = ", ".join(geometry if each == SHAPE else each for each in won)
            what, is_lost = f'"{name}" ({properties})', winner is Preference.MAP
            if winner is Preference.USER:
                if merge.preference is not Preference.USER and DELETED not in won:
                    self.note(f"the new options leave {what} as you made it", record)
            elif DELETED in won:
                outcome = "it is back" if is_lost else "it stays deleted"
                self.note(f'you deleted "{name}" and the map changed it: {outcome}', record)
            else:
                taken = "took the map's, and set a copy of yours aside"
                outcome = taken if is_lost else "kept yours"
                self.note(f"you and the map both changed {what}: {outcome}", record)
            if winner is Preference.UNDECIDED:
                self.conflicts.append(Conflict(record.number, name, properties))
