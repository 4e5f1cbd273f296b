"""Running a few lines of Python in a real sandbox."""

import json
import os
import textwrap
import time
import uuid

from agent_tools import layout
from core.files.ownership import sandbox_user
from core.sandboxes.base import Mount, Spec

# The standard library's one way to run code that a mount holds, when given no arguments:
# test discovery imports test*.py from the working folder.
MODULE = "unittest"
PROBE = """
import json, os, sys, traceback

def answer(value):
    with open("/work/answer.json", "w") as file:
        json.dump(value, file)

try:
{code}
except BaseException:
    traceback.print_exc()
    os._exit(1)
os._exit(0)
"""


def owned_folder(path):
    path.mkdir(parents=True)
    os.chown(path, *sandbox_user())
    return path


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)


class Probes:
    def __init__(self, sandbox, folder):
        self.sandbox = sandbox
        self.folder = folder
        self.names = []

    def spec(self, code, *mounts, name=None):
        name = name or f"probe-{uuid.uuid4().hex[:8]}"
        work = owned_folder(self.folder / name)
        body = textwrap.indent(textwrap.dedent(code), "    ")
        (work / "test_probe.py").write_text(PROBE.format(code=body), "utf-8")
        self.names.append(name)
        return Spec(name, f"token-{uuid.uuid4().hex}", (Mount(work, str(layout.WORK), True), *mounts), MODULE)

    def start(self, code, *mounts, name=None):
        spec = self.spec(code, *mounts, name=name)
        self.sandbox.start(spec)
        return spec

    def ending(self, spec):
        until(lambda: not self.sandbox.survey()[spec.name])
        return self.sandbox.ending(spec.name)

    def ask(self, code, *mounts):
        """What the code passes to `answer`."""
        spec = self.start(code, *mounts)
        ending = self.ending(spec)
        assert ending.exit_code == 0, ending.log
        return json.loads((self.folder / spec.name / "answer.json").read_text())

    def close(self):
        for name in self.names:
            self.sandbox.remove(name)
