"""Gymnasium's video recorder."""

import gymnasium
import numpy as np
import pytest
from moviepy import VideoFileClip

import sackson_envs  # noqa: F401 (it registers the environments)


@pytest.mark.parametrize("name", ["Thrust", "HexThrust", "Passage"])
def test_the_video_recorder_films_an_episode(name, tmp_path):
    env = gymnasium.make(f"sackson/{name}-v0", render_mode="rgb_array", opponent="random")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"), lambda episode: True)
    seen, _ = env.reset(seed=0)
    for _ in range(3):
        seen, *_ = env.step(seen["action_mask"].argmax())
    last = env.unwrapped.render()
    env.close()

    [path] = (tmp_path / "videos").glob("*.mp4")
    with VideoFileClip(path) as video:
        frames = list(video.iter_frames())
    errors = [np.abs(frame.astype(int) - last).mean() for frame in frames]
    assert len(frames) == 4 and errors[-1] < 5 and errors[-1] < errors[0]
