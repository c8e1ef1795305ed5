extends Node3D
## Makes a level's triggers, buttons, doors, lifts, trains and teleporters work.
##
## A body in the group "player" sets them off. An entity's script takes part through a method
## `use(activator)`, which is called when the entity is fired, and a signal `triggered(activator)`,
## which fires the entity's targets.

## A name was fired. `source` is the entity that has it as its `target`, or null.
signal fired(source: Node, target: String, activator: Node)
## An entity was set off, by a touch or by its name.
signal used(entity: Node, activator: Node)

# In map units: how near a player must come to open a door, and to press a button.
const DOOR_REACH := Vector3(60, 8, 60)
const BUTTON_REACH := Vector3(2, 2, 2)
# A lift senses a rider up to this high above it, and this far in from its edges.
const RIDER_HEIGHT := 16.0
const RIDER_INSET := 25.0

## Turn this off to have nothing move or fire.
@export var enabled := true

var _entities: Dictionary[Node, Entity] = {}
var _teams := {}  # The doors that open together, by their `team`.
var _awake := {}  # The entities that are moving, waiting or touched, as keys.
var _delayed: Array[Dictionary] = []
var _has_started := false


class Entity:
	var node: Node
	var rules: Dictionary  # From the map: see `Logic` in Brushwork's games/logic.py.
	var sensor: Area3D
	var player: Node3D  # The player who is in the sensor.
	var activator: Node
	var animation: Animation
	var tracks: Array[int] = []  # The animation's tracks that move this entity.
	var shift := Transform3D.IDENTITY  # How a scene that inherits the level has moved the entity.
	var is_reversed := false  # True for a lift whose animation starts at the top.
	var time := 0.0  # How far along its animation the entity is.
	var is_on := false  # True while a mover heads for the end of its animation, or rests there.
	var waiting := 0.0  # The seconds until a mover returns, or until a trigger works again.
	var toggled_at := -1
	var is_firing := false


func _ready() -> void:
	for node in owner.find_children("*"):
		if node.owner == owner and node.has_meta("logic"):
			var entity := Entity.new()
			entity.node = node
			entity.rules = node.get_meta("logic").duplicate()
			_entities[node] = entity
			if entity.rules.behaviour == "door" and not node.has_method("use"):
				_teams.get_or_add(entity.rules.team, []).append(entity)
			if node.has_signal("triggered"):
				node.connect("triggered", func(activator = null): fire_targets(node, activator))


## Returns the entities whose `targetname` is `target`.
func named(target: String) -> Array[Node]:
	var found: Array[Node] = []
	for entity in _entities.values():
		if entity.rules.name == target and _is_alive(entity):
			found.append(entity.node)
	return found


## Sets off every entity whose `targetname` is `target`.
func fire(target: String, activator: Node = null, source: Node = null) -> void:
	if enabled and target:
		fired.emit(source, target, activator)
		for node in named(target):
			use(node, activator)


## Fires an entity's `target` and removes its `killtarget`, after its `delay`.
func fire_targets(node: Node, activator: Node = null) -> void:
	var entity: Entity = _entities.get(node)
	# Entities that target each other in a circle fire once each.
	if not (enabled and entity) or entity.is_firing:
		return
	entity.is_firing = true
	for kind in ["kills", "targets"]:
		for target in entity.rules[kind]:
			var event := {kind = kind, name = target[0], delay = target[1]}
			event.merge({source = node, activator = activator})
			if event.delay > 0:
				_delayed.append(event)
			else:
				_deliver(event)
	entity.is_firing = false


## Sets off one entity, as if its name had been fired.
func use(node: Node, activator: Node = null) -> void:
	var entity: Entity = _entities.get(node)
	if not enabled or (entity and _is_busy(entity)):
		return
	_start()
	used.emit(node, activator)
	if node.has_method("use"):
		node.use(activator)
	elif entity:
		_use_built_in(entity, activator)


func _use_built_in(entity: Entity, activator: Node) -> void:
	entity.activator = activator
	_awake[entity] = true
	match entity.rules.behaviour:
		"door":
			_use_doors(entity)
		"button":
			_switch(entity, true)
		"lift":
			# A lift that has waited at the top comes down, and then works by touch.
			entity.rules.touch = entity.rules.touch or entity.is_on
			_switch(entity, not entity.is_on)
		"machine":
			entity.is_on = not entity.is_on
		"teleporter":
			_teleport(entity, _or_null(entity.player if entity.sensor else activator) as Node3D)
		"trigger", "relay":
			entity.rules.needed -= 1
			if entity.rules.needed <= 0:
				entity.waiting = _wait_of(entity)
				fire_targets(entity.node, activator)


