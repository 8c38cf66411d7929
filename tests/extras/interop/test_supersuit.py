import numpy as np
import pytest
import supersuit

import sackson_envs as se


@pytest.mark.parametrize("processes", [0, 2])
def test_the_parallel_environment_runs_in_supersuits_vectors(processes):
    one = supersuit.pettingzoo_env_to_vec_env_v1(se.thrust_v0.parallel_env(illegal="raise"))
    envs = supersuit.concat_vec_envs_v1(one, 3, processes)
    try:
        seen, ended = envs.reset(seed=0)[0], 0
        for _ in range(200):
            assert seen["action_mask"].any(axis=1).all()
            seen, rewards, terminated, _, infos = envs.step(seen["action_mask"].argmax(axis=1))
            assert np.array_equal([info["action_mask"] for info in infos], seen["action_mask"])
            for i in np.flatnonzero(terminated):
                assert "terminal_observation" in infos[i] and rewards[i] == -rewards[i ^ 1]
                own, other = infos[i]["scores"][[i % 2, 1 - i % 2]]
                assert own == infos[i]["score"] > 0
                assert rewards[i] == pytest.approx((own - other) / 100)
                ended += 1
        assert ended >= 6
    finally:
        envs.close()


def test_copies_of_an_unseeded_environment_play_different_deals():
    (env := se.thrust_v0.parallel_env()).reset()
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 4)
    assert len(np.unique(envs.reset()[0]["observation"][::2], axis=0)) == 4
