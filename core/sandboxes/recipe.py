"""What goes into the agent image, read once so that what is hashed is what is built."""

import hashlib
import io
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

REQUIREMENTS = "agent_tools/requirements.txt"

Files = dict[str, bytes]


@dataclass(frozen=True)
class Recipe:
    official_base: str
    packages: Files
    code: Files

    def digests(self, base: str) -> tuple[str, str]:
        """Of the packages image and the agent image, when built on the image with the id `base`."""
        packages = _digest(base, self.packages)
        return packages, _digest(packages, self.code)


def read(root: Path) -> Recipe:
    """A build context for each stage of `Dockerfile.agent`."""
    head, packages, code = re.split(r"^(?=FROM )", (root / "Dockerfile.agent").read_text("utf-8"), flags=re.M)
    arguments = dict(re.findall(r"^ARG (\w+)=(\S+)", head, flags=re.M))
    sources = {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in (root / "agent_tools").rglob("[!.]*")
        if path.suffix in (".py", ".md") and path.is_file()
    }
    return Recipe(
        official_base=arguments["BASE"],
        packages={
            "Dockerfile": f"ARG BASE\n{packages}".encode(),
            REQUIREMENTS: (root / REQUIREMENTS).read_bytes(),
        },
        code={"Dockerfile": f"ARG PACKAGES\n{code}".encode(), **sources},
    )


def _digest(parent: str, files: Files) -> str:
    return hashlib.sha256(repr((parent, sorted(files.items()))).encode()).hexdigest()[:16]


def archive(files: Files) -> io.BytesIO:
    """A tar file that takes no owner, mode or time from the host."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    buffer.seek(0)
    return buffer
