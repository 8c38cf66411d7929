import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import DATA, every_combination, play_chunks, short

import sackson_envs as se
from sackson_envs.bots.trained import NETWORKS
from sackson_envs.cli.main import main
from sackson_envs.datasets import reader, writer

SAMPLE = DATA / "dataset-format-1"
PASSAGE = se.game("passage", at_limit="truncate", masters="blocking", **short("passage"))


def rows(folder):
    return pq.read_table(folder).sort_by("game").to_pylist()


def everything(folder, size=1000, **options):
    batches = list(se.Dataset(folder).batches(size, **options))
    return se.Samples(*map(np.concatenate, zip(*batches, strict=True)))


def report(capsys, *words):
    assert main(["selfplay", *map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def sample(tmp_path):
    """The one file of a copy of the sample dataset."""
    return next(shutil.copytree(SAMPLE, tmp_path / "sample").glob("*.parquet"))


@every_combination
def test_batches_show_what_the_players_saw_and_did(name, options, tmp_path):
    game = se.game(name, **short(name, options))
    se.selfplay(game, "random", 3, seed=5, dataset=tmp_path)
    (chunk,) = play_chunks(game, "random", 3, seed=5, log=True)
    steps = zip(*everything(tmp_path, size=37, reward="score"), strict=True)
    for number in range(3):
        final = chunk.final_state(game, number)
        assert se.Dataset(tmp_path).record(number) == se.Record.of(final)
        for state, (move, _) in zip(se.Record.of(final).states(), final.moves, strict=False):
            step, seen = se.Samples(*next(steps)), state.observe()
            assert np.array_equal(step.observation, seen["observation"])
            assert np.array_equal(step.action_mask, seen["action_mask"])
            assert (state.action_name(step.action), step.player) == (move, state.player)
            assert (step.returns, step.game) == (final.scores()[state.player], number)
    assert next(steps, None) is None


def test_returns_are_margins_by_default_and_planes_can_be_bytes(tmp_path):
    result = se.selfplay("thrust", ["greedy", "random"], 5, seed=0, dataset=tmp_path)
    steps = everything(tmp_path)
    own, other = (result.scores[steps.game, seat] for seat in (steps.player, 1 - steps.player))
    assert steps.returns == pytest.approx((own - other) / 100)
    small = everything(tmp_path, dtype=np.uint8).observation
    assert small.dtype == np.uint8
    assert np.allclose(small / 255, steps.observation)


def test_shuffling_gives_every_step_once_in_an_order_that_the_seed_fixes(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_STEPS_AT_ONCE", 500)
    for games in (10, 30):
        result = se.selfplay("thrust", "random", games, seed=0, dataset=tmp_path)

    def listed(**options):
        steps = zip(*everything(tmp_path, size=64, **options), strict=True)
        return [b"".join(field.tobytes() for field in step) for step in steps]

    mixed = listed(shuffle=True, seed=1)
    assert mixed == listed(shuffle=True, seed=1) != listed(shuffle=True, seed=2)
    assert sorted(mixed) == sorted(listed())
    assert len(mixed) == result.steps
    sizes = [len(batch.action) for batch in se.Dataset(tmp_path).batches(64, shuffle=True)]
    assert set(sizes[:-1]) == {64}


def test_the_sample_of_format_1_reads_and_is_still_what_a_run_writes(tmp_path):
    stored = se.Dataset(SAMPLE)
    assert (stored.game, stored.bots, stored.seed) == (PASSAGE, ("greedy", "random"), 1)
    assert len(everything(SAMPLE).action) == sum(len(row["actions"]) for row in rows(SAMPLE))
    assert [stored.record(i).final().scores() for i in range(4)] == [
        row["scores"] for row in rows(SAMPLE)
    ]
    se.selfplay(PASSAGE, "random", 1, dataset=tmp_path)
    assert pq.read_table(tmp_path).schema == pq.read_table(SAMPLE).schema


def test_a_file_that_another_tool_rewrote_reads_the_same(sample):
    pq.write_table(pq.read_table(sample), sample, row_group_size=1, use_dictionary=False)
    sample.rename(sample.with_name("renamed.parquet"))
    assert all(map(np.array_equal, everything(sample.parent), everything(SAMPLE)))


def test_a_run_fills_in_just_the_games_that_are_missing(tmp_path):
    whole, pieces = tmp_path / "whole", tmp_path / "pieces"
    expected = se.selfplay(PASSAGE, "random", 50, seed=2, dataset=whole)
    assert np.array_equal(expected.scores, se.selfplay(PASSAGE, "random", 50, seed=2).scores)
    for games in (10, 20, 30):
        se.selfplay(PASSAGE, "random", games, seed=2, dataset=pieces)
    first, second, third = sorted(pieces.glob("*.parquet"))
    second.unlink()
    with pytest.raises(se.InvalidFileError, match="lacks games 10 to 19"):
        se.Dataset(pieces)
    untouched = [first.stat(), third.stat()]
    result = se.selfplay(PASSAGE, "random", 50, dataset=pieces)
    assert [s.st_ino for s in untouched] == [first.stat().st_ino, third.stat().st_ino]
    assert rows(pieces) == rows(whole)
    for field in ("scores", "lengths", "truncated"):
        assert np.array_equal(getattr(result, field), getattr(expected, field))
    fewer = se.selfplay(PASSAGE, "random", 15, dataset=pieces)
    assert np.array_equal(fewer.scores, expected.scores[:15])
    assert len(se.Dataset(pieces)) == 50


def test_an_error_in_mid_run_keeps_the_games_so_far(tmp_path):
    def stop(count):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        se.selfplay("thrust", "random", 10**6, 0, 1, progress=stop, dataset=tmp_path)
    assert 0 < len(se.Dataset(tmp_path)) < 1000
    se.selfplay("thrust", "random", 1000, 0, dataset=tmp_path)
    assert [row["game"] for row in rows(tmp_path)] == list(range(1000))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_resumes_without_losing_or_repeating_a_game(stop, tmp_path, capsys):
    folder = tmp_path / "stopped"
    code = (
        "import sys; from sackson_envs.datasets import writer as w; w._PART_BYTES = 10**5; "
        "from sackson_envs.cli.main import main; sys.exit(main())"
    )
    words = ["selfplay", "thrust", "--games", "1000000", "--seed", "3", "--dataset", folder]
    with subprocess.Popen([sys.executable, "-c", code, *words]) as command:
        try:
            while not any(folder.glob("*.parquet")):
                assert command.poll() is None
                time.sleep(0.02)
            with pytest.raises(se.OrderError, match="Another run is writing"):
                se.selfplay("thrust", "random", 10, dataset=folder)
            command.send_signal(stop)
            assert command.wait(60) == (130 if stop == signal.SIGINT else -stop)
        finally:
            command.kill()
    (folder / ".0123456789abcdef.partial").write_bytes(b"PAR1")
    kept = len(se.Dataset(folder))
    resumed = report(capsys, "thrust", "--games", kept + 500, "--dataset", folder)
    fresh = report(
        capsys, "thrust", "--games", kept + 500, "--seed", 3, "--dataset", tmp_path / "b"
    )
    assert resumed["games_stored_before"] == kept
    for key in ("games", "steps", "mean_scores", "win_rates", "seed"):
        assert resumed[key] == fresh[key]
    assert rows(folder) == rows(tmp_path / "b")
    assert not list(folder.glob("*.partial"))


def test_files_are_written_as_the_run_goes(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_PART_SECONDS", 0)
    ended, on_disk = [], []

    def note(count):
        ended.append(count)
        on_disk.append(len(se.Dataset(tmp_path)))

    se.selfplay("thrust", "random", 100, 0, 1, progress=note, dataset=tmp_path)
    assert len(ended) > 1
    assert on_disk == np.cumsum(ended).tolist()


def test_the_command_without_a_game_writes_a_folder_for_each(tmp_path, capsys):
    reports = report(capsys, "--games", 2, "--dataset", tmp_path)
    assert [len(se.Dataset(tmp_path / each["game"])) for each in reports] == [2, 2, 2]
    with pytest.raises(se.InvalidFileError, match=r"hex_thrust.*open one of them"):
        se.Dataset(tmp_path)
    assert main(["selfplay", "thrust", "--games", "2", "--dataset", str(tmp_path / "thrust")]) == 0
    assert "2 of them from before\n0 games in" in capsys.readouterr().out


@pytest.mark.parametrize(
    "other", [{"game": "thrust"}, {"game": "passage"}, {"bots": "random"}, {"seed": 2}]
)
def test_a_folder_takes_no_games_of_another_run(other, sample):
    before = rows(sample.parent)
    same = {"game": PASSAGE, "bots": ["greedy", "random"], "seed": 1}
    with pytest.raises(se.InvalidOptionError, match="Use the same arguments"):
        se.selfplay(**same | other, games=10, dataset=sample.parent)
    assert rows(sample.parent) == before


def test_a_folder_takes_no_games_of_other_players_under_the_same_names(tmp_path):
    network, folder = tmp_path / "run.npz", tmp_path / "games"
    networks = DATA / "trainings" / "thrust-format-2.npz", NETWORKS / "ppo" / "thrust.npz"

    def trained(which):
        shutil.copy(networks[which], network)
        return f"trained:{network}"

    def function(which):
        return lambda planes, masks: (masks * np.arange(1, 123) ** (which or -1.0)).argmax(axis=1)

    for player in (trained, function):
        for games in (5, 9):
            se.selfplay("thrust", [player(0), "greedy"], games, seed=0, dataset=folder)
        before = rows(folder)
        for games in (9, 12):
            with pytest.raises(se.InvalidOptionError, match="now play game 0 differently"):
                se.selfplay("thrust", [player(1), "greedy"], games, seed=0, dataset=folder)
        assert rows(folder) == before and len(before) == 9
        shutil.rmtree(folder)


def changed_start(row, **changes):
    return json.dumps(json.loads(row["start"]) | changes)


@pytest.mark.parametrize(
    ("column", "change", "cause"),
    [
        ("actions", lambda r: [128, *r["actions"][1:]], "game 2: Move 1: stop is not legal"),
        ("actions", lambda r: [-1, *r["actions"][1:]], "game 2: Move 1: There is no action -1"),
        ("actions", lambda r: [30000], "There is no action 30000"),
        ("actions", lambda r: [*r["actions"], 128], "the game is over"),
        ("actions", lambda r: r["actions"][:-1], "stop before the game is over"),
        ("actions", lambda r: [], "more throws"),
        ("actions", lambda r: [None], "actions has missing values"),
        ("actions", lambda r: None, "actions has missing values"),
        ("dice", lambda r: r["dice"][:-1], "game 2: It lists fewer throws"),
        ("dice", lambda r: [*r["dice"], "YYY"], "game 2: It lists more throws"),
        ("dice", lambda r: ["KKK", *r["dice"][1:]], "game 2: 'KKK' is not a throw"),
        ("dice", lambda r: [None], "dice has missing values"),
        ("scores", lambda r: [7, 7], "game 2: Its moves lead to other scores"),
        ("scores", lambda r: [0], "must have 2 scores"),
        ("truncated", lambda r: not r["truncated"], "contradict"),
        ("game", lambda r: 9, "consecutive"),
        ("start", lambda r: None, "start has missing values"),
        ("start", lambda r: r["start"][:50], "game 2: Its start is cut off"),
        ("start", lambda r: '"position.json"', "must be a position's dict"),
        ("start", lambda r: changed_start(r, player=9), "player must be"),
        ("start", lambda r: json.dumps(se.game("thrust").new(0).to_dict()), "is one of game"),
    ],
)
def test_a_wrong_row_is_refused_with_its_cause(column, change, cause, sample):
    table = pq.read_table(sample)
    edited = table.to_pylist()
    edited[2][column] = change(edited[2])
    pq.write_table(pa.Table.from_pylist(edited, table.schema), sample)
    with pytest.raises(se.InvalidFileError, match=cause) as error:
        everything(sample.parent)
    assert sample.name in str(error.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format is 2.*Upgrade"),
        ({"game": "chess"}, "must be one of"),
        ({"options": {"players": 9}}, "players must be"),
        ({"options": []}, "header must have"),
        ({"bots": ["random"]}, "bots must be 2 names"),
        ({"seed": -1}, "seed must be"),
        ({"more": 1}, "header must have"),
    ],
)
def test_a_wrong_header_is_refused_with_its_cause(change, cause, sample):
    table = pq.read_table(sample)
    header = json.loads(table.schema.metadata[b"sackson"]) | change
    pq.write_table(table.replace_schema_metadata({"sackson": json.dumps(header)}), sample)
    with pytest.raises(se.InvalidFileError, match=cause):
        se.Dataset(sample.parent)


def rewritten(edit):
    return lambda path: pq.write_table(edit(pq.read_table(path)), path)


def beside_another_run(path):
    se.selfplay("thrust", "random", 1, dataset=path.parent / "other")
    shutil.move(path.parent / "other" / path.name, path.parent / "more.parquet")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-20]), "cut off"),
        (lambda path: path.write_bytes(b""), "cut off"),
        (lambda path: shutil.copy(path, path.with_name("copy.parquet")), "both hold game 0"),
        (beside_another_run, "a folder of its own"),
        (rewritten(lambda table: table.replace_schema_metadata({})), "lacks the header"),
        (rewritten(lambda table: table.drop_columns("dice")), "columns must be"),
        (rewritten(lambda table: table[:0]), "consecutive"),
    ],
)
def test_a_spoilt_folder_is_neither_read_nor_added_to(spoil, cause, sample):
    spoil(sample)
    with pytest.raises(se.InvalidFileError, match=cause):
        se.Dataset(sample.parent)
    with pytest.raises(se.InvalidFileError, match=cause):
        se.selfplay(PASSAGE, ["greedy", "random"], 10, dataset=sample.parent)


