extends "playing.gd"
## Puts a player beside each mechanism of a level, and notes what moves and what fires.

var _fired := []
var _start := 0


func _play() -> void:
	var logic := level.get_node("%Logic")
	player = CharacterBody3D.new()
	player.collision_layer = 1 << 9
	player.add_child(CollisionShape3D.new())
	player.get_child(0).shape = SphereShape3D.new()
	root.add_child(player)
	logic.fired.connect(func(_source, target, _by): _fired.append([target, _seconds()]))
	var doors := level.find_children("func_door*", "AnimatableBody3D")

	found.no_player = await _stand(0, 40, 1, doors)
	player.add_to_group("player")
	found.touched = await _stand(0, 40, 6, doors)
	found.left = await _stand(0, 900, 1, doors)
	found.closed = await _stand(0, 900, 4, doors)
	var toggled: Array = logic.named("toggled")
	found.toggled = [await _stand(1000, 40, 2, toggled)]
	for press in 2:
		logic.fire("toggled")
		found.toggled.append(await _stand(0, 900, 6, toggled))
	for place in [["repeats", 2000], ["delays", 2500], ["circle", 3000]]:
		await _stand(place[1], 0, 2.4, [])
		found[place[0]] = _fired.duplicate()
	found.victims = level.find_children("victim*", "StaticBody3D").size()
	logic.enabled = false
	found.disabled = await _stand(0, 40, 1, doors)


func _seconds() -> float:
	return snappedf((Engine.get_physics_frames() - _start) / 60.0, 0.25)


## Stands at a place for some seconds, and returns where the nodes are then.
func _stand(x: float, y: float, seconds: float, nodes: Array) -> Array:
	_fired.clear()
	_start = Engine.get_physics_frames()
	player.position = at(x, y, 32)
	await wait(seconds)
	return nodes.map(func(node): return place_of(node).map(roundi))
