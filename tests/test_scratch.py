"""Temporary folders of large jobs."""

import pickle
import shutil

from nightcast.scratch import ScratchFolder, delete_abandoned


def test_a_folder_lasts_as_long_as_its_object_and_not_a_workers_copy(tmp_path):
    folder = ScratchFolder.create(tmp_path)
    file = pickle.loads(pickle.dumps(folder)).save([1, 2])
    assert file.load() == [1, 2]
    del folder
    assert list(tmp_path.iterdir()) == []


def test_what_a_killed_run_left_is_deleted_and_what_is_in_use_is_not(tmp_path):
    folder = ScratchFolder.create(tmp_path)
    file = folder.save("in use")
    shutil.copytree(folder.path, tmp_path / "nightcast-killed")
    delete_abandoned(tmp_path)
    assert list(tmp_path.iterdir()) == [folder.path]
    assert file.load() == "in use"
