"""Quake's classes."""

from ..models import boxes, centred_box, stock

_MDL = "progs/{}.mdl"
_PLAYER, _POINT = centred_box(16, -24, 32), centred_box(8, -8, 8)
_CRATE = (0, 0, 0, 32, 32, 32)


def _ammunition(name: str) -> str:
    return f'{{{{ spawnflags & 1 -> "maps/b_{name}1.bsp", "maps/b_{name}0.bsp" }}}}'


def _key(metal: str) -> str:
    """Return the model expression for a key: medieval, runic or base, as `worldtype` says."""
    return f'{{path: "progs/" + ["w", "m", "b"][worldspawn["worldtype"]] + "_{metal}_key.mdl"}}'


CLASSES = {
    **boxes(_PLAYER, "info_player_start", "info_player_start2", "info_player_coop"),
    **boxes(_PLAYER, "info_player_deathmatch", "testplayerstart"),
    **boxes(centred_box(8, -8, 32), "info_teleport_destination"),
    **boxes(centred_box(4, -4, 4), "info_null", "info_notnull"),
    **boxes(centred_box(16, -16, 16), "info_intermission"),
    **boxes(_POINT, "path_corner", "trigger_relay", "trap_shooter", "trap_spikeshooter"),
    **boxes(_POINT, "misc_fireball", "air_bubbles", "event_lightning"),
    **stock(
        centred_box(16, -24, 40),
        {
            "monster_army": "soldier",
            "monster_enforcer": "enforcer",
            "monster_knight": "knight",
            "monster_hell_knight": "hknight",
            "monster_wizard": "wizard",
            "monster_tarbaby": "tarbaby",
        },
        _MDL,
        ["Ambush"],
    ),
    **stock(
        centred_box(32, -24, 64),
        {
            "monster_ogre": "ogre",
            "monster_ogre_marksman": "ogre",
            "monster_demon1": "demon",
            "monster_shambler": "shambler",
            "monster_shalrath": "shalrath",
        },
        _MDL,
        ["Ambush"],
    ),
    **stock(centred_box(32, -24, 40), {"monster_dog": "dog"}, _MDL, ["Ambush"]),
    **stock(centred_box(16, -24, 24), {"monster_fish": "fish"}, _MDL, ["Ambush"]),
    **stock(
        centred_box(16, -24, 40),
        {"monster_zombie": '{path: "progs/zombie.mdl", frame: {{ spawnflags & 1 -> 192, 0 }} }'},
        flags=["Crucified", "Ambush"],
    ),
    **stock(centred_box(128, -24, 256), {"monster_boss": "boss"}, _MDL),
    **stock(centred_box(160, -24, 256), {"monster_oldone": "oldone"}, _MDL),
    **stock(
        centred_box(16, 0, 56),
        {
            "weapon_supershotgun": "g_shot",
            "weapon_nailgun": "g_nail",
            "weapon_supernailgun": "g_nail2",
            "weapon_grenadelauncher": "g_rock",
            "weapon_rocketlauncher": "g_rock2",
            "weapon_lightning": "g_light",
            "item_armor1": "armor",
            "item_armor2": '{path: "progs/armor.mdl", skin: 1}',
            "item_armorinv": '{path: "progs/armor.mdl", skin: 2}',
        },
        _MDL,
    ),
    **stock(
        _PLAYER,
        {
            "item_artifact_envirosuit": "suit",
            "item_artifact_invisibility": "invisibl",
            "item_artifact_invulnerability": "invulner",
            "item_artifact_super_damage": "quaddama",
            "item_key1": _key("s"),
            "item_key2": _key("g"),
        },
        _MDL,
    ),
    **stock(
        _PLAYER,
        {
            "item_sigil": '{{ spawnflags & 8 -> "progs/end4.mdl", spawnflags & 4 -> '
            '"progs/end3.mdl", spawnflags & 2 -> "progs/end2.mdl", "progs/end1.mdl" }}'
        },
        flags=["Episode 1", "Episode 2", "Episode 3", "Episode 4"],
    ),
    **stock(
        _CRATE,
        {
            "item_health": '{{ spawnflags & 1 -> "maps/b_bh10.bsp", '
            'spawnflags & 2 -> "maps/b_bh100.bsp", "maps/b_bh25.bsp" }}'
        },
        flags=["Rotten", "Megahealth"],
    ),
    **stock(
        _CRATE,
        {
            "item_shells": _ammunition("shell"),
            "item_spikes": _ammunition("nail"),
            "item_rockets": _ammunition("rock"),
            "item_cells": _ammunition("batt"),
        },
        flags=["Large"],
    ),
    **stock((0, 0, 0, 32, 32, 64), {"misc_explobox": "maps/b_explob.bsp"}),
    **stock(_CRATE, {"misc_explobox2": "maps/b_exbox2.bsp"}),
    **stock(_POINT, {"misc_teleporttrain": "teleport", "viewthing": "player"}, _MDL),
    **stock(
        _POINT,
        {
            "light_torch_small_walltorch": "flame",
            "light_flame_small_yellow": "flame2",
            "light_flame_small_white": "flame2",
            "light_flame_large_yellow": '{path: "progs/flame2.mdl", frame: 1}',
            "light_globe": '{path: "progs/s_light.spr"}',
        },
        _MDL,
    ),
    **boxes(_POINT, "light", "light_fluoro", flags=["Starts Off"]),
    **boxes(
        (), "func_door", flags=["Starts Open", "", "Not Linked", "Gold Key", "Silver Key", "Toggle"]
    ),
    **boxes((), "trigger_teleport", flags=["Players Only", "Silent"]),
    **boxes((), "trigger_once", "trigger_multiple", flags=["Not by Touch"]),
}
