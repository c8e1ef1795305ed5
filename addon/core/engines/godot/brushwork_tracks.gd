extends RefCounted
## Finds where a ray hits a level's tracks, places things along them, and finds routes.
##
##     var tracks = load("res://brushwork_tracks.gd").new(level)
##     var hit: Dictionary = tracks.cast(camera.project_ray_origin(at), camera.project_ray_normal(at))
##
## A track is a Path3D, or its name in Blender. Positions are global, and lengths are the level's.
## The level may move, but its tracks must stay where they are within it.

# A track is stored as rungs, like a ladder. A rung is ROW numbers, with its values at these offsets.
enum { ALONG = 0, POINT = 1, TANGENT = 4, LEFT = 7, WIDTH = 10, ROW = 11 }
# A ray is first tested against one box round this many steps between rungs.
const CHUNK := 8
# A ray may pass this far outside a step, so that rounding leaves no crack between two.
const SEAM := 0.001
# Two hits are at one level if the slope between their centre lines is at most LEVEL_SLOPE, give or
# take SAME_LEVEL of the track's width.
const LEVEL_SLOPE := 0.05
const SAME_LEVEL := 0.02

## Each track's Path3D, by its name in Blender.
var paths := {}
## Where one track's `end`, "start" or "end", meets the track `onto` at `along`. A train that runs
## off that end goes on in `direction`: 1 if the distance grows, -1 if it falls, and 0 for either.
var junctions: Array[Dictionary] = []

var _level: Node3D
var _ladders := {}  # By Path3D.
var _boxes: Array[AABB] = []  # Round each track that has a width, in the level's space.
var _boxed: Array[Ladder] = []


class Ladder:
	var name: String
	var path: Path3D
	var origin: Vector3  # In the level's space. The rungs are relative to it.
	var rungs: PackedFloat64Array
	var closed: bool
	var length: float
	var distances := PackedFloat64Array()
	var chunks: Array[AABB] = []
	# The ways onto other tracks. Each is [along, direction, other path, along there, direction there].
	var switches := []

	func vector(rung: int, column: int) -> Vector3:
		var at := rung * ROW + column
		return Vector3(rungs[at], rungs[at + 1], rungs[at + 2])

	func blend(step: int, column: int, fraction: float) -> Vector3:
		return vector(step, column).lerp(vector(step + 1, column), fraction)

	func number(step: int, column: int, fraction: float) -> float:
		return lerpf(rungs[step * ROW + column], rungs[(step + 1) * ROW + column], fraction)

	## Fills `distances` and `chunks`. That waits for the first use, since most tracks have none.
	func prepare() -> void:
		if distances:
			return
		for at in range(0, rungs.size(), ROW):
			distances.append(rungs[at + ALONG])
		for first in range(0, distances.size() - 1, CHUNK):
			var box := AABB(vector(first, POINT), Vector3.ZERO)
			for rung in range(first, mini(first + CHUNK + 1, distances.size())):
				var arm := vector(rung, LEFT) * rungs[rung * ROW + WIDTH] / 2
				box = box.expand(vector(rung, POINT) + arm).expand(vector(rung, POINT) - arm)
			chunks.append(box.grow(SEAM + SAME_LEVEL * rungs[first * ROW + WIDTH]))

	## Returns the place at a distance, in the level's space. At a corner it faces the way out.
	func place(along: float) -> Dictionary:
		along = within(along)
		var step := clampi(distances.bsearch(along, false) - 1, 0, distances.size() - 2)
		var span := distances[step + 1] - distances[step]
		var fraction := (along - distances[step]) / span if span else 0.0
		var head := vector(step, POINT)
		var tail := vector(step + 1, POINT)
		var ahead := head + vector(step, TANGENT) * span / 3
		var behind := tail - vector(step + 1, TANGENT) * span / 3
		var tangent := blend(step, TANGENT, fraction).normalized()
		var left := blend(step, LEFT, fraction).slide(tangent).normalized()
		return {
			track = path,
			name = name,
			along = along,
			point = origin + head.bezier_interpolate(ahead, behind, tail, fraction),
			tangent = tangent,
			left = left,
			up = tangent.cross(left),
			width = number(step, WIDTH, fraction),
			length = length,
		}

	func within(along: float) -> float:
		return fposmod(along, length) if closed else clampf(along, 0, length)

	## Returns where a ray from `start`, which is relative to `origin`, hits one step, or {}.
	func hit_step(step: int, start: Vector3, direction: Vector3) -> Dictionary:
		var fraction := 0.5
		var distance: float
		var location: Vector3
		var past_head: float
		var past_tail: float
		# A step may twist, so take the ribbon's plane where the ray last met it, and meet it again.
		for attempt in 4:
			var normal := blend(step, TANGENT, fraction).cross(blend(step, LEFT, fraction))
			if distances[step] == distances[step + 1]:  # The rungs fan out round a corner.
				normal = vector(step, LEFT).cross(vector(step + 1, LEFT)).normalized()
			if is_zero_approx(normal.dot(direction)):
				return {}
			distance = normal.dot(blend(step, POINT, fraction) - start) / normal.dot(direction)
			location = start + direction * distance
			past_head = vector(step, TANGENT).dot(location - vector(step, POINT))
			past_tail = vector(step + 1, TANGENT).dot(location - vector(step + 1, POINT))
			if past_head != past_tail:
				fraction = clampf(past_head / (past_head - past_tail), 0, 1)
		if distance < 0 or minf(past_head, past_tail) > SEAM or maxf(past_head, past_tail) < -SEAM:
			return {}
		var border := blend(step, LEFT, fraction) * number(step, WIDTH, fraction) / 2
		if location.distance_to(blend(step, POINT, fraction)) > border.length():
			return {}
		var hit := place(number(step, ALONG, fraction))
		hit.merge({location = origin + location, distance = distance})
		hit.offset = (hit.location - hit.point).dot(hit.left)
		return hit


