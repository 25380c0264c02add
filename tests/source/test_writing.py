import os
import signal
import subprocess
import sys

import pytest

from gradlint.source import UnwritableSource, file_digest
from gradlint.source.writing import write_file


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "m.py"
    path.write_bytes(b"old")
    return path


def test_permissions_and_owner_are_kept_and_the_time_moves_on(file):
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(file, *owner)
    file.chmod(0o750)
    os.utime(file, (0, 0))
    write_file(file, b"new", expected_digest=file_digest(file))
    status = file.stat()
    assert (status.st_mode & 0o7777, status.st_uid, status.st_gid) == (0o750, *owner)
    assert status.st_mtime > 0
    assert file.read_bytes() == b"new"
    assert list(file.parent.iterdir()) == [file]


def test_a_link_stays_a_link(file):
    link = file.with_name("link.py")
    link.symlink_to("m.py")
    write_file(link, b"new")
    assert link.is_symlink()
    assert file.read_bytes() == b"new"


def test_a_file_that_changed_is_left_alone(file):
    digest = file_digest(file)
    file.write_bytes(b"own")
    with pytest.raises(UnwritableSource, match="changed after it was read"):
        write_file(file, b"new", expected_digest=digest)
    assert file.read_bytes() == b"own"
    assert list(file.parent.iterdir()) == [file]


def test_a_deleted_file_is_not_brought_back(file):
    digest = file_digest(file)
    file.unlink()
    with pytest.raises(UnwritableSource):
        write_file(file, b"new", expected_digest=digest)
    assert not list(file.parent.iterdir())


def test_a_read_only_file_is_refused_even_for_root(file):
    file.chmod(0o444)
    with pytest.raises(UnwritableSource, match="read-only"):
        write_file(file, b"new")
    assert file.read_bytes() == b"old"


def write_past_the_size_limit(file, handler):
    """The kernel stops the write half way, as on a full disk, and sends a signal."""
    program = f"""
import pathlib, resource, signal, sys
from gradlint.source.writing import write_file
signal.signal(signal.SIGXFSZ, signal.{handler})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_file(pathlib.Path(sys.argv[1]), b"x" * 100_000)
"""
    done = subprocess.run([sys.executable, "-c", program, file], capture_output=True, text=True)
    assert file.read_bytes() == b"old"
    return done


def test_running_out_of_room_leaves_the_old_file(file):
    assert "UnwritableSource: file too large" in write_past_the_size_limit(file, "SIG_IGN").stderr
    assert list(file.parent.iterdir()) == [file]


def test_a_kill_in_mid_write_leaves_the_old_file(file):
    assert write_past_the_size_limit(file, "SIG_DFL").returncode == -signal.SIGXFSZ


def test_an_interrupt_in_mid_write_leaves_the_old_file(file):
    assert "KeyboardInterrupt" in write_past_the_size_limit(file, "default_int_handler").stderr
