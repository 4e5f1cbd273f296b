"""Running the host's own programs."""

import os
import shutil
import subprocess

from core.sandboxes.base import SandboxError

LOG_BYTES = 2000


def tail(output: bytes) -> str:
    """The end of a program's output, as text that Postgres will store."""
    return output[-LOG_BYTES:].decode(errors="replace").replace("\0", "")


def find(program: str, package: str) -> str:
    path = shutil.which(program, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
    if path is None:
        raise SandboxError(f"`{program}` is not installed. Install the package {package}.")
    return path


def run(what: str, command: list[str], timeout: int) -> None:
    """`what` completes "Could not ..."."""
    try:
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=timeout,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        raise SandboxError(f"Could not {what}:\n{tail(error.output)}") from error
    except subprocess.TimeoutExpired as error:
        raise SandboxError(f"Could not {what} within {timeout} seconds.") from error
