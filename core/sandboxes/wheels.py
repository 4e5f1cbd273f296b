"""Python packages for the image, fetched by the host's pip so that its settings stay on the host."""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from docker import APIClient

from core.sandboxes import programs
from core.sandboxes.base import SandboxError
from core.sandboxes.engine import LOGS, asking

DESCRIBE = "import platform as p; print(p.python_version(), p.machine(), *p.libc_ver())"


class Python(NamedTuple):
    """An image's Python."""

    version: str
    machine: str
    glibc: int

    @property
    def options(self) -> list[str]:
        """For pip to choose wheels that fit it."""
        platforms = [f"manylinux_2_{minor}" for minor in range(self.glibc, 16, -1)] + ["manylinux2014"]
        return [
            *("--implementation=cp", f"--python-version={self.version}"),
            *(f"--platform={platform}_{self.machine}" for platform in platforms),
        ]

    @property
    def markers(self) -> dict[str, str]:
        return {
            "python_version": self.version.rpartition(".")[0],
            "python_full_version": self.version,
            "implementation_version": self.version,
            "platform_machine": self.machine,
            "platform_system": "Linux",
            "sys_platform": "linux",
        }


def download(api: APIClient, base: str, requirements: bytes) -> dict[str, bytes]:
    """Wheels that fit the Python of the image `base`, by file name."""
    python = describe(api, base)
    with tempfile.TemporaryDirectory() as scratch:
        listed = Path(scratch, "requirements.txt")
        listed.write_bytes(requirements)
        command = [
            *(sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "--no-deps"),
            *("--only-binary=:all:", *python.options),
            *("--requirement", str(listed), "--dest", scratch),
        ]
        programs.run("download the agent image's Python packages", command, timeout=1800)
        return {path.name: path.read_bytes() for path in Path(scratch).glob("*.whl")}


def describe(api: APIClient, base: str) -> Python:
    with asking("run python3 in the base image"):
        container = api.create_container(
            base,
            entrypoint=["python3", "-c", DESCRIBE],
            use_config_proxy=False,
            host_config=api.create_host_config(network_mode="none", log_config=LOGS),
        )
        try:
            api.start(container)
            api.wait(container, timeout=60)
            answer = programs.tail(api.logs(container))
        finally:
            api.remove_container(container, force=True, v=True)
    match answer.split():
        case [version, machine, "glibc", glibc] if int(version.split(".")[1]) >= 11:
            return Python(version, machine, int(glibc.split(".")[1]))
    raise SandboxError(f"The base image needs Python 3.11 or later on glibc. It has: {answer.strip()}")
