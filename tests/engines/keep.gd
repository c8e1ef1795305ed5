extends "playing.gd"
## Plays the example game from its start to its last coin.


func _play() -> void:
	var fired := []
	level.get_node("%Logic").fired.connect(func(_source, target, _by): fired.append(target))
	var slimes := level.find_children("*", "CharacterBody3D").filter(func(n): return n != player)
	slimes.sort_custom(func(a, b): return a.position.x > b.position.x)
	found.slimes = slimes.map(func(n): return var_to_str([n.health, n.speed, n.asleep]))
	found.tints = slimes.map(func(n): return n.tint.to_html(false))
	var door: Node3D = level.get_node("%Logic").named("yard").filter(func(n): return n not in slimes)[0]
	var gate: Node3D = level.get_node("%Logic").named("vault").filter(func(n): return n not in slimes)[0]
	await wait(1)
	found.at_first = [place_of(door), place_of(slimes[0])]
	await walk_to(208, 120)
	await wait(12)
	found.after_trigger = [place_of(door), place_of(slimes[0])]
	for shot in 5:
		slimes[0].hurt(10, player)
	for stop in [[340, 0], [470, 0], [480, -128], [480, 150], [740, 150], [832, 208]]:
		await walk_to(stop[0], stop[1])
	await wait(1)
	found.on_lift = place_of(player)
	for stop in [[832, 320], [616, 320], [616, 372]]:
		await walk_to(stop[0], stop[1])
	await walk_to(420, 320)
	found.teleported = place_of(player) + in_map(-player.global_basis.z / 32)
	slimes[1].hurt(30, player)
	for stop in [[192, 320], [64, 320]]:
		await walk_to(stop[0], stop[1])
	found.gate = [gate.get_class(), place_of(gate)]
	found.merge({fired = fired, score = level.score})
