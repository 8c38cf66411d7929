"""A hook for MkDocs that makes a search for a public name find that name's entry first.

The site's search takes each word as the start of longer ones, and prefers rare words. So it would
put every field of `ArenaResult` before `arena`.
"""

import json
from pathlib import Path

OVER_MEMBERS, OVER_LONGER_NAMES = 20, 4  # More than a rare word can gain over a common one.


def on_post_build(config):
    path = Path(config.site_dir, "search", "search_index.json")
    index = json.loads(path.read_text(encoding="utf-8"))
    entries = [(e["location"].partition("#sackson_envs.")[2].lower(), e) for e in index["docs"]]
    exported = {name for name, _ in entries if name and "." not in name}
    for name, entry in entries:
        if name in exported:
            begins_another = any(other.startswith(name) for other in exported - {name})
            entry["boost"] = OVER_MEMBERS * (OVER_LONGER_NAMES if begins_another else 1)
    path.write_text(json.dumps(index), encoding="utf-8")
