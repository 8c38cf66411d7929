import io
import time

import pytest

from sackson_envs.jit import notice


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "stretches", "notices"),
    [(Terminal, [0], 0), (Terminal, [0.2] * 5, 1), (io.StringIO, [0.8], 0)],
)
def test_a_long_wait_is_explained_once_and_only_to_a_person(
    stream, stretches, notices, monkeypatch
):
    monkeypatch.setattr("sys.stderr", errors := stream())
    monkeypatch.setattr(notice, "_PATIENCE", 0.5)
    monkeypatch.setattr(notice, "_PAUSE", 60)
    waits = type(notice.NOTICE)()
    for seconds in stretches:
        with waits.compiling():
            time.sleep(seconds)
    assert errors.getvalue().count("Compiling") == notices
