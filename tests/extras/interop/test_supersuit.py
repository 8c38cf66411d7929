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
            assert seen["action_mask"].any(axis=1).sum() == 3
            seen, rewards, terminated, _, infos = envs.step(seen["action_mask"].argmax(axis=1))
            for i in np.flatnonzero(terminated):
                assert "terminal_observation" in infos[i] and rewards[i] == -rewards[i ^ 1]
                ended += 1
        assert ended >= 6
    finally:
        envs.close()
