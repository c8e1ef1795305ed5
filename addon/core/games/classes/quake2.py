"""Quake 2's classes."""

from ...formats.definitions.records import EntityClass
from ..models import boxes, centred_box, stock

_PLAYER, _ITEM, _POINT = centred_box(16, -24, 32), centred_box(16, -16, 16), centred_box(8, -8, 8)
_PAD = centred_box(32, -24, -16)
_MONSTER, _OBJECT = "models/monsters/{}/tris.md2", "models/objects/{}/tris.md2"
_MONSTER_FLAGS = ["Ambush", "Spawned by Trigger", "Sight"]


def _variant(folder: str, skin: int = 0, frame: int | str = 0) -> str:
    return f'{{path: "models/{folder}/tris.md2", skin: {skin}, frame: {frame} }}'


def _monsters(box: tuple[float, ...], **models: str) -> dict[str, EntityClass]:
    named = {f"monster_{name}": model for name, model in models.items()}
    return stock(box, named, _MONSTER, _MONSTER_FLAGS)


_DEAD_POSE = (
    "{{ spawnflags & 2 -> 1, spawnflags & 4 -> 2, spawnflags & 8 -> 3, spawnflags & 16 -> 4, "
    "spawnflags & 32 -> 5, 0 }}"
)

CLASSES = {
    **boxes(_PLAYER, "info_player_start", "info_player_coop", "info_player_intermission"),
    **boxes(centred_box(4, -4, 4), "info_null", "info_notnull"),
    **boxes(_POINT, "path_corner", "point_combat", "trigger_relay", "trigger_always"),
    **boxes(_POINT, "target_speaker", "target_explosion", "target_secret", "target_goal"),
    **boxes(_POINT, "target_changelevel", "target_help", "target_laser", "func_timer"),
    **boxes(_POINT, "light", flags=["Starts Off"]),
    **boxes(
        (),
        "func_door",
        flags=["Starts Open", "", "Crusher", "No Monsters", "Animated", "Toggle", "Animated Fast"],
    ),
    **stock(_PLAYER, {"info_player_deathmatch": _variant("objects/dmspot", skin=1)}),
    **stock(
        _PAD,
        {"misc_teleporter": _variant("objects/dmspot", skin=1), "misc_teleporter_dest": "dmspot"},
        _OBJECT,
    ),
    **stock(
        _ITEM,
        {
            "ammo_shells": "ammo/shells/medium",
            "ammo_bullets": "ammo/bullets/medium",
            "ammo_cells": "ammo/cells/medium",
            "ammo_grenades": "ammo/grenades/medium",
            "ammo_rockets": "ammo/rockets/medium",
            "ammo_slugs": "ammo/slugs/medium",
            "item_armor_shard": "armor/shard",
            "item_armor_jacket": "armor/jacket",
            "item_armor_combat": "armor/combat",
            "item_armor_body": "armor/body",
            "item_power_screen": "armor/screen",
            "item_power_shield": "armor/shield",
            "item_health_small": "healing/stimpack",
            "item_health": "healing/medium",
            "item_health_large": "healing/large",
            "item_health_mega": "mega_h",
            "item_adrenaline": "adrenal",
            "item_ancient_head": "c_head",
            "item_bandolier": "band",
            "item_breather": "breather",
            "item_enviro": "enviro",
            "item_invulnerability": "invulner",
            "item_pack": "pack",
            "item_quad": "quaddama",
            "item_silencer": "silencer",
            "key_airstrike_target": "keys/target",
            "key_blue_key": "keys/key",
            "key_red_key": "keys/red_key",
            "key_data_cd": "keys/data_cd",
            "key_data_spinner": "keys/spinner",
            "key_pass": "keys/pass",
            "key_power_cube": "keys/power",
            "key_pyramid": "keys/pyramid",
            "key_commander_head": _variant("monsters/commandr/head"),
        },
        "models/items/{}/tris.md2",
    ),
    **stock(
        _ITEM,
        {
            "weapon_shotgun": "shotg",
            "weapon_supershotgun": "shotg2",
            "weapon_machinegun": "machn",
            "weapon_chaingun": "chain",
            "weapon_grenadelauncher": "launch",
            "weapon_rocketlauncher": "rocket",
            "weapon_hyperblaster": "hyperb",
            "weapon_railgun": "rail",
            "weapon_bfg": "bfg",
        },
        "models/weapons/g_{}/tris.md2",
    ),
    **_monsters(
        _PLAYER,
        berserk="berserk",
        brain="brain",
        chick="bitch",
        flipper="flipper",
        floater="float",
        flyer="flyer",
        gunner="gunner",
        hover="hover",
        infantry=_variant("monsters/infantry", frame=50),
        medic="medic",
        parasite="parasite",
        soldier_light="soldier",
        soldier=_variant("monsters/soldier", skin=2),
        soldier_ss=_variant("monsters/soldier", skin=4),
    ),
    **_monsters(centred_box(32, -24, 64), gladiator="gladiatr", mutant="mutant"),
    **_monsters(
        centred_box(32, -16, 72), tank="tank", tank_commander=_variant("monsters/tank", skin=2)
    ),
    **_monsters(centred_box(64, 0, 112), supertank="boss1", boss2="boss2", jorg="boss3/jorg"),
    **_monsters(
        centred_box(32, 0, 90),
        makron=_variant("monsters/boss3/rider", frame=414),
        boss3_stand=_variant("monsters/boss3/rider", frame=414),
        commander_body="commandr",
    ),
    **stock(_PLAYER, {"misc_insane": "insane", "turret_driver": "infantry"}, _MONSTER),
    **stock(
        centred_box(32, 0, 32),
        {
            "misc_eastertank": _variant("monsters/tank", frame=254),
            "misc_easterchick": _variant("monsters/bitch", frame=208),
            "misc_easterchick2": _variant("monsters/bitch", frame=248),
        },
    ),
    **stock(
        centred_box(16, 0, 16), {"misc_deadsoldier": _variant("deadbods/dude", frame=_DEAD_POSE)}
    ),
    **stock(centred_box(16, 0, 40), {"misc_explobox": "barrels"}, _OBJECT),
    **stock(centred_box(64, 0, 128), {"misc_satellite_dish": "satellite"}, _OBJECT),
    **stock(
        _POINT,
        {
            "misc_banner": "banner",
            "misc_blackhole": "black",
            "misc_gib_arm": "gibs/arm",
            "misc_gib_head": "gibs/head",
            "misc_gib_leg": "gibs/leg",
            "misc_viper_bomb": "bomb",
            "light_mine1": "minelite/light1",
            "light_mine2": "minelite/light2",
        },
        _OBJECT,
    ),
    **stock(
        centred_box(16, 0, 32),
        {"misc_viper": "viper", "misc_bigviper": "bigviper", "misc_strogg_ship": "strogg1"},
        "models/ships/{}/tris.md2",
    ),
}
