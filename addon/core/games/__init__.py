"""Defines a `GameProfile` for each family of games. All game-specific rules live here."""

# The `game` option's values and labels. Each value, in lower case, names a module that defines
# `PROFILE`. The modules are not imported here, so that enabling the add-on does not load NumPy.
GAMES = {
    "QUAKE": "Quake",
    "HALF_LIFE": "Half-Life",
    "QUAKE2": "Quake 2",
    "QUAKE3": "Quake 3",
    "DOOM3": "Doom 3",
    "GENERIC": "Generic",
}
# The dialects that a new map can use, as (label, game, TrenchBroom's name for the format).
DIALECTS = {
    "VALVE": ("Valve 220", "QUAKE", "Valve"),
    "QUAKE": ("Quake", "QUAKE", "Standard"),
    "QUAKE2": ("Quake 2", "QUAKE2", "Quake2"),
    "QUAKE3": ("Quake 3", "QUAKE3", ""),
    "DOOM3": ("Doom 3", "DOOM3", ""),
    "QUAKE3_LEGACY": ("Quake 3 (legacy)", "QUAKE3", "Quake3 (legacy)"),
}
# TrenchBroom cannot show brush primitives, so the second dialect is used if it can hold the UVs.
SIMPLER_DIALECTS = {"QUAKE3": "QUAKE3_LEGACY"}
USUAL_GAME = "QUAKE"  # The game to assume when there is no map to detect it from.
GAME_HELP = {game: f"{label} and its relatives" for game, label in GAMES.items()}
GAME_HELP["GENERIC"] = "A game that does not use an id engine, such as one made with Godot"
