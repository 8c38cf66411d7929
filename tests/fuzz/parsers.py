"""Coverage-guided fuzzing of the parsers. It is not part of CI.

    pip install atheris
    NUMBA_BOUNDSCHECK=1 python tests/fuzz/parsers.py position -max_total_time=600

The targets are `position`, `record`, `move`, `reply` and `log`.
Input either loads and can be played on from, or gets one of the package's errors.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import atheris

import sackson_envs as se
from sackson_envs.base import checks, files, old_rulings
from sackson_envs.core import record
from sackson_envs.engine import catalog, notation, reading
from sackson_envs.games.passage import positions as passage_positions
from sackson_envs.games.thrust import positions as thrust_positions
from sackson_envs.text import replies, reply_log

sys.path.insert(0, str(Path(__file__).parent.parent))
from helpers import vectors

STEPS = vectors("steps")[::4]
for game in vectors("masters")[::2]:  # Format 2, from the middle of a game.
    played = se.Record.from_dict({"format": 1} | {k: game[k] for k in ("start", "moves", "dice")})
    middle = len(played.moves) // 2
    name, dice = played.final().moves[middle]
    STEPS.append({"position": played.states()[middle].to_dict(), "move": name, "dice": dice})
STATES = [se.load_state(line["position"]) for line in STEPS]
FOLDER = Path(tempfile.mkdtemp())


def use(state):
    assert se.load_state(state.to_dict()).legal_actions() == state.legal_actions()
    assert state.observe()["observation"].max() <= 1 and str(state)
    if not state.over:
        state.apply(state.legal_actions()[-1])


def position(data):
    with contextlib.suppress(se.SacksonError):
        parsed = files.parse_json(data, "input")
        # A string would be taken for a file's name.
        return se.load_state(parsed) if not isinstance(parsed, str) else None


def a_record(data):
    (FOLDER / "record.json").write_bytes(data)
    with contextlib.suppress(se.SacksonError):
        return list(se.Record.load(FOLDER / "record.json").states())[-1]


def move(data):
    if data:
        state = STATES[data[0] % len(STATES)].copy()
        name, _, dice = data[1:].decode(errors="surrogateescape").partition("/")
        before = state.to_dict()
        try:
            state.apply(name, dice or None)
        except se.SacksonError:
            assert state.to_dict() == before
        return state


def reply(data):
    """A language model's, as text or, after a zero byte, as chat messages in JSON."""
    if data:
        state = STATES[data[0] % len(STATES)].copy()
        try:
            is_chat, text = data[1:2] == b"\0", data[1:].decode(errors="surrogateescape")
            action = se.text.parse(state, files.parse_json(data[2:], "input") if is_chat else text)
        except se.SacksonError:
            return None
        state.apply(action)
        return state


def log(data):
    """A log of replies is refused and left as it is, or takes a line that is then read back."""
    (path := FOLDER / "replies.jsonl").write_bytes(data)
    try:
        reply_log.ReplyLog(str(path), "fuzz").update({"prompt": "reply"})
    except se.SacksonError:
        assert path.read_bytes() == data
        return
    (again := reply_log.ReplyLog(str(path), "fuzz")).update({})
    assert "prompt" in again.replies


def seeds(target):
    for i, line in enumerate(STEPS):
        state = se.load_state(line["position"])
        state.apply(line["move"], line["dice"])
        se.Record.of(state).save(FOLDER / "record.json")
        use(state)
        said = rf"<think>stop</think> To advance, **{line['move']}**. \boxed{{{line['move']}}}"
        chat = [{"role": "assistant", "content": [{"type": "text", "text": said}]}]
        yield {
            "position": json.dumps(line["position"]).encode(),
            "record": (FOLDER / "record.json").read_bytes(),
            "move": bytes([i]) + f"{line['move']}/{line['dice'] or ''}".encode(),
            "reply": bytes([i]) + (said if i % 4 else "\0" + json.dumps(chat)).encode(),
            "log": json.dumps({"format": 1, "name": None, "prompt": "", "reply": said}).encode(),
        }[target]


def instrument():
    """Only the parsers: Numba cannot compile a function whose bytecode is instrumented."""
    modules = (catalog, checks, files, notation, reading, record, old_rulings)
    for module in (*modules, replies, reply_log, passage_positions, thrust_positions):
        for value in list(vars(module).values()):
            for function in vars(value).values() if isinstance(value, type) else [value]:
                function = getattr(function, "__func__", function)
                if type(function) is type(use) and function.__module__ == module.__name__:
                    atheris.instrument_func(function)


if __name__ == "__main__":
    target = sys.argv.pop(1)
    parsers = {"position": position, "record": a_record, "move": move, "reply": reply, "log": log}
    parse = parsers[target]
    (corpus := FOLDER / "corpus").mkdir()
    for number, seed in enumerate(seeds(target)):
        (corpus / str(number)).write_bytes(seed)
    instrument()

    def one_input(data):
        if (state := parse(data)) is not None:
            use(state)

    atheris.Setup([*sys.argv, str(corpus)], one_input)
    atheris.Fuzz()
