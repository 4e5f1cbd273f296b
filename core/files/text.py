"""Text as a browser edits it, and back to bytes as the file had them."""

import hashlib
import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict, deque
from typing import BinaryIO

from core.lib.errors import Refused

MAX_TEXT = 2**20
TOO_LONG = f"Text of up to {MAX_TEXT // 2**20} MB can be edited here."
NOT_UTF8 = "This file is not UTF-8 text. To edit it here, save it as UTF-8 and upload it again."
LINE_END = re.compile(rb"(\r\n|\r|\n)")


def version(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read(file: BinaryIO) -> tuple[str, str]:
    """The text and its version, if it would come back from a browser unharmed."""
    content = file.read(MAX_TEXT + 1)
    if len(content) > MAX_TEXT:
        raise Refused(TOO_LONG)
    if b"\0" in content:
        raise Refused(NOT_UTF8)
    try:
        return content.decode("utf-8-sig"), version(content)
    except UnicodeDecodeError:
        raise Refused(NOT_UTF8) from None


def in_style_of(old: bytes, text: str) -> bytes:
    """With the old byte order mark. A line that was there keeps its end, and a new one gets the commonest."""
    mark = BOM_UTF8 if old.startswith(BOM_UTF8) else b""
    parts = LINE_END.split(old.removeprefix(mark))
    usual = max(counts := Counter(parts[1::2]), key=counts.__getitem__, default=b"\n")
    ends: defaultdict[bytes, deque[bytes]] = defaultdict(deque)
    if len(counts) > 1:
        for line, end in zip(parts[::2], parts[1::2], strict=False):
            ends[line].append(end)
    *lines, last = LINE_END.split(text.encode())[::2]
    content = bytearray(mark)
    for line in lines:
        end = ends[line].popleft() if ends.get(line) else usual
        # An empty line's LF after a CR would read as one line end.
        content += line + (b"\r" if not line and end == b"\n" and content.endswith(b"\r") else end)
    return bytes(content + last)
