import os

import pytest

from priormerge.errors import InputError
from priormerge.files.writing import check_destination, write_whole


def test_text_replaces_the_old_file_and_keeps_its_permissions(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    path.chmod(0o600)
    write_whole(path, "σ\n")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == ("σ\n".encode(), 0o600)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_written_over(tmp_path, link):
    source = tmp_path / "data.csv"
    source.write_text("1")
    link(source, tmp_path / "alias")
    for path in (source, tmp_path / "alias"):
        with pytest.raises(InputError, match="over the input"):
            write_whole(path, "2", inputs=[source])
    assert source.read_text() == "1"


def test_an_interruption_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    path = tmp_path / "out.txt"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_whole(path, b"new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_folder_without_write_permission_is_refused_early(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # the superuser may write anywhere
    with pytest.raises(InputError, match="permission denied"):
        check_destination(tmp_path / "out.txt")


def test_a_bad_destination_is_named(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        write_whole(tmp_path, "")
    with pytest.raises(InputError, match="folder does not exist"):
        write_whole(tmp_path / "absent" / "out.txt", "")


def test_an_open_stream_is_appended_to(tmp_path):
    log = tmp_path / "log"
    log.write_text("old ")
    with log.open("a") as stream:
        (tmp_path / "link").symlink_to(f"/dev/fd/{stream.fileno()}")
        write_whole(tmp_path / "link", "new")
        with pytest.raises(InputError, match="over the input"):
            write_whole(tmp_path / "link", "more", inputs=[log])
    assert log.read_text() == "old new"
