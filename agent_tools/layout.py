"""Where things are inside a sandbox."""

from pathlib import Path

CODE = Path("/opt/readyroom")
GATEWAY = Path("/run/gateway")
SOCKET = GATEWAY / "gateway.sock"
SKILLS = Path("/app/skills")
WORK = Path("/work")
INSTALLS = WORK / ".local"  # What the agent installs with pip.
LAYER = Path("/opt/layer")  # The packages that its definition asks for.
OUTPUT = Path("/run/output")
REPORT_NAME = "report.json"
TOKEN_VARIABLE = "READYROOM_TOKEN"
