"""The games' profiles, by name."""

from brushwork.core.games import GAMES
from brushwork.core.games.detection import profile_of

ALL_GAMES = [profile_of(game) for game in GAMES]
QUAKE, HALF_LIFE, QUAKE2, QUAKE3, DOOM3, GENERIC = map(
    profile_of, ("QUAKE", "HALF_LIFE", "QUAKE2", "QUAKE3", "DOOM3", "GENERIC")
)
