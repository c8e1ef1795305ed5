import pytest

from support.reloading import hall, import_map


@pytest.fixture
def root(tmp_path):
    return import_map(hall(tmp_path))
