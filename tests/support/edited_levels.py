"""A map that is edited at random, in which the tests can still tell which entity is which."""

from dataclasses import dataclass, field

from .maps import box, entity, group, layer, save, world

_CLASSES = ("slime", "slime", "coin", "coin", "light", "func_wall", "func_door", "trigger_once")


@dataclass
class Thing:
    classname: str
    place: tuple[int, int, int]
    keys: dict = field(default_factory=dict)

    def text(self):
        if not self.classname.startswith(("func", "trigger")):
            return entity(self.classname, origin=" ".join(map(str, self.place)), **self.keys)
        low, high = ([value + half for value in self.place] for half in (-16, 16))
        texture = "trigger" if self.classname == "trigger_once" else "stone"
        return entity(self.classname, box(low, high, texture), **self.keys)


class EditedLevel:
    """Holds unnamed entities, most of them alike, by a number that is not in the map.

    One save never has edits that no reader could tell apart, such as a move of an entity that is
    also put elsewhere in the file, beside the deletion of its twin.
    """

    def __init__(self, random, count=16):
        self.random, self.things, self._made = random, {}, 0
        for _ in range(count):
            self._add(0)

    def save(self, folder):
        containers = layer(1, name="Cellar"), group(2, name="Pile")
        floor = world(box((-64, -64, -96), (4160, 4160, -64)))
        return save(
            folder,
            "// Game: Generic\n",
            floor,
            *containers,
            *(t.text() for t in self.things.values()),
        )

    def edit(self):
        random = self.random
        if random.random() < 0.35:
            # Reorder the file, and regroup, add and delete entities.
            self.things = dict(random.sample(list(self.things.items()), len(self.things)))
            for thing in random.sample(list(self.things.values()), 3):
                thing.keys = random.choice([{}, {"_tb_layer": 1}, {"_tb_group": 2}])
            gone = self.things.pop(random.choice(list(self.things)))
            self._add(random.randrange(len(self.things)), but=gone.classname)
            return
        # Add, delete and move entities of any class. An untouched entity stays between each two.
        moved, also_moved, deleted = random.sample(list(self.things)[1:-1:2], 3)
        for number in (moved, also_moved):
            self.things[number].place = self._place()
        self._add(random.choice([0, len(self.things)]))
        del self.things[deleted]

    def _place(self):
        return (self.random.randrange(0, 4096, 8), self.random.randrange(0, 4096, 8), 0)

    def _add(self, index, but=""):
        classname = self.random.choice([name for name in _CLASSES if name != but])
        items = list(self.things.items())
        items.insert(index, (self._made, Thing(classname, self._place())))
        self.things, self._made = dict(items), self._made + 1
