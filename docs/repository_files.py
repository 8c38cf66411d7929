"""A hook for MkDocs that brings the examples and other files that the pages link to into the site.

The pages link to them as `../examples/name.py`, which is right where they are read as Markdown.
"""

import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parent.parent
LINK = re.compile(r"\]\(\.\./([^)]+)\)")


def place(name):
    """A script gets a page that lists it. Other files are there to be downloaded."""
    return f"repository/{name}" + ".md" * name.endswith(".py")


def on_files(files, config):
    pages = "".join(page.content_string for page in files.documentation_pages())
    for name in sorted(set(LINK.findall(pages))):
        text = (ROOT / name).read_text(encoding="utf-8")
        content = f"# {name}\n\n```python\n{text}```\n" if name.endswith(".py") else text
        files.append(
            File.generated(
                config, place(name), content=content, inclusion=InclusionLevel.NOT_IN_NAV
            )
        )
    return files


def on_page_markdown(markdown, **_):
    return LINK.sub(lambda link: f"]({place(link[1])})", markdown)
