"""Answers from a separate implementation of the rules."""

import pytest
from helpers import as_written, vectors

import sackson_envs as se


@pytest.mark.parametrize("line", vectors("steps"), ids=lambda line: line["shows"])
def test_single_action(line):
    state = se.load_state(line["position"])
    assert state.to_dict() == as_written(line["position"])
    assert sorted(map(state.action_name, state.legal_actions())) == line["legal"]
    state.apply(line["move"], dice=line["dice"])
    assert state.to_dict() == as_written(line["after"])
    assert state.scores() == line["scores"]
    assert se.load_state(line["after"]).legal_actions() == state.legal_actions()


@pytest.mark.parametrize(
    "line",
    vectors("games") + vectors("options") + vectors("masters"),
    ids=lambda line: line["start"]["game"],
)
def test_whole_game(line):
    state, throws = se.load_state(line["start"]), list(line["dice"])
    for move, legal in zip(line["moves"], line["legal_counts"], strict=True):
        assert len(state.legal_actions()) == legal
        state.apply(move, dice=throws[0] if throws else None)
        if throws and state.moves[-1][1]:
            throws.pop(0)
    assert state.over and not throws
    assert state.to_dict() == as_written(line["end"]) == se.load_state(line["end"]).to_dict()
    assert state.scores() == line["scores"]


def count_sequences(state, depth, leaves):
    actions = state.legal_actions()
    leaves[depth] += len(actions)
    if depth + 1 < len(leaves):
        for action in actions:
            child = state.copy()
            child.apply(action)
            count_sequences(child, depth + 1, leaves)
    return leaves


@pytest.mark.parametrize("line", vectors("perft"), ids=lambda line: line["position"]["game"])
def test_perft(line):
    start = se.load_state(line["position"])
    assert count_sequences(start, 0, [0] * len(line["leaves"])) == line["leaves"]
