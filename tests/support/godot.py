"""Runs Godot on a project, and the scripts of tests/engines in it."""

import json
import os
import shutil
import subprocess

from . import ROOT


def godot(project, *arguments, renderer=None):
    """Run Godot, with no window unless a renderer is named. Fails if Godot reports an error."""
    command = [os.environ.get("GODOT", "godot"), "--path", project]
    if renderer:
        window = "--resolution", "160x90", "--audio-driver", "Dummy"
        command = ["xvfb-run", "-a", *command, *window, "--rendering-method", renderer]
    else:
        command.append("--headless")
    done = subprocess.run(
        [*command, *arguments], capture_output=True, text=True, timeout=600, check=True
    )
    assert "ERROR" not in done.stderr, done.stderr
    return done.stdout


def run(project, script, *arguments, renderer=None):
    """Run a script in a project as fast as possible, and return what the script found."""
    for name in (script, "playing.gd"):
        shutil.copy(ROOT / "tests" / "engines" / name, project)
    said = godot(project, "--fixed-fps", "60", "-s", script, "--", *arguments, renderer=renderer)
    return json.loads(said.partition("FOUND ")[2].splitlines()[0])


def play(level, script, *arguments):
    """Make a project of a level's folder, import the level, and run a script on it."""
    (level.parent / "project.godot").write_text("config_version=5\n")
    godot(level.parent, "--import")
    return run(level.parent, script, level.name, *arguments)
