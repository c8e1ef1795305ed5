extends "playing.gd"
## Fires each of a level's mechanisms by its name, and notes the results.


func _play() -> void:
	var logic := level.get_node("%Logic")
	var traveller := CharacterBody3D.new()
	root.add_child(traveller)
	for name in ["loophole", "moved", "breach", "jump"]:
		logic.fire(name, traveller)
	await wait(1)
	for name in ["loophole", "moved"]:
		found[name] = place_of(logic.named(name)[0]).map(roundi)
	found.teleported = place_of(traveller).map(roundi)

	# Godot builds its navigation map on another thread.
	var map: RID = level.get_node("%Navigation").get_navigation_map()
	var path := PackedVector3Array()
	while not path:
		await physics_frame
		path = NavigationServer3D.map_get_path(map, at(64, 256, 0), at(448, 256, 0), true)
	found.path_ends_at = roundi(in_map(path[-1])[0])

	var lever := level.find_child("lever")
	logic.use(lever)
	var glow := [lever.glow.r, lever.glow.g, lever.glow.b]
	found.lever = [lever.mood, glow, lever.func_godot_properties.get("classname"), lever.pulls]
	found.torches = level.find_children("*torch*").map(func(node): return node.name)
