"""A hook for MkDocs that brings the examples and other files that the pages link to into the site.

The pages link to them as `../examples/name.py`, which is right where they are read as Markdown.
"""

import json
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parent.parent
LINK = re.compile(r"\]\(\.\./([^)]+)\)")


def place(name):
    """A script or a notebook gets a page that shows it. Other files are there to be downloaded."""
    return f"repository/{name}" + ".md" * name.endswith((".py", ".ipynb"))


def shown(output):
    """A cell's output, as `run_tour.py` stores it."""
    [(kind, lines)] = output.get("data", {"text/plain": output.get("text")}).items()
    data = "".join(lines).strip()
    if kind == "text/plain":
        return f"```text\n{data}\n```"
    if kind == "text/html":
        return data
    return f"![The cell's output](data:{kind};base64,{data})"


def notebook_page(name, text):
    parts = []
    for cell in json.loads(text)["cells"]:
        source = "".join(cell["source"])
        parts.append(source if cell["cell_type"] == "markdown" else f"```python\n{source}\n```")
        parts += map(shown, cell.get("outputs", []))
    parts.insert(1, f"[Download the notebook]({Path(name).name}) to click the boards.")
    return "\n\n".join(parts)


def on_files(files, config):
    pages = "".join(page.content_string for page in files.documentation_pages())
    for name in sorted(set(LINK.findall(pages))):
        made = {f"repository/{name}": (text := (ROOT / name).read_text(encoding="utf-8"))}
        if name.endswith(".py"):
            made = {place(name): f"# {name}\n\n```python\n{text}```\n"}
        elif name.endswith(".ipynb"):
            made[place(name)] = notebook_page(name, text)
        for path, content in made.items():
            files.append(
                File.generated(config, path, content=content, inclusion=InclusionLevel.NOT_IN_NAV)
            )
    return files


def on_page_markdown(markdown, **_):
    return LINK.sub(lambda link: f"]({place(link[1])})", markdown)
