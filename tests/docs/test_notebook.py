from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_example_notebook_runs_and_shows_its_results(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/quickstart.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}, timeout=600).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    results = [
        each["data"]["text/html"] for each in outputs if each["output_type"] == "execute_result"
    ]
    assert len(results) == 5
    assert "Final picks" in results[2]
    assert "Public score" in results[4]
    assert not [each for each in outputs if "Warning" in each.get("text", "")]
