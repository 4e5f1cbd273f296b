"""A script: the host's pip, choosing packages for a sandbox, and unable to run any of them.

Its first argument is JSON: the sandbox's `python`, and its `markers`. The rest are pip's.
"""

import json
import runpy
import sys
from importlib import import_module
from pathlib import Path
from typing import Any


def refuse_programs(event: str, args: tuple[Any, ...]) -> None:
    # In spite of --only-binary, pip builds a dependency that a wheel gives by URL.
    if event == "subprocess.Popen" and Path(args[0]).name != "keyring":
        raise PermissionError(
            "a dependency would have to be built from source, and only wheels are installed"
        )


def main() -> None:
    sandbox = json.loads(sys.argv.pop(1))
    # In spite of --platform and --python-version, pip judges markers by the machine that it runs on.
    markers: Any = import_module("pip._vendor.packaging.markers")
    environment = markers.default_environment() | sandbox["markers"]
    markers.default_environment = environment.copy
    sys.executable = sandbox["python"]  # For the first line of the scripts that it writes.
    sys.addaudithook(refuse_programs)
    runpy.run_module("pip", run_name="__main__")


if __name__ == "__main__":
    main()
