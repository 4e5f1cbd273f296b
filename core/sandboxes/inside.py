"""What a process finds in a sandbox of either kind."""

from pathlib import Path

from agent_tools import layout
from core.sandboxes.base import Spec

VENV = Path("/opt/venv")
USER = "agent"
HOSTNAME = "sandbox"
HOSTS = f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n"
TMP_BYTES = 256 * 2**20
SHM_BYTES = 64 * 2**20


def command(spec: Spec) -> list[str]:
    return [str(VENV / "bin" / "python"), "-I", "-u", "-m", spec.module]


def environment(spec: Spec) -> dict[str, str]:
    return {
        "PATH": f"{layout.INSTALLS}/bin:{layout.LAYER}/bin:{VENV}/bin:/usr/local/bin:/usr/bin:/bin",
        "HOME": str(layout.WORK),
        "USER": USER,
        "LANG": "C.UTF-8",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        layout.TOKEN_VARIABLE: spec.token,
    }
