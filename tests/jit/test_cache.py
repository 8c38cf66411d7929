"""The disk cache of compiled code, in real processes."""

import compileall
import ctypes
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import GAMES, python

import sackson_envs as se

pytestmark = pytest.mark.slow

# Prints the score of a deal for each game named, then the number of functions that it compiled.
SCORES = """
import sys
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    import sackson_envs as se
    assert not compiled.buffer, "importing compiled something"
    for name in sys.argv[1:]:
        state = se.game(name).new(0)
        print(len(state.legal_actions()), state.scores()[0])
print(len(compiled.buffer))
"""


def run(cache, *games, env=None, **options):
    *results, compiled = python(
        SCORES, *games, env={"NUMBA_CACHE_DIR": cache, **(env or {})}, **options
    ).splitlines()
    return results, int(compiled)


def expected(*games):
    states = [se.game(name).new(0) for name in games]
    return [f"{len(state.legal_actions())} {state.scores()[0]}" for state in states]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A cache that eight processes filled at once, with the same functions for three games."""
    cache, names = tmp_path_factory.mktemp("cache"), (GAMES * 3)[:8]
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda name: run(cache, name), names))
    assert [results[0] for results, _ in runs] == expected(*names)
    return cache


def test_what_racing_processes_cached_serves_one_process_for_all_games(filled):
    assert run(filled, *GAMES) == (expected(*GAMES), 0)
    assert not list(filled.rglob("*.partial"))


def test_a_damaged_cache_is_rebuilt_for_just_the_game_in_use(filled, tmp_path):
    shutil.copytree(filled, cache := tmp_path / "cache")
    entries = sorted(path for path in cache.rglob("*") if path.is_file())
    contents = [path.read_bytes() for path in entries]
    for number, (path, data) in enumerate(zip(entries, contents, strict=True)):
        flipped = data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]
        path.write_bytes([data[: len(data) // 2], flipped, contents[number - 1]][number % 3])
    damaged = [path.read_bytes() for path in entries]
    results, compiled = run(cache, "thrust")
    assert results == expected("thrust") and compiled > 0
    assert run(cache, "thrust") == (results, 0)
    rewritten = [path.read_bytes() != old for path, old in zip(entries, damaged, strict=True)]
    assert sum(rewritten) == len(entries) // len(GAMES)


def copy_package(folder):
    package = Path(se.__file__).parent
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(package, folder / package.name, ignore=ignored)


def change_a_rule(package):
    """One in another file than the cached function that calls it."""
    rules = package / "games/thrust/rules.py"
    rules.write_text(rules.read_text().replace("return position.b", "return 16 + position.b"))


def test_a_cache_from_other_source_code_is_not_used(filled, tmp_path):
    package = copy_package(tmp_path)
    shutil.copytree(filled, cache := tmp_path / "cache")
    assert run(cache, "thrust", cwd=tmp_path) == (expected("thrust"), 0)
    change_a_rule(package)
    (result,), _ = run(cache, "thrust", cwd=tmp_path)
    assert int(result.split()[1]) == se.game("thrust").new(0).scores()[0] + 16


def zipped(package):
    archive = shutil.make_archive(package, "zip", package.parent, package.name)
    shutil.rmtree(package)
    return archive


def without_sources(package):
    compileall.compile_dir(package, quiet=1, legacy=True)
    for source in package.rglob("*.py"):
        source.unlink()
    return package.parent


@pytest.mark.parametrize("install", [zipped, without_sources])
def test_two_releases_without_source_files_keep_their_code_apart(install, tmp_path):
    first, second = copy_package(tmp_path / "first"), copy_package(tmp_path / "second")
    change_a_rule(second)
    old, new = ({"env": {"PYTHONPATH": install(each)}, "cwd": tmp_path} for each in (first, second))
    cache, (result,) = tmp_path / "cache", expected("thrust")
    assert run(cache, "thrust", **old)[0] == [result]
    assert run(cache, "thrust", **old) == ([result], 0)
    assert int(run(cache, "thrust", **new)[0][0].split()[1]) == int(result.split()[1]) + 16


def test_a_zip_has_the_trained_bots(tmp_path):
    code = "import sackson_envs as se; se.bot('trained').check(se.game('passage')); print(se)"
    assert ".zip" in python(code, env={"PYTHONPATH": zipped(copy_package(tmp_path))}, cwd=tmp_path)


OUTSIDE_GAME = """
import settings
from numba.extending import overload
from sackson_envs.engine import hooks
from sackson_envs.games.thrust import geometry
from sackson_envs.jit.compiler import kernel

