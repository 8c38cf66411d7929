"""The file in which a text player keeps its prompts and replies, one JSON object to a line."""

import json
import os
import sys
import threading
from typing import Any

from sackson_envs.base.checks import require_format
from sackson_envs.base.errors import InvalidFileError
from sackson_envs.base.files import parse_json

LOG_FORMAT = 1
_KINDS: dict[str, Any] = {"format": int, "name": str | None, "prompt": str, "reply": str}
_START = b'{"format": 1, "name": '  # Every line begins so, also one that a kill has cut off.
_LOCK = threading.Lock()


class ReplyLog:
    """The replies that a file holds under one name. A prompt's first reply is the one that counts.

    So all who share the file, now or in a later run, play the same reply to a prompt.
    """

    def __init__(self, path: str, name: str | None) -> None:
        self.path, self.name = path, name
        self.replies: dict[str, str] = {}
        self._bytes = self._lines = 0  # How much of the file has been read.

    def update(self, new: dict[str, str]) -> None:
        """Read the lines that others have added, and append the `new` prompts and replies."""
        with _LOCK, open(self.path, "a+b") as file:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)  # Closing the file releases it.
            if file.seek(0, os.SEEK_END) < self._bytes:  # It was deleted, to start afresh.
                self.replies, self._bytes, self._lines = {}, 0, 0
            file.seek(self._bytes)
            for line in file:
                if not self._read(line):
                    file.truncate(self._bytes)
                elif not line.endswith(b"\n"):
                    self._bytes += file.write(b"\n")
            for prompt, reply in new.items():
                entry = {"format": LOG_FORMAT, "name": self.name, "prompt": prompt, "reply": reply}
                file.write(line := f"{json.dumps(entry)}\n".encode())
                self._read(line)

    def _read(self, line: bytes) -> bool:
        """Take in the next line, and return whether it is whole. Only the last may be cut off."""
        where = f"Line {self._lines + 1} of {self.path}"
        if line.strip(b"\xef\xbb\xbf \t\r\n"):
            try:
                entry = parse_json(line, where)
            except InvalidFileError:
                is_ours = _START.startswith(line[: len(_START)]) and _START not in line[1:]
                if line.endswith(b"\n") or not is_ours:
                    raise
                return False
            fields = entry if isinstance(entry, dict) else {}
            if "format" in fields and "reply" in fields:
                require_format(f"{where}: format", entry["format"], LOG_FORMAT, InvalidFileError)
            if not all(isinstance(fields.get(key, ()), kind) for key, kind in _KINDS.items()):
                raise InvalidFileError(
                    f"{where} is not from a log of replies, whose lines each have a format, a "
                    "name, a prompt and a reply."
                )
            if fields["name"] == self.name:
                self.replies.setdefault(fields["prompt"], fields["reply"])
        self._bytes, self._lines = self._bytes + len(line), self._lines + 1
        return True
