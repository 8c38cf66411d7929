"""Records: writing them, reading them, and refusing those that cannot be."""

import json
import pickle
import time
import tracemalloc

import gymnasium
import pytest
from helpers import DATA, as_written, every_combination, random_game, short, vectors
from hypothesis import given, settings
from hypothesis import strategies as st

import sackson_envs as se
from sackson_envs.base.limits import MAX_RECORD_MOVES

SAMPLE = DATA / "record-format-1.json"


def sample(**changes):
    return json.loads(SAMPLE.read_text()) | changes


def long_game(rounds):
    """Both players pass in every round."""
    state = se.game("passage", variant="skill", max_rounds=rounds).new(0)
    while not state.over:
        actions = state.legal_actions()
        stop = state.parse_action("stop")
        state.apply(stop if stop in actions else actions[0])
    return state


@every_combination
def test_a_saved_game_replays_through_the_same_positions(name, options, tmp_path):
    positions = []
    for state in random_game(se.game(name, **short(name, options)), seed=1):
        positions.append(state.to_dict())
    se.Record.of(state).save(tmp_path / "game.json")

    record = se.Record.load(tmp_path / "game.json")

    assert [each.to_dict() for each in record.states()] == positions
    assert record.final().scores() == state.scores()
    assert record == se.Record.of(state) == pickle.loads(pickle.dumps(record))


def test_games_of_another_implementation_load_as_records():
    for game in vectors("games"):
        record = se.Record.from_dict(
            {"format": 1} | {k: game[k] for k in ("start", "moves", "dice")}
        )
        assert record.final().to_dict() == as_written(game["end"])


def test_the_sample_of_format_1_loads_and_is_written_back_with_its_rulings(tmp_path):
    record = se.Record.load(SAMPLE)
    record.save(tmp_path / "again.json")
    assert record.names == ("greedy", "random")
    assert record.final().over and record.final().scores() == [1, 0]
    stored, again = (json.loads(path.read_text()) for path in (SAMPLE, tmp_path / "again.json"))
    assert again == stored | {"start": as_written(stored["start"])}


def test_each_state_of_a_record_has_its_own_moves_and_can_be_played_on():
    record = se.Record.load(SAMPLE)
    states = record.states()
    fifth = pickle.loads(pickle.dumps(states[5]))
    states[5].apply(record.moves[5])
    assert se.Record.of(fifth).moves == record.moves[:5]
    assert se.Record.of(states[5]).moves == record.moves[:6]
    assert se.Record.of(states[7]).moves == record.moves[:7]
    assert record == se.Record.load(SAMPLE)


def test_a_record_does_not_follow_the_state_that_it_was_made_of():
    state = se.game("thrust").new(0)
    record = se.Record.of(state)
    state.apply(state.legal_actions()[0])
    assert record.moves == () and record.final().moves == []


def test_an_environments_position_gives_a_record_with_the_opponents_moves():
    env = gymnasium.make("sackson/Passage-v0", opponent="random", seat=1)
    seen, _ = env.reset(seed=0)
    for _ in range(12):
        seen, *_ = env.step(seen["action_mask"].argmax())
    position = env.unwrapped.position
    record = se.Record.from_dict(se.Record.of(position).to_dict())
    assert len(record.moves) > 12 and record.final().to_dict() == position.to_dict()