def test_a_flipped_bit_is_refused_or_changes_no_step(sample):
    data, expected, refused = sample.read_bytes(), everything(sample.parent), 0
    for at in range(0, len(data), 13):
        sample.write_bytes(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        try:
            steps = everything(sample.parent)
        except se.InvalidFileError:
            refused += 1
        else:
            assert all(map(np.array_equal, steps, expected))
    assert refused > 100


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: se.Dataset(SAMPLE / "absent"), "does not exist"),
        (lambda: se.Dataset(next(SAMPLE.iterdir())), "is a file"),
        (lambda: se.Dataset(3), "folder's path"),
        (lambda: se.selfplay("thrust", dataset=""), "folder's path"),
        (lambda: se.Dataset(SAMPLE).batches(0), "size must be"),
        (lambda: se.Dataset(SAMPLE).batches(10**11), "GiB of memory"),
        (lambda: se.Dataset(SAMPLE).batches(8, reward="luck"), "reward must be"),
        (lambda: se.Dataset(SAMPLE).batches(8, shuffle="no"), "shuffle must be"),
        (lambda: se.Dataset(SAMPLE).record(4), "no game 4"),
    ],
)
def test_a_bad_argument_is_named(call, cause):
    with pytest.raises(se.SacksonError, match=cause):
        call()


def test_the_reader_takes_the_observation_options_and_the_rule_options(tmp_path):
    game = se.game("passage", at_limit="score", max_rounds=40)
    se.selfplay(game, "greedy", 5, seed=0, dataset=tmp_path)
    usual = next(se.Dataset(tmp_path).batches(50)).observation
    raw = next(se.Dataset(tmp_path).batches(50, planes="raw", channels_first=True)).observation
    chosen = np.isin(game.plane_names, game.raw_plane_names)
    assert np.array_equal(raw, usual[..., chosen].transpose(0, 3, 1, 2))
