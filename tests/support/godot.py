"""Runs the scripts of tests/engines in real Godot."""

import json
import os
import shutil
import subprocess

from . import ROOT


def godot(folder, *arguments):
    command = [os.environ.get("GODOT", "godot"), "--headless", "--path", folder, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=True)
    assert "ERROR" not in done.stderr, done.stderr
    return done.stdout


def play(level, script, *arguments):
    """Import a level, run a script on it as fast as possible, and return what the script found."""
    folder = level.parent
    (folder / "project.godot").write_text("config_version=5\n")
    shutil.copy(ROOT / "tests" / "engines" / script, folder)
    godot(folder, "--import")
    said = godot(folder, "--fixed-fps", "60", "-s", script, "--", level.name, *arguments)
    return json.loads(said.partition("FOUND ")[2].splitlines()[0])
