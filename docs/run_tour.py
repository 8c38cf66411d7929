"""Run the tour, and save it with the pictures and the text that its cells show.

The widgets are left out, since a notebook that is opened without its kernel cannot show them.
So is SVG, which a notebook drops until it is trusted. The same pictures stay as images in HTML.
"""

import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

TOUR = Path(__file__).parent.parent / "examples" / "tour.ipynb"
KINDS = ("image/png", "text/html", "text/plain")
WIDGET = "application/vnd.jupyter.widget-view+json"

if __name__ == "__main__":
    notebook = nbformat.read(TOUR, 4)
    with tempfile.TemporaryDirectory() as folder:
        options = {"record_timing": False, "store_widget_state": False, "coalesce_streams": True}
        NotebookClient(notebook, resources={"metadata": {"path": folder}}, **options).execute()
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [
            output
            for output in cell.outputs
            if output.get("name") != "stderr"
            and WIDGET not in output.get("data", {})
            and output.get("data") != {"text/plain": ""}  # What a progress bar leaves.
        ]
        for output in (output for output in cell.outputs if "data" in output):
            kind = next(kind for kind in KINDS if kind in output.data)
            output.data = {kind: output.data[kind]}
    nbformat.write(notebook, TOUR)
