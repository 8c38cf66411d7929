import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("library", "use", "extra"),
    [
        ("ray", "se.selfplay('thrust', ray_address='local')", "ray"),
        ("pyarrow", "se.selfplay('thrust', dataset='games')", "dataset"),
        ("jax", "import sackson_envs.interop.jax", "jax"),
        ("pyspiel", "import sackson_envs.interop.openspiel", "openspiel"),
    ],
)
def test_a_missing_toolkit_gets_the_name_of_its_extra(library, use, extra, tmp_path):
    code = f"import sys; sys.modules[{library!r}] = None; import sackson_envs as se; {use}"
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f'pip install ".[{extra}]"' in done.stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())
