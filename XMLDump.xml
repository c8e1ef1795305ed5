<?xml version="1.0"?>
<q3map_feedback><message level="1">threads: 2
</message><message level="1">Q3Map         - v1.0r (c) 1999 Id Software Inc.
</message><message level="1">Q3Map (ydnar) - v2.5.17n-git-20260429+dfsg
</message><message level="1">NetRadiant    - v1.5.0 May 27 2026 14:38:40
</message><message level="1">Your map saw the pretty lights from q3map2's BFG
</message><message level="1">q3map2
</message><message level="1">VFS Init: /root/.q3a/baseq3/
</message><message level="1">VFS Init: /tmp/x/q/baseq3/
</message><message level="1">
</message><message level="1">--- BSP ---
</message><message level="1">Loading /tmp/x/q/baseq3/maps/v.map
</message><message level="1">entering /tmp/x/q/baseq3/maps/v.map
</message><message level="2">WARNING: Couldn't find image for shader textures/a
</message><message level="3">************ ERROR ************
MatchToken( "(" ) failed at line 4 in file /tmp/x/q/baseq3/maps/v.map
</message></q3map_feedback>
