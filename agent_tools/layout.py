"""Where things are inside a sandbox."""

from pathlib import Path

CODE = Path("/opt/readyroom")
GATEWAY = Path("/run/gateway")
SOCKET = GATEWAY / "gateway.sock"
SKILLS = Path("/app/skills")
WORK = Path("/work")
OUTPUT = Path("/run/output")
REPORT_NAME = "report.json"
TOKEN_VARIABLE = "READYROOM_TOKEN"