def test_an_illegal_move_is_refused_with_its_number_and_the_reason():
    moves = sample()["moves"]
    moves[1] = moves[0]
    with pytest.raises(
        se.InvalidRecordError, match=r"Move 2: master (\w+) is not legal.*\1 is taken"
    ):
        se.Record.from_dict(sample(moves=moves))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(format=2, extra=1), "format is 2.*Upgrade"),
        (lambda d: d.update(format=True), "format is True"),
        (lambda d: d.pop("format"), "lacks the key 'format'"),
        (lambda d: d.pop("moves"), "lacks the key 'moves'"),
        (lambda d: d.update(mooves=[]), "unknown key 'mooves'"),
        (lambda d: d.update(moves="stop"), "moves must be a list"),
        (lambda d: d.update(start=str(SAMPLE)), "start must be a dict"),
        (lambda d: d["start"]["options"].update(size=9), "start: passage has no option 'size'"),
        (lambda d: d["moves"].insert(2, 7), "Move 3: 7 is not a move"),
        (lambda d: d["moves"].append("stop"), "the game is over"),
        (lambda d: d.pop("dice"), "Move 2: .* leads to throw 1 .* lists 0"),
        (lambda d: d["dice"].append("YYY"), r"lists \d+ throws of the dice, but its moves lead to"),
        (lambda d: d["dice"].insert(1, "YYK"), "Throw 2: dice must be 3 of the letters"),
        (lambda d: d.update(names=["one"]), "names must be a list of 2"),
        (lambda d: d.update(names=["a", 1]), "names must be texts"),
        (lambda d: d.update(names=["a", "b" * 101]), "1 to 100 characters"),
        (lambda d: d.update(names=["a", "\x1b[2J"]), "control characters"),
        (lambda d: d.update(names=["a", "\ud800"]), "control characters"),
    ],
)
def test_a_faulty_record_is_refused_with_the_cause(change, message):
    data = sample()
    change(data)
    with pytest.raises(se.InvalidRecordError, match=message):
        se.Record.from_dict(data)


def test_accents_mean_the_same_however_they_are_composed():
    assert se.Record.from_dict(sample(names=["e\u0301", "x"])).names == ("\u00e9", "x")


def test_a_position_is_not_mistaken_for_a_record():
    with pytest.raises(se.InvalidRecordError, match="a position, not a record"):
        se.Record.from_dict(sample()["start"])


def test_only_a_state_makes_a_record():
    with pytest.raises(se.InvalidOptionError, match=r"env\.unwrapped\.position"):
        se.Record.of(se.thrust_v0.env())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_record_loads_as_people_type_and_save_it(encoding, tmp_path):
    data = dict(reversed(sample().items()))
    data["moves"] = [f" {move.upper().replace(' ', '  ')} " for move in data["moves"]]
    data["dice"] = [" ".join(throw.lower()) for throw in data["dice"]]
    data["start"]["game"] = "Passage "
    path = tmp_path / "typed.json"
    path.write_bytes(json.dumps(data, indent="\t").replace("\n", "\r\n").encode(encoding))
    assert se.Record.load(path) == se.Record.load(SAMPLE)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(list(sample())), st.none() | st.integers(0, 99), JSON | st.just("stop"))
def test_a_mutated_record_loads_whole_or_is_refused(key, index, value):
    data = sample()
    if index is not None and isinstance(data[key], list):
        data[key][index % len(data[key])] = value
    else:
        data[key] = value
    try:
        record = se.Record.from_dict(data)
    except se.InvalidRecordError:
        return
    assert len(record.states()) == len(data["moves"]) + 1


def test_too_many_moves_are_refused_before_any_is_played():
    with pytest.raises(se.InvalidRecordError, match="more than the limit of 1,000,000"):
        se.Record.from_dict(sample(moves=["nonsense"] * (MAX_RECORD_MOVES + 1)))


def test_time_and_memory_grow_in_proportion_to_length():
    def cost(rounds):
        data = se.Record.of(long_game(rounds)).to_dict()
        times = []
        for _ in range(3):
            began = time.process_time()
            record = se.Record.from_dict(data)
            times.append(time.process_time() - began)
        tracemalloc.start()
        assert len(record.states()) > 4 * rounds
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return min(times), peak

    (seconds, memory), (more_seconds, more_memory) = cost(200), cost(2000)
    assert more_seconds < 30 * seconds and more_memory < 13 * memory


def test_an_interrupted_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    path = tmp_path / "game.json"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        se.Record.load(SAMPLE).save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
