"""The digest of a game from outside changes with all that Numba reads, or else is refused."""

import sys
import types

import pytest

from sackson_envs.jit import fingerprint

IMPORTS = "import collections, enum, functools, math, numba, numpy as np\n"
WRAPPER = "def f(): pass\n@functools.wraps(f)\ndef x(): return {}"


@pytest.fixture
def covered(monkeypatch):
    """Give a function that runs a module, and notes its hook alone, as in a new process."""

    def run(source, expression):
        monkeypatch.setattr(fingerprint, "_outside", {})
        monkeypatch.setitem(sys.modules, "outside", module := types.ModuleType("outside"))
        exec(f"{IMPORTS}{source}\ndef hook(position): return {expression}", vars(module))
        fingerprint.cover(module.hook)
        return module

    return run


@pytest.mark.parametrize(
    ("source", "expression"),
    [
        ("class X(enum.IntEnum): WIN = {}", "X.WIN.value"),
        ("class X(enum.Enum): WIN = {}\nx = X.WIN", "x.value"),
        ("class X(enum.IntFlag): WIN = {}\nx = (0, (X.WIN,))", "x[1][0]"),
        ("X = collections.namedtuple('X', 'a', defaults=[{}])", "X().a"),
        ("x = collections.namedtuple('X', 'a{}')(0)", "x"),
        ("def f(): return {}\nx = (f,)", "x[0]()"),
        ("x = np.array([{}])", "np.int64(math.sqrt(x[0])) + numba.int8(1)"),
        ("@numba.njit\ndef x(): return {}", "x()"),
        ("@numba.njit(fastmath={} > 1)\ndef x(): pass", "x()"),
        (WRAPPER, "x()"),
    ],
)
def test_an_edited_value_changes_the_digest(source, expression, covered):
    digests = []
    for value in (1, 1, 4):
        covered(source.format(value), expression)
        digests.append(fingerprint.outside_digest())
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize("source", ["class x: WIN = 1", "x = functools.partial(abs, 1)"])
def test_a_value_that_cannot_be_hashed_is_refused_only_if_it_is_read(source, covered):
    covered(source, "position.x")
    assert fingerprint.outside_digest()
    covered(source, "x")
    with pytest.raises(ValueError, match="cannot be hashed"):
        fingerprint.outside_digest()


def test_a_value_that_changes_after_compiling_is_refused(covered):
    module = covered("x = 1", "x")
    assert fingerprint.outside_digest() == fingerprint.outside_digest()
    module.x = 2
    with pytest.raises(ValueError, match="has changed"):
        fingerprint.outside_digest()
