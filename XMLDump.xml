<?xml version="1.0"?>
<q3map_feedback><message level="1">threads: 2
</message><message level="1">Q3Map         - v1.0r (c) 1999 Id Software Inc.
</message><message level="1">Q3Map (ydnar) - v2.5.17n-git-20260429+dfsg
</message><message level="1">NetRadiant    - v1.5.0 May 27 2026 14:38:40
</message><message level="1">Your map saw the pretty lights from q3map2's BFG
</message><message level="1">q3map2
</message><message level="1">VFS Init: /root/.q3a/baseq3/
</message><message level="1">VFS Init: /usr/baseq3/
</message><message level="1">
</message><message level="3">************ ERROR ************
Usage: q3map2 [general options] [options] mapfile
q3map2 -help for help
</message></q3map_feedback>
