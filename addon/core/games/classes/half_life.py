"""Half-Life's classes."""

from ...formats.definitions.records import EntityClass
from ..models import boxes, centred_box, stock

_MDL = "models/{}.mdl"
_HUMAN, _POINT = centred_box(16, 0, 72), centred_box(8, -8, 8)
_MONSTER_FLAGS = ["Wait till Seen", "Gag", "Monster Clip", "", "Prisoner", "Squad Leader"]


def _monsters(box: tuple[float, ...], **models: str) -> dict[str, EntityClass]:
    named = {f"monster_{name}": model for name, model in models.items()}
    return stock(box, named, _MDL, _MONSTER_FLAGS)


CLASSES = {
    **boxes(centred_box(16, -36, 36), "info_player_start", "info_player_deathmatch"),
    **boxes(centred_box(16, -36, 36), "info_player_coop"),
    **boxes(centred_box(8, 0, 16), "info_teleport_destination"),
    **boxes(centred_box(24, -4, 4), "info_node"),
    **boxes(_POINT, "info_target", "info_landmark", "info_null", "path_corner", "path_track"),
    **boxes(_POINT, "ambient_generic", "multi_manager", "trigger_relay", "trigger_auto"),
    **boxes(_POINT, "light", "light_spot", flags=["Starts Off"]),
    **boxes(centred_box(4, -4, 4), "env_sprite", flags=["Starts On", "Plays Once"]),
    **boxes((), "func_door", flags=["Starts Open", "", "Not Linked", "Passable", "", "Toggle"]),
    **stock(
        centred_box(16, 0, 32),
        {
            "weapon_crowbar": "crowbar",
            "weapon_9mmhandgun": "9mmhandgun",
            "weapon_glock": "9mmhandgun",
            "weapon_357": "357",
            "weapon_python": "357",
            "weapon_9mmar": "9mmar",
            "weapon_mp5": "9mmar",
            "weapon_shotgun": "shotgun",
            "weapon_crossbow": "crossbow",
            "weapon_rpg": "rpg",
            "weapon_gauss": "gauss",
            "weapon_egon": "egon",
            "weapon_hornetgun": "hgun",
            "weapon_handgrenade": "grenade",
            "weapon_satchel": "satchel",
            "weapon_snark": "sqknest",
            "weapon_tripmine": '{path: "models/v_tripmine.mdl", body: 3}',
            "weaponbox": "weaponbox",
            "ammo_9mmclip": "9mmclip",
            "ammo_glockclip": "9mmclip",
            "ammo_9mmar": "9mmarclip",
            "ammo_mp5clip": "9mmarclip",
            "ammo_9mmbox": "chainammo",
            "ammo_argrenades": "argrenade",
            "ammo_mp5grenades": "argrenade",
            "ammo_buckshot": "shotbox",
            "ammo_357": "357ammobox",
            "ammo_crossbow": "crossbow_clip",
            "ammo_rpgclip": "rpgammo",
            "ammo_gaussclip": "gaussammo",
            "ammo_egonclip": "chainammo",
            "item_airtank": "oxygen",
            "item_antidote": "antidote",
            "item_battery": "battery",
            "item_healthkit": "medkit",
            "item_longjump": "longjump",
            "item_security": "security",
            "item_suit": "suit",
        },
        "models/w_{}.mdl",
    ),
    **_monsters(
        _HUMAN,
        scientist="scientist",
        sitting_scientist="scientist",
        barney="barney",
        gman="gman",
        human_grunt="hgrunt",
        grunt_repel="hgrunt",
        human_assassin="hassassin",
        zombie="zombie",
        alien_slave="islave",
        alien_controller="controller",
        bloater="floater",
        sentry="sentry",
    ),
    **_monsters(
        centred_box(16, 0, 36),
        headcrab="headcrab",
        babycrab="baby_headcrab",
        houndeye="houndeye",
        snark="w_squeak",
        flyer_flock="boid",
    ),
    **_monsters(
        centred_box(32, 0, 64),
        alien_grunt="agrunt",
        bullchicken="bullsquid",
        ichthyosaur="icky",
        tentacle="tentacle2",
        gargantua="garg",
        bigmomma="big_mom",
    ),
    **_monsters(centred_box(6, 0, 6), cockroach="roach", leech="leech", rat="bigrat"),
    **_monsters(centred_box(16, -32, 0), barnacle="barnacle"),
    **_monsters(centred_box(32, -32, 32), turret="turret", miniturret="miniturret"),
    **_monsters(centred_box(192, 0, 384), nihilanth="nihilanth"),
    **_monsters(centred_box(400, -100, 32), apache="apache", osprey="osprey"),
    **stock(
        centred_box(24, 0, 64),
        {
            "xen_plantlight": "light",
            "xen_hair": "hair",
            "xen_tree": "tree",
            "xen_spore_small": "fungus(small)",
            "xen_spore_medium": "fungus",
            "xen_spore_large": "fungus(large)",
        },
        _MDL,
    ),
}
