import stat

import pytest

from nightcast.servers.endpoints import Dashboards, password, password_file
from nightcast.workspace import Workspace


@pytest.mark.parametrize("content", [b"", b"\n", b"nightcast:", b"\0" * 30, b"a:\xff\xfe"])
def test_a_damaged_password_is_set_aside_and_replaced(home, content):
    old = password(workspace := Workspace(home))
    password_file(workspace).write_bytes(content)
    new = password(workspace)
    assert len(new) == len(old)
    assert new == password(workspace) != old
    assert stat.S_IMODE(password_file(workspace).stat().st_mode) == 0o600
    assert [file.read_bytes() for file in workspace.damaged.rglob("password")] == [content]


def test_a_password_that_the_user_chose_is_kept(home):
    password(workspace := Workspace(home))
    password_file(workspace).write_text("ann:my own: words\n")
    assert password(workspace) == "ann:my own: words"


@pytest.mark.parametrize("content", [b"", b"[]", b'{"prefect": null}', b"\xff"])
def test_a_damaged_list_of_dashboards_is_ignored_and_then_replaced(home, content):
    workspace, dashboards = Workspace(home), Dashboards("http://127.0.0.1:1", None)
    with workspace.lock("serving"):
        (workspace.private / "dashboards.json").write_bytes(content)
        assert Dashboards.running(workspace) is None
        dashboards.announce(workspace)
        assert Dashboards.running(workspace) == dashboards
    assert len(list(workspace.damaged.rglob("dashboards.json"))) == 1
