"""What a reload has done, in the words that the user is told."""

from dataclasses import dataclass, field

from ...core.problems import Problem, ProblemKind
from ...core.reload.manifest import ObjectRecord
from ...core.reload.merging import DELETED, SHAPE, Merge, Preference
from ..stored import Conflict


@dataclass(slots=True)
class ReloadReport:
    """What became of a map's objects."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    set_aside: int = 0
    conflicts: list[Conflict] = field(default_factory=list)  # Those that are still open.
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

    def note_disputes(
        self, record: ObjectRecord, name: str, merge: Merge, *, was_asked: bool
    ) -> None:
        """`was_asked` says that the user has settled them, and needs no word on keeping theirs."""
        if merge.hidden:
            hidden = ", ".join(merge.hidden)
            self.note(
                f'the map changed "{name}" ({hidden}), but your work keeps that from showing',
                record,
            )
        geometry = "mesh" if record.slots else "curve"
        for winner in dict.fromkeys(merge.winners.values()):
            won = [aspect for aspect, each in merge.winners.items() if each is winner]
            aspects = ", ".join(geometry if aspect == SHAPE else aspect for aspect in won)
            is_lost = winner is Preference.MAP
            if winner is Preference.USER:
                if not was_asked and DELETED not in won:
                    self.note(f'the new options leave "{name}" ({aspects}) as you made it', record)
            elif DELETED in won:
                outcome = "it is back" if is_lost else "it stays deleted"
                self.note(f'you deleted "{name}" and the map changed it: {outcome}', record)
            else:
                outcome = (
                    "took the map's, and set a copy of yours aside" if is_lost else "kept yours"
                )
                self.note(f'you and the map both changed "{name}" ({aspects}): {outcome}', record)
            if winner is Preference.UNDECIDED:
                self.conflicts.append(Conflict(record.number, name, aspects))