func _init(level: Node3D) -> void:
	_level = level
	for path: Path3D in level.find_children("*", "Path3D", true, false):
		if not path.has_meta("ribbon"):
			continue
		var ribbon: Dictionary = path.get_meta("ribbon")
		var ladder := Ladder.new()
		ladder.name = ribbon.name
		ladder.path = path
		ladder.origin = _in_level(path).origin
		ladder.rungs = ribbon.rungs
		ladder.closed = ribbon.closed
		ladder.length = ladder.rungs[-ROW + ALONG]
		paths[ribbon.name] = path
		_ladders[path] = ladder
		if ribbon.box.has_volume():
			_boxes.append(AABB(ribbon.box.position + ladder.origin, ribbon.box.size))
			_boxed.append(ladder)
	for path: Path3D in _ladders:
		for junction: Dictionary in path.get_meta("ribbon").junctions:
			if paths.has(junction.onto):
				var names := {track = path, onto = paths[junction.onto]}
				_add_junction(junction.merged(names.merged({direction = int(junction.direction)}), true))


## Returns the nearest hit as `at` does, with its `distance` along the ray, or {} for a miss.
func cast(origin: Vector3, direction: Vector3) -> Dictionary:
	var to_level := _to_global().affine_inverse()
	var start := to_level * origin
	var heading := (to_level.basis * direction).normalized()
	var hits := []
	for index in _boxes.size():
		if _boxes[index].intersects_ray(start, heading) != null:
			_collect(_boxed[index], start - _boxed[index].origin, heading, hits)
	if hits.is_empty():
		return {}
	hits.sort_custom(func(a, b): return a.distance < b.distance)
	# Where tracks overlap at one level, as at a turnout, the nearest centre line wins.
	var first: Dictionary = hits[0]
	var best := first
	var first_gap: float = first.location.distance_to(first.point)
	var best_gap := first_gap
	for hit: Dictionary in hits:
		var gap: float = (first.location - hit.point).slide(hit.tangent).length()
		var rise: float = absf((hit.point - first.point).dot(first.up))
		var is_level: bool = rise <= SAME_LEVEL * first.width + LEVEL_SLOPE * (first_gap + gap)
		if hit.track == first.track:
			gap = first.location.distance_to(hit.point)
			is_level = hit.distance - first.distance <= SAME_LEVEL * first.width
		if is_level and gap < best_gap:
			best = hit
			best_gap = gap
	return _made_global(best)


## Returns the place at a distance along a track, and `offset` to its left. It has `track`, `name`,
## `length`, `along`, `offset`, `location`, and the centre line's `point`, `tangent`, `left`, `up` and
## `width`. A distance wraps round a closed track, and stops at the end of an open one.
func at(track: Variant, along: float, offset := 0.0) -> Dictionary:
	var ladder := _ladder_of(track)
	ladder.prepare()
	var hit := ladder.place(along)
	hit.merge({offset = offset, location = hit.point + hit.left * offset})
	return _made_global(hit)


## Returns the global transform of something that stands on a track, with -Z along it and Y up.
func transform_at(track: Variant, along: float, offset := 0.0) -> Transform3D:
	var hit := at(track, along, offset)
	return Transform3D(Basis(-hit.left, hit.up, -hit.tangent), hit.location)


## Returns the track that a collision body belongs to, or null.
func track_of(body: Node) -> Path3D:
	return body.get_node_or_null(body.get_meta("track")) if body.has_meta("track") else null


