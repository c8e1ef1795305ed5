import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from brushwork.core.files.archives import index_archive
from brushwork.core.files.reading_ahead import FileReader
from brushwork.core.problems import DamageError
from support.archives import pk3, write


def members(folder, data):
    write(folder, {"a.pk3": data})
    return index_archive(folder / "a.pk3")[""]


def test_each_file_is_read_once_whether_or_not_it_is_read_ahead(tmp_path):
    files, names = members(tmp_path, pk3({"early": b"one", "late": b"two"})), []
    reader = FileReader(lambda file: names.append(file.name) or file.read())
    with ThreadPoolExecutor(1) as threads:
        reader.start(files["early"], threads)
        assert [reader.result(file) for file in files.values()] == [b"one", b"two"]
        for file in files.values():
            reader.start(file, threads)
    assert names == ["early", "late"]


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_damage_found_in_another_thread_is_raised_where_the_file_is_used(tmp_path, compression):
    data = bytearray(pk3({"a": bytes(range(200))}, compression))
    data[100] ^= 1
    file, reader = members(tmp_path, bytes(data))["a"], FileReader(lambda file: file.read())
    with ThreadPoolExecutor(1) as threads:
        reader.start(file, threads)
    with pytest.raises(DamageError, match="is damaged or encrypted"):
        reader.result(file)
