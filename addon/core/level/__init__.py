"""Turns a source's entities and geometry into a finished level. `pipeline` orders the stages."""
