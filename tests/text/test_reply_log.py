"""The log from which a text player answers the prompts that it has paid for before."""

import json
import pickle
import random
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import DATA, same

import sackson_envs as se

STATE = se.game("thrust").new(seed=0)
SAMPLE = DATA / "replies-format-1.jsonl"


class Sampler:
    """Picks a listed move by chance, and fails at its batch number `fails_at`."""

    def __init__(self, seed, fails_at=None):
        self.rng, self.fails_at, self.batches, self.asked = random.Random(seed), fails_at, 0, []

    def __call__(self, prompts):
        self.batches += 1
        if self.batches == self.fails_at:
            raise TimeoutError
        self.asked += prompts
        moves = [self.rng.choice(re.findall(r"^- ([\w ]+)", p, re.M)) for p in prompts]
        return [{"role": "assistant", "content": f"é\u2028\ud800\n\\boxed{{{m}}}"} for m in moves]


def always(move):
    return lambda prompts: [move] * len(prompts)


def unpaid(prompts):
    raise AssertionError("The log has these prompts.")


def arena(function, log):
    return se.arena("thrust", [se.text.player(function, "model", log=log), "random"], 6, seed=0)


def move_of(player):
    return STATE.action_name(player.act(STATE))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "replies.jsonl"


def test_an_arena_goes_on_after_a_failure_and_asks_only_for_what_is_missing(log, capsys):
    whole = arena(steady := Sampler(0), log.with_name("other.jsonl"))
    with pytest.raises(TimeoutError):
        arena(model := Sampler(0, fails_at=12), log)
    paid = len(model.asked)
    assert capsys.readouterr().err == "" and 0 < paid < len(steady.asked)
    resumed = arena(model, log)
    assert capsys.readouterr().err == f"Replies of model from {log}: {paid}\n"
    again = arena(unpaid, log)
    assert capsys.readouterr().err == f"Replies of model from {log}: {len(steady.asked)}\n"
    assert model.asked == steady.asked
    for result in (resumed, again):
        assert result.ratings == whole.ratings and same(result.scores, whole.scores)


def test_a_prompt_that_comes_twice_gets_one_reply_from_a_model_that_samples(log):
    player = se.text.player(model := Sampler(0), log=log)
    actions = player.act_batch(se.Positions.of([STATE] * 20))
    assert set(actions) == {player.act(STATE)} and len(model.asked) == 1


def test_a_last_line_that_is_cut_off_anywhere_loses_only_itself(log):
    first = se.exam(se.text.player(Sampler(0), log=log), sample=3)
    data = log.read_bytes()
    start = data.rindex(b"\n", 0, -1) + 1
    for end in (*range(start, start + 30), start + 500, *range(len(data) - 30, len(data))):
        log.write_bytes(data[:end])
        result = se.exam(se.text.player(model := Sampler(1), log=log), sample=3)
        assert len(model.asked) == (end < len(data) - 1)
        assert same(result.losses[:2], first.losses[:2])
        assert len(list(map(json.loads, log.read_bytes().splitlines()))) == 3


def test_threads_that_ask_the_same_prompt_at_once_play_the_reply_that_the_log_keeps(log):
    both = threading.Barrier(2, timeout=30)

    def slow(move):
        return lambda prompts: [move] * (both.wait() >= 0)

    players = [se.text.player(slow(move), "model", log=log) for move in ("b4L", "c4R")]
    with ThreadPoolExecutor(2) as pool:
        moves = set(pool.map(move_of, players))
    assert moves == {move_of(se.text.player(unpaid, "model", log=log))}


def test_models_that_share_a_log_never_play_each_others_replies(log):
    for functions in ((always("b4L"), always("c4R")), (unpaid, unpaid)):
        players = [se.text.player(f, n, log=log) for f, n in zip(functions, "AB", strict=True)]
        assert list(map(move_of, players)) == ["b4L", "c4R"]
    unnamed = [se.text.player(Sampler(seed), log=log) for seed in (0, 1)]
    with pytest.raises(se.InvalidOptionError, match="Give each player a name"):
        se.arena("thrust", unnamed, 2, seed=0)


def test_a_pickled_player_keeps_its_log_and_a_deleted_log_starts_afresh(log):
    move = move_of(player := se.text.player(always("b4L"), "model", log=log))
    assert move_of(pickle.loads(pickle.dumps(se.text.player(unpaid, "model", log=log)))) == move
    log.unlink()
    player.function = always("c4R")
    assert move_of(player) == "c4R"


def test_the_sample_of_format_1_opens(log):
    shutil.copy(SAMPLE, log)
    for name, move in ((None, "b4L"), ("other", "c4R")):
        assert move_of(se.text.player(unpaid, name, log=log)) == move
    assert log.read_bytes() == SAMPLE.read_bytes()


def test_a_log_that_an_editor_saved_opens(log):
    log.write_bytes(b"\xef\xbb\xbf" + SAMPLE.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    assert move_of(se.text.player(always("d4L"), "third", log=log)) == "d4L"
    for name, move in ((None, "b4L"), ("other", "c4R"), ("third", "d4L")):
        assert move_of(se.text.player(unpaid, name, log=log)) == move


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"my notes", "Line 1 of .* not valid JSON"),
        (lambda data: b"\x89PNG\r\n", "Line 1 of .* not UTF-8"),
        (lambda data: b'{"prompt": "a", "completion": "b"}', "Line 1 of .* not from a log"),
        (lambda data: json.dumps(se.game("passage").new(0).to_dict()).encode(), "not from a log"),
        (lambda data: data.replace(b"\n", b"\r"), "Line 1 of .* not valid JSON"),
        (lambda data: data + b"[]", "Line 3 of .* not from a log"),
        (lambda data: data[:99] + b"\n" + data, "Line 1 of .* cut off"),
        (lambda data: data.replace(b'"name": null', b'"name": 1'), "Line 1 of .* not from a log"),
        (lambda data: data.replace(b'"format": 1', b'"format": 2'), "Upgrade sackson-envs"),
    ],
)
def test_a_foreign_or_damaged_file_is_refused_and_left_as_it_is(change, message, log):
    log.write_bytes(data := change(SAMPLE.read_bytes()))
    with pytest.raises(se.InvalidFileError, match=message):
        se.text.player(unpaid, log=log)
    assert log.read_bytes() == data


def test_a_log_that_cannot_be_written_fails_before_any_reply_is_paid_for(log):
    with pytest.raises(FileNotFoundError):
        se.text.player(unpaid, log=log / "replies.jsonl")
