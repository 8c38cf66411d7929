"""The tour runs from its first cell to its last."""

import nbformat
from helpers import ROOT, installed
from nbclient import NotebookClient

from sackson_envs.jit.notice import MESSAGE


def test_the_tour_runs_and_shows_pictures_a_board_a_replay_and_a_curve(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", installed()["PYTHONPATH"])
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    assert {
        "image/svg+xml",
        "image/png",
        "text/html",
        "application/vnd.jupyter.widget-view+json",
    } <= kinds
    lines = [output["text"] for output in outputs if output.get("name") == "stderr"]
    warnings = [line for line in lines if not line.startswith("\r")]  # Those are progress bars.
    assert warnings in ([], [f"sackson-envs: {MESSAGE}\n"])
