from types import SimpleNamespace

from branchwork_resources import disk


def test_an_io_error_is_put_down_to_the_disk_only_when_that_is_full(home, monkeypatch):
    home.mkdir(exist_ok=True)
    assert disk.full_disk_message("disk I/O error") is None
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _path: SimpleNamespace(free=0))
    assert str(home) in disk.full_disk_message("disk I/O error")