func _physics_process(delta: float) -> void:
	if not enabled:
		return
	_start()
	for event in _delayed.duplicate():
		event.delay -= delta
		if event.delay <= 0:
			_delayed = _delayed.filter(func(other): return not is_same(other, event))
			_deliver(event)
	for entity: Entity in _awake.keys().filter(_is_alive):
		entity.waiting -= delta
		var is_touched := entity.sensor and _sense(entity)
		_move(entity, delta)
		var is_waiting := entity.waiting > 0 and entity.waiting < INF
		if not (is_touched or is_waiting or entity.is_on or entity.time > 0):
			_awake.erase(entity)


func _is_alive(entity: Entity) -> bool:
	return is_instance_valid(entity.node) and not entity.node.is_queued_for_deletion()


func _deliver(event: Dictionary) -> void:
	if event.kind == "kills":
		for node in named(event.name):
			node.queue_free()
	else:
		fire(event.name, _or_null(event.activator), _or_null(event.source))


func _or_null(node: Variant) -> Node:
	return node if is_instance_valid(node) else null


func _wait_of(entity: Entity) -> float:
	return INF if entity.rules.wait < 0 or entity.rules.toggles else entity.rules.wait


func _is_busy(entity: Entity) -> bool:
	if entity.rules.behaviour == "button":
		return entity.is_on or entity.time > 0
	return entity.rules.behaviour in ["trigger", "relay"] and entity.waiting > 0


func _switch(entity: Entity, is_on: bool) -> void:
	_awake[entity] = true
	entity.is_on = is_on
	entity.waiting = _wait_of(entity)


func _use_doors(door: Entity) -> void:
	# The doors of a team share a name, so one firing reaches each of them.
	if door.toggled_at == Engine.get_physics_frames():
		return
	var opens: bool = not (door.rules.toggles and door.is_on)
	for other: Entity in _teams[door.rules.team].filter(_is_alive):
		var was_open := other.is_on
		other.toggled_at = Engine.get_physics_frames()
		_switch(other, opens)
		if opens and not was_open:
			fire_targets(other.node, door.activator)


func _teleport(teleporter: Entity, body: Node3D) -> void:
	for target in teleporter.rules.targets if body else []:
		for place in named(target[0]):
			# A door may share the destination's name.
			var is_solid: bool = place is PhysicsBody3D and not _entities[place].rules.is_point
			if place is Node3D and not is_solid and place != teleporter.node:
				# The body's feet go to the destination, wherever its own origin is.
				body.global_position = place.global_position + Vector3.DOWN * _box_of(body).position.y
				body.global_rotation.y = place.global_rotation.y
				body.reset_physics_interpolation()
				if body is CharacterBody3D:
					body.velocity = Vector3.ZERO
				# The sensor reports the body for one more frame.
				teleporter.waiting = 0.1
				fired.emit(teleporter.node, target[0], body)
				return


## Reacts to a player who is in an entity's sensor. Returns whether any moving body is in it.
func _sense(entity: Entity) -> bool:
	var was_touched := is_instance_valid(entity.player)
	var bodies := entity.sensor.get_overlapping_bodies() if entity.sensor.monitoring else []
	var players := bodies.filter(func(body): return body.is_in_group("player"))
	entity.player = players[0] if players else null
	if players and not (was_touched and entity.rules.toggles):
		_touch(entity)
	return bodies.any(func(body): return body is not StaticBody3D or body in players)


func _touch(entity: Entity) -> void:
	var behaviour: String = entity.rules.behaviour
	if behaviour == "door" and not entity.rules.toggles and entity.time > 0:
		# A door stays open, or opens again, while a player is in its way.
		for other: Entity in _teams[entity.rules.team]:
			_switch(other, true)
	elif behaviour == "lift" and (entity.is_on or entity.time > 0):
		entity.waiting = maxf(entity.waiting, 1)
	elif entity.rules.touch and (entity.waiting <= 0 or behaviour != "teleporter"):
		use(entity.node, entity.player)


func _move(entity: Entity, delta: float) -> void:
	var length := entity.animation.length if entity.animation else delta
	var before := entity.time
	if entity.rules.behaviour == "machine":
		entity.time += delta if entity.is_on else 0.0
	else:
		entity.time = move_toward(before, length if entity.is_on else 0.0, delta)
		if entity.is_on and before < length:
			entity.waiting = _wait_of(entity)
			if entity.time == length and entity.rules.behaviour == "button":
				fire_targets(entity.node, _or_null(entity.activator))
		entity.is_on = entity.is_on and entity.waiting > -delta
	if entity.animation and entity.time != before:
		entity.node.transform = _pose_at(entity, entity.time)


