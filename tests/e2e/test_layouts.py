import json
import os

import pytest

import layouts
from driver import processes


@pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="/dev/fuse is closed to this user")
@layouts.each_layout(in_every_run={2, 8})
def test_it_is_made_exactly_as_asked_and_deleted_with_nothing_left(muster, layout):
    muster.write("muster.yaml", json.dumps({"name": "lab", **layouts.settings_of(layout)}))
    muster("up")
    layouts.check(muster, layout)
    _, members = muster.family()
    muster("down", "--delete-data", "--yes")
    assert [entry for pid, entry in processes().items() if members.get(pid) == entry] == []
    assert list((muster.home / "local").iterdir()) == []
