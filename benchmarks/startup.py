"""Seconds from the start of a process to its first step, with an empty cache and a warm one."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from sackson_envs.envs.versions import newest

FIRST_STEPS = {
    "AEC": "e = se.{name}_v0.env(); e.reset(); e.step(e.last()[0]['action_mask'].argmax())",
    "batch": "b = se.game('{name}').batch(1024); b.reset(); b.step(b.random_actions())",
    "Gymnasium": "e = gym.make({spec}); e.step(e.reset()[0]['action_mask'].argmax())",
    "vector": "e = gym.make_vec({spec}, 64); e.step(e.reset()[0]['action_mask'].argmax(1))",
}


def seconds(code, cache):
    command = [sys.executable, "-c", f"import sackson_envs as se, gymnasium as gym; {code}"]
    began = time.perf_counter()
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    for name in ("thrust", "hex_thrust", "passage"):
        for path, template in FIRST_STEPS.items():
            code = template.format(name=name, spec=f"gym.spec('{newest(name).gymnasium_id}')")
            with tempfile.TemporaryDirectory() as cache:
                cold = seconds(code, cache)
                warm = statistics.median(seconds(code, cache) for _ in range(3))
            print(f"{name:11} {path:10} empty {cold:5.1f} s   warm {warm:4.2f} s", flush=True)
