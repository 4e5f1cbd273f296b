"""The process that `calling.parse` starts."""

import pickle
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from agent_tools.reading import REFUSED, Unreadable


def main() -> int:
    # When memory runs out, the kernel should take this process and leave the runner to say so.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    sys.setrecursionlimit(20_000)  # A list whose items are never closed is as deep as it is long.
    args = pickle.load(sys.stdin.buffer)
    try:
        code, text = 0, import_module(f"agent_tools.reading.{sys.argv[1]}").read(*args)
    except Unreadable as refusal:
        code, text = REFUSED, str(refusal)
    sys.stdout.buffer.write(text.replace("\0", "").encode(errors="replace"))
    return code


if __name__ == "__main__":
    sys.exit(main())