## Starts every ride. An AnimationPlayer plays one animation at a time, so each gets a new one.
func start_rides() -> void:
	var all := _level.get_node_or_null("AnimationPlayer") as AnimationPlayer
	for title in all.get_animation_list() if all else PackedStringArray():
		if title.ends_with(" ride"):
			# Godot's importer adds a single key for each node that only other animations move, which
			# would hold the other trains still.
			var ride := all.get_animation(title)
			for track in ride.get_track_count():
				ride.track_set_enabled(track, ride.track_get_key_count(track) > 1)
			var player := all.duplicate()
			_level.add_child(player)
			player.play(title)


## Returns the shortest route between two hits, or {} if there is none. It has a `length` and `legs`,
## each with a `track` and the distances `start` and `end`. Without `reversing`, only routes that a
## train can drive in one direction count.
func route(from: Dictionary, to: Dictionary, reversing := true) -> Dictionary:
	var start := _snapped(from)
	var goal := _snapped(to)
	# This is Dijkstra's algorithm. A node is [path, along, direction], and a row of `waiting` is
	# [length so far, node, the row before]. The shortest comes last.
	var waiting := [[0.0, start + [-1], []], [0.0, start + [1], []]]
	var settled := {}
	while waiting:
		var row: Array = waiting.pop_back()
		var node: Array = row[1]
		if node.slice(0, 2) == goal:
			return {length = row[0], legs = _legs_to(row)}
		if settled.has(node):
			continue
		settled[node] = true
		for link: Array in _links_from(node, goal, reversing):
			var next := [row[0] + link[0], link[1], row]
			waiting.insert(waiting.bsearch_custom(next, func(a, b): return a[0] > b[0]), next)
	return {}


## Lists [length, node] for each node that comes next: at a switch here, or further along.
func _links_from(node: Array, goal: Array, reversing: bool) -> Array:
	var ladder: Ladder = _ladders[node[0]]
	var links := [[0.0, [node[0], node[1], -node[2]]]] if reversing else []
	var places := [goal[1]] if goal[0] == node[0] else []
	for switch: Array in ladder.switches:
		places.append(switch[0])
		if switch[0] == node[1] and switch[1] == node[2]:
			links.append([0.0, switch.slice(2)])
	var onward := [INF]
	for place: float in places:
		var gap: float = (place - node[1]) * node[2]
		gap = fposmod(gap, ladder.length) if ladder.closed else gap
		if gap > 0 and gap < onward[0]:
			onward = [gap, [node[0], place, node[2]]]
	return links + [onward] if onward[0] < INF else links


func _legs_to(row: Array) -> Array[Dictionary]:
	var legs: Array[Dictionary] = []
	var carries_on := false
	while row[2]:
		var node: Array = row[2][1]
		var change: float = (row[0] - row[2][0]) * node[2]
		if change:
			var rest: float = legs[0].end - legs.pop_front().start if carries_on else 0.0
			legs.push_front({track = node[0], start = node[1], end = node[1] + change + rest})
		carries_on = change != 0
		row = row[2]
	return legs


## Returns [path, along] for a hit, or for a switch that is all but there.
func _snapped(hit: Dictionary) -> Array:
	var ladder := _ladder_of(hit.track)
	var along := ladder.within(hit.along)
	for switch: Array in ladder.switches:
		if absf(switch[0] - along) <= SEAM:
			return [ladder.path, switch[0]]
	return [ladder.path, along]


func _add_junction(junction: Dictionary) -> void:
	junctions.append(junction)
	var own: Ladder = _ladders[junction.track]
	var other: Ladder = _ladders[junction.onto]
	var outwards := 1 if junction.end == "end" else -1
	var end := own.length if outwards > 0 else 0.0
	var along := other.within(junction.along)
	for direction: int in [junction.direction] if junction.direction else [1, -1]:
		own.switches.append([end, outwards, other.path, along, direction])
		other.switches.append([along, -direction, own.path, end, -outwards])


func _collect(ladder: Ladder, start: Vector3, direction: Vector3, hits: Array) -> void:
	ladder.prepare()
	for chunk in ladder.chunks.size():
		if ladder.chunks[chunk].intersects_ray(start, direction) != null:
			for step in range(chunk * CHUNK, mini((chunk + 1) * CHUNK, ladder.distances.size() - 1)):
				var hit := ladder.hit_step(step, start, direction)
				if hit:
					hits.append(hit)


func _ladder_of(track: Variant) -> Ladder:
	return _ladders[track if track is Path3D else paths[track]]


func _in_level(node: Node) -> Transform3D:
	if node == _level:
		return Transform3D.IDENTITY
	return _in_level(node.get_parent()) * (node.transform if node is Node3D else Transform3D.IDENTITY)


func _to_global() -> Transform3D:
	return _level.global_transform if _level.is_inside_tree() else _level.transform


func _made_global(hit: Dictionary) -> Dictionary:
	var to_global := _to_global()
	for key in ["point", "location"]:
		hit[key] = to_global * hit[key]
	for key in ["tangent", "left", "up"]:
		hit[key] = (to_global.basis * hit[key]).normalized()
	return hit
