"""The classes of Quake 3 and Team Arena."""

from ..models import boxes, centred_box, stock

_ITEM = centred_box(16, -16, 16)
_ITEM_FLAGS = ["Suspended"]

CLASSES = {
    **boxes(centred_box(16, -24, 32), "info_player_start", "info_player_deathmatch"),
    **boxes(centred_box(16, -24, 32), "team_ctf_redplayer", "team_ctf_blueplayer"),
    **boxes(centred_box(16, -24, 32), "team_ctf_redspawn", "team_ctf_bluespawn"),
    **boxes(centred_box(32, -24, -16), "misc_teleporter_dest"),
    **boxes(centred_box(4, -4, 4), "info_null", "info_notnull", "target_position"),
    **boxes(
        centred_box(8, -8, 8), "path_corner", "target_location", "target_speaker", "target_relay"
    ),
    **boxes(centred_box(8, -8, 8), "misc_portal_camera", "misc_portal_surface", "target_delay"),
    **boxes(centred_box(8, -8, 8), "light", flags=["Linear", "No Angle"]),
    **boxes(_ITEM, "info_player_intermission"),
    **boxes(_ITEM, "misc_model", flags=["", "Solid", "Light-Mapped"]),
    **boxes((), "func_door", flags=["Starts Open", "", "Crusher"]),
    **stock(
        _ITEM,
        {
            "ammo_shells": "ammo/shotgunam",
            "ammo_bullets": "ammo/machinegunam",
            "ammo_grenades": "ammo/grenadeam",
            "ammo_cells": "ammo/plasmaam",
            "ammo_lightning": "ammo/lightningam",
            "ammo_rockets": "ammo/rocketam",
            "ammo_slugs": "ammo/railgunam",
            "ammo_bfg": "ammo/bfgam",
            "ammo_nails": "ammo/nailgunam",
            "ammo_mines": "ammo/proxmineam",
            "ammo_belt": "ammo/chaingunam",
            "item_armor_shard": "armor/shard",
            "item_armor_combat": "armor/armor_yel",
            "item_armor_body": "armor/armor_red",
            "item_health_small": "health/small_cross",
            "item_health": "health/medium_cross",
            "item_health_large": "health/large_cross",
            "item_health_mega": "health/mega_cross",
            "item_quad": "instant/quad",
            "item_enviro": "instant/enviro",
            "item_haste": "instant/haste",
            "item_invis": "instant/invis",
            "item_regen": "instant/regen",
            "item_flight": "instant/flight",
            "item_scout": "scout",
            "item_guard": "guard",
            "item_doubler": "doubler",
            "item_ammoregen": "ammo",
            "holdable_teleporter": "holdable/teleporter",
            "holdable_medkit": "holdable/medkit",
            "holdable_invulnerability": "holdable/invulnerability",
            "holdable_kamikaze": "kamikazi",
        },
        "models/powerups/{}.md3",
        _ITEM_FLAGS,
    ),
    **stock(
        _ITEM,
        {
            "weapon_gauntlet": "gauntlet",
            "weapon_machinegun": "machinegun",
            "weapon_shotgun": "shotgun",
            "weapon_grenadelauncher": "grenadel",
            "weapon_rocketlauncher": "rocketl",
            "weapon_lightning": "lightning",
            "weapon_railgun": "railgun",
            "weapon_plasmagun": "plasma",
            "weapon_bfg": "bfg",
            "weapon_grapplinghook": "grapple",
        },
        "models/weapons2/{0}/{0}.md3",
        _ITEM_FLAGS,
    ),
    **stock(
        _ITEM,
        {
            "weapon_nailgun": "nailgun",
            "weapon_prox_launcher": "proxmine",
            "weapon_chaingun": "vulcan",
        },
        "models/weapons/{0}/{0}.md3",
        _ITEM_FLAGS,
    ),
    **stock(
        _ITEM,
        {"team_ctf_redflag": "r", "team_ctf_blueflag": "b", "team_ctf_neutralflag": "n"},
        "models/flags/{}_flag.md3",
    ),
}
