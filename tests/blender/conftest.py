import shutil

import bpy
import pytest

import brushwork
from support import SAMPLES


@pytest.fixture(scope="session", autouse=True)
def _registered():
    brushwork.register()
    yield
    brushwork.unregister()


@pytest.fixture(autouse=True)
def _empty_file(_registered):
    bpy.ops.wm.read_homefile(use_empty=True)


@pytest.fixture
def station(tmp_path):
    """A copy of the sample, with its WAD and its model."""
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    return tmp_path / "station.map"