def bonus():
    pass

@overload(bonus)
def compiled_bonus():
    return lambda: settings.Points.BONUS.value

@kernel
def score(board, position, player):
    return {factor} * bonus()

board = geometry.dtypes(geometry.RECTANGLE)[0]
keys = [key for key in hooks._SUPPLIED if key[1].dtype == board]
hooks.supply(board, **dict((key[0], hooks._SUPPLIED.pop(key)) for key in keys) | dict(score=score))
"""


def test_an_edit_to_a_hook_outside_the_package_or_to_what_it_uses_is_compiled(tmp_path):
    def score(factor, bonus):
        (tmp_path / "outside.py").write_text(OUTSIDE_GAME.format(factor=factor))
        (tmp_path / "settings.py").write_text(
            f"import enum\nclass Points(enum.IntEnum): BONUS = {bonus}"
        )
        code = SCORES.replace("    assert not", "    import outside\n    assert not")
        env = {"NUMBA_CACHE_DIR": tmp_path, "PYTHONDONTWRITEBYTECODE": 1}
        _, points, compiled = python(code, "thrust", env=env, cwd=tmp_path).split()
        return int(points), int(compiled) > 0

    runs = [score(2, 5), score(2, 5), score(3, 5), score(3, 7)]
    assert runs == [(10, True), (10, False), (15, True), (21, True)]


@pytest.mark.parametrize(
    "trouble",
    [
        "from numba.core.compiler import CompileResult as C; del C._rebuild, C._reduce",
        "import pickle; pickle.loads = None",
        "import getpass, os, platformdirs; del os.getuid; getpass.getuser = None",
    ],
)
def test_trouble_in_the_cache_is_a_miss(trouble, filled, tmp_path):
    shutil.copytree(filled, cache := tmp_path / "cache")
    if "getuid" in trouble:  # Only the temporary folder is left.
        (cache := tmp_path / "file").touch()
    code = SCORES.replace("    for name", f"    {trouble}\n    for name")
    result, compiled = python(code, "thrust", env={"NUMBA_CACHE_DIR": cache}).splitlines()
    assert [result] == expected("thrust") and int(compiled) > 0


def test_the_cache_is_in_the_systems_usual_place(tmp_path):
    env = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": "", "HOME": tmp_path}
    code = f"{SCORES}import platformdirs; print(platformdirs.user_cache_dir('sackson-envs', False))"
    assert list(Path(python(code, "thrust", env=env).splitlines()[-1]).glob("*/*"))


def test_a_temporary_folder_that_others_may_write_to_is_passed_over(tmp_path):
    (home := tmp_path / "home").touch()  # Nobody can make a folder in a file.
    env = {"HOME": home, "XDG_CACHE_HOME": "", "TMPDIR": tmp_path}
    assert run("", "thrust", env=env)[0] == expected("thrust")
    (shared,) = tmp_path.glob("sackson-envs-*")
    shared.chmod(0o777)
    results, compiled = run("", "thrust", env=env)
    assert results == expected("thrust") and compiled > 0


def obey_permissions():
    """Take from root, for the program that it starts next, the right to write anywhere."""
    if os.geteuid() == 0:
        drop_from_bounding_set, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="It uses Linux's capabilities.")
def test_a_read_only_install_with_a_read_only_home_works(tmp_path):
    (site := tmp_path / "site").mkdir()
    (home := site / "home").mkdir()
    (temporary := tmp_path / "tmp").mkdir()
    package, files = copy_package(site), sorted(site.rglob("*"))
    options = {
        "env": {"HOME": home, "XDG_CACHE_HOME": "", "TMPDIR": temporary},
        "cwd": site,
        "preexec_fn": obey_permissions,
    }
    for path in [site, *files]:
        path.chmod(0o555)
    try:
        where = "import os, sackson_envs as se; print(p := se.__path__[0], os.access(p, os.W_OK))"
        assert python(where, **options) == f"{package} False"
        assert run("", "thrust", **options)[0] == expected("thrust")
        assert run("", "thrust", **options) == (expected("thrust"), 0)
        assert sorted(site.rglob("*")) == files
    finally:
        for path in [site, *files]:
            path.chmod(0o755)
