"""Each way of installing Brushwork imports a map, away from the checkout."""

import os
import re
import shutil
import site
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from support import ROOT, SAMPLES

BLENDER = os.environ.get("BLENDER", "blender")
MANIFEST = tomllib.loads((ROOT / "blender_manifest.toml").read_text())


def run(*command, folder, **environment):
    done = subprocess.run(
        [str(part) for part in command],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


@pytest.fixture
def away(tmp_path):
    for name in ("station.map", "station.wad", "churn.mdl"):
        shutil.copy(SAMPLES / name, tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip")
    run(
        BLENDER,
        "--factory-startup",
        "-c",
        "extension",
        "build",
        "--output-dir",
        folder,
        folder=ROOT,
    )
    (built,) = folder.glob("*.zip")
    return built


@pytest.fixture
def blender(archive, away):
    """Runs a Blender that has the zip installed and enabled."""

    def command(*arguments):
        return run(BLENDER, *arguments, folder=away, BLENDER_USER_RESOURCES=away / "user")

    (away / "user").mkdir()
    command("-c", "extension", "install-file", "--repo", "user_default", "--enable", archive)
    return command


def test_the_zip_is_valid_and_holds_the_code_alone(archive):
    run(BLENDER, "--factory-startup", "-c", "extension", "validate", archive, folder=archive.parent)
    with zipfile.ZipFile(archive) as opened:
        names = {name for name in opened.namelist() if not name.endswith("/")}
    paths = [path for kind in ("*.py", "*.gd", "*.fgd") for path in (ROOT / "addon").rglob(kind)]
    code = {path.relative_to(ROOT).as_posix() for path in paths}
    others = {"__init__.py", "blender_manifest.toml", "LICENSE", "README.md", "CHANGELOG.md"}
    assert names == code | others


def test_the_manifest_the_package_and_the_changelog_have_one_version():
    version = MANIFEST["version"]
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == version
    assert re.search(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text())[1] == version
    assert f"brushwork-{version}.zip" in (ROOT / "README.md").read_text()


def test_the_manifest_asks_for_the_clipboard_that_the_code_uses():
    assert any(".clipboard" in path.read_text() for path in (ROOT / "addon").rglob("*.py"))
    assert "clipboard" in MANIFEST["permissions"]


def test_the_extension_loads_little_imports_a_map_and_keeps_tool_faces_out_of_gltf(blender, away):
    script = (
        "import bpy, sys\n"
        "assert not [m for m in sys.modules if 'brushwork' in m and 'geometry' in m]\n"
        "assert 'numpy' not in sys.modules\n"
        "bpy.ops.import_scene.brush_map(filepath='station.map')\n"
        "bpy.ops.import_scene.brush_map(filepath='box.map')\n"
        "assert 'clip' in bpy.data.materials and 'Box' in bpy.data.objects\n"
        "bpy.ops.export_scene.gltf(filepath='a.gltf', export_format='GLTF_SEPARATE')\n"
    )
    (away / "box.map").write_text('{ "classname" "info_teleport_destination" }')
    blender("-b", "--python-exit-code", "1", "--python-expr", script)
    exported = (away / "a.gltf").read_text()
    assert ('"worldspawn"' in exported, '"clip"' in exported) == (True, False)
    assert ('"churn"' in exported, '"Box"' in exported) == (True, False)


def test_the_extension_has_the_command_line(blender, away):
    assert "station.map: Quake" in blender("-c", "brushwork", "check", "--leaks", "station.map")
    blender("-c", "brushwork", "convert", "station.map", "-o", "a.blend")
    assert (away / "a.blend").stat().st_size > 10_000
    shutil.copy(SAMPLES / "quake.map", away)
    blender("-c", "brushwork", "convert", "*.map", "-o", "both", "--jobs", "2")
    assert sorted(each.name for each in (away / "both").iterdir()) == [
        "quake.blend",
        "station.blend",
    ]
    with pytest.raises(AssertionError, match="No such file"):
        blender("-c", "brushwork", "check", "gone.map")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_pip_install_converts_a_map(away, source):
    pip = [sys.executable, "-m", "pip", "-q"]
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        ignored = shutil.ignore_patterns(".*", "build", "*.egg-info")
        shutil.copytree(ROOT, away / "source", ignore=ignored)
        run(*pip, "wheel", "--no-deps", away / "source", folder=away)
        (package,) = away.glob("*.whl")
    run(*pip, "install", "--no-deps", "--target", away / "site", package, folder=away)
    # Without `site`, this Python's own editable Brushwork cannot be imported, but its bpy can.
    paths = os.pathsep.join([str(away / "site"), *site.getsitepackages()])
    script = Path("site", "bin", "brushwork")
    run(
        sys.executable,
        "-S",
        script,
        "convert",
        "station.map",
        "-o",
        "a.glb",
        folder=away,
        PYTHONPATH=paths,
    )
    assert (away / "a.glb").read_bytes().startswith(b"glTF")


def test_make_says_which_python_to_install(tmp_path):
    with pytest.raises(AssertionError, match=r"Install Python 3\.11 or 3\.13"):
        run("make", "demo", "PYTHON=false", f"VENV={tmp_path / 'venv'}", folder=ROOT)