func _pose_at(entity: Entity, time: float) -> Transform3D:
	var animation := entity.animation
	time = animation.length - time if entity.is_reversed else time
	time = fmod(time, animation.length) if animation.loop_mode else time
	var pose: Transform3D = entity.rules.built_at
	for track in entity.tracks:
		if animation.track_get_type(track) == Animation.TYPE_POSITION_3D:
			pose.origin = animation.position_track_interpolate(track, time)
		elif animation.track_get_type(track) == Animation.TYPE_ROTATION_3D:
			pose.basis = Basis(animation.rotation_track_interpolate(track, time))
	return entity.shift * pose


## Prepares the movers and their sensors. This waits for the first frame, so that a game can still
## turn `enabled` off in its own `_ready`.
func _start() -> void:
	if _has_started:
		return
	_has_started = true
	var animations := owner.get_node_or_null("AnimationPlayer") as AnimationPlayer
	for title in animations.get_animation_list() if animations else PackedStringArray():
		var animation := animations.get_animation(title)
		for track in animation.get_track_count():
			# Godot pads each animation with a track of one key for each of the other movers.
			if animation.track_get_key_count(track) > 1:
				var node := owner.get_node_or_null(animation.track_get_path(track))
				var entity: Entity = _entities.get(node)
				if entity and entity.animation in [null, animation]:
					entity.animation = animation
					entity.tracks.append(track)
					entity.shift = node.transform * entity.rules.built_at.affine_inverse()
	var built_in := _entities.values().filter(_is_alive).filter(
		func(entity): return entity.rules.behaviour and not entity.node.has_method("use")
	)
	for entity: Entity in built_in:
		_awake[entity] = true
		if entity.node is CollisionObject3D:
			_add_sensor(entity)
		if entity.sensor:
			entity.sensor.body_entered.connect(func(_body): _awake[entity] = true)
		if entity.rules.behaviour == "lift" and entity.animation:
			_lower(entity)
	for entity in built_in:
		if entity.rules.starts_on:
			use(entity.node)


## Puts a lift at the bottom, unless it starts at the top and waits there to be fired.
func _lower(lift: Entity) -> void:
	lift.is_reversed = _pose_at(lift, 0).origin.y > _pose_at(lift, lift.animation.length).origin.y
	if lift.is_reversed and not lift.rules.touch:
		lift.time = lift.animation.length
		lift.is_on = true
		lift.waiting = INF
	lift.node.transform = _pose_at(lift, lift.time)


func _add_sensor(entity: Entity) -> void:
	if entity.rules.behaviour in ["trigger", "teleporter"]:
		entity.sensor = entity.node as Area3D
	if entity.rules.behaviour not in ["door", "button", "lift"]:
		return
	var unit: float = get_meta("unit")
	var box := _box_of(entity.node)
	var shape := CollisionShape3D.new()
	shape.shape = BoxShape3D.new()
	shape.position = box.get_center()
	entity.sensor = Area3D.new()
	entity.sensor.collision_layer = 0
	entity.sensor.collision_mask = 0xFFFFFFFF
	entity.sensor.add_child(shape)
	if entity.rules.behaviour == "lift":
		# The sensor rides on the lift, clear of its edges, so that brushing past does not start it.
		shape.shape.size = (box.size - Vector3.ONE * 2 * RIDER_INSET * unit).max(box.size / 4)
		shape.shape.size.y = RIDER_HEIGHT * unit
		shape.position.y = box.end.y + RIDER_HEIGHT * unit / 2
		entity.node.add_child(entity.sensor)
	else:
		var is_wide: bool = entity.rules.behaviour == "door" and entity.rules.touch
		shape.shape.size = box.size + 2 * unit * (DOOR_REACH if is_wide else BUTTON_REACH)
		add_child(entity.sensor)
		entity.sensor.global_transform = entity.node.global_transform


## Returns the box around a body's collision shapes, in the body's own space.
func _box_of(body: Node3D) -> AABB:
	var whole := AABB()
	for child in body.find_children("*", "CollisionShape3D", false, false):
		if child.shape:
			var box: AABB = child.transform * child.shape.get_debug_mesh().get_aabb()
			whole = whole.merge(box) if whole.has_surface() else box
	return whole
