"""PyTorch tensors as actions."""

import pytest
import torch
from helpers import same

import sackson_envs as se


def test_integer_tensors_are_actions():
    state, batch, twin = se.game("thrust").new(0), *(se.game("thrust").batch(3, 0) for _ in "ab")
    state.apply(torch.tensor(state.legal_actions()[0]))
    assert len(state.moves) == 1
    batch.reset()
    twin.reset()
    actions = batch.random_actions()
    assert same(batch.step(torch.tensor(actions, dtype=torch.int32)), twin.step(actions))


@pytest.mark.parametrize(
    "tensor",
    [
        torch.ones(3),
        torch.ones(3, requires_grad=True),
        torch.ones(3, dtype=torch.bool),
        torch.ones(3, dtype=torch.bfloat16),
        torch.full((3,), -1),
    ],
)
def test_other_tensors_are_refused(tensor):
    state, batch = se.game("thrust").new(0), se.game("thrust").batch(3, 0)
    before = batch.reset()
    for call, value in ((state.apply, tensor), (state.apply, tensor[0]), (batch.step, tensor)):
        with pytest.raises(se.IllegalActionError, match="integer"):
            call(value)
    assert state.moves == [] and same(batch.observe(), before)


def test_a_tensor_keeps_a_steps_array_as_it_was():
    batch = se.game("hex_thrust").batch(50, 0)
    kept = torch.from_numpy(batch.reset().observation)[3:]
    before = kept.clone()
    for _ in range(6):
        batch.step(batch.random_actions())
    assert torch.equal(kept, before)
