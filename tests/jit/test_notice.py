"""The notice of compiling and the progress bar, on a terminal and in a log."""

import io
import time

import pytest

from sackson_envs.base import progress
from sackson_envs.jit import notice


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "notices"), [(Terminal, 60, 0), (Terminal, 0.05, 1), (io.StringIO, 0, 0)]
)
def test_a_long_wait_is_explained_once_and_only_to_a_person(stream, patience, notices, monkeypatch):
    monkeypatch.setattr("sys.stderr", errors := stream())
    monkeypatch.setattr(notice, "_PATIENCE", patience)
    waits = type(notice.NOTICE)()
    with waits.compiling():
        for _ in range(6):
            with waits.compiling():
                time.sleep(0.02)
        assert errors.getvalue().count("Compiling") == notices


@pytest.mark.parametrize("wish", [None, True, False])
@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_a_bar_never_goes_into_a_log(stream, wish, monkeypatch):
    monkeypatch.setattr("sys.stderr", errors := stream())
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    with progress.reporting(wish, "Counting", 3) as report:
        report(3)
    assert bool(errors.getvalue()) == (stream is Terminal and wish is not False)
