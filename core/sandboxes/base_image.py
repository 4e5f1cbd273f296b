"""The image that the agent image is built on: pulled, or made from Debian's packages."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from docker import APIClient

from core.sandboxes import programs
from core.sandboxes.base import SandboxError, Unreachable
from core.sandboxes.engine import asking, image_id

SUITE = "bookworm"
DEBIAN = f"readyroom-base:{SUITE}"
DEBIAN_MIRROR = "http://deb.debian.org/debian"
PROGRAMS = ("ca-certificates", "curl", "git")
UNNEEDED = (
    "var/cache/apt/archives",
    "var/lib/apt/lists",
    "usr/share/doc",
    "usr/share/locale",
    "usr/share/man",
)

Progress = Callable[[str], None]


def find(api: APIClient, official: str) -> str | None:
    names = [settings.AGENT_BASE] if settings.AGENT_BASE else [official, DEBIAN]
    return next(filter(None, (image_id(api, name) for name in names)), None)


def ensure(api: APIClient, official: str, progress: Progress) -> str:
    """The id of the base image. A registry is asked only if the engine has none that will do."""
    if found := find(api, official):
        return found
    try:
        _pull(api, settings.AGENT_BASE or official, progress)
    except Unreachable:
        raise
    except SandboxError as error:
        if settings.AGENT_BASE:
            raise SandboxError(f"READYROOM_AGENT_BASE names an image that is not here. {error}") from error
        progress(str(error))
        make_debian(api, progress)
    if found := find(api, official):
        return found
    raise SandboxError("Docker did not keep the base image. Its disk may be full.")


def _pull(api: APIClient, name: str, progress: Progress) -> None:
    progress(f"Pulling {name}")
    with asking(f"pull {name}"):
        for event in api.pull(name, stream=True, decode=True):
            if "error" in event:
                raise SandboxError(f"Docker could not pull {name}: {event['error']}")


def make_debian(api: APIClient, progress: Progress) -> None:
    options = ["--variant=minbase", f"--include=python3,python3-venv,{','.join(PROGRAMS)}", SUITE]
    if os.getuid() != 0:
        folder = "/var/tmp/readyroom-base"
        raise SandboxError(
            "No image registry can be reached, and making a base image from Debian's packages needs root. "
            "Set READYROOM_AGENT_BASE to an image with Python 3.11 or later, or install debootstrap "
            "and run this once:\n"
            f"  sudo {shlex.join(['debootstrap', *options, folder, mirror()])}\n"
            f"  sudo tar -C {folder} -c . | docker import - {DEBIAN}\n"
            f"  sudo rm -r {folder}"
        )
    debootstrap, tar = programs.find("debootstrap", "debootstrap"), programs.find("tar", "tar")
    progress("Making a base image from Debian's packages, which takes about a minute")
    # Not /tmp, which is often mounted without the device files that debootstrap needs.
    with tempfile.TemporaryDirectory(prefix="readyroom-base-", dir="/var/tmp") as scratch:
        root, archive = Path(scratch, "root"), Path(scratch, "root.tar")
        _bootstrap([debootstrap, *options, str(root), mirror()], progress)
        # These describe the host, and a mirror's address may hold a password.
        for name in ("etc/apt/sources.list", "etc/hostname", "etc/resolv.conf"):
            (root / name).unlink(missing_ok=True)
        progress("Importing the base image")
        excluded = [f"--exclude=./{folder}/*" for folder in UNNEEDED]
        programs.run("pack the base image", [tar, "-C", str(root), *excluded, "-cf", str(archive), "."], 600)
        repository, tag = DEBIAN.split(":")
        with asking("import the base image"):
            api.import_image_from_file(str(archive), repository=repository, tag=tag)


def _bootstrap(command: list[str], progress: Progress) -> None:
    stages = (
        "I: Retrieving Packages",
        "I: Unpacking required",
        "I: Configuring required",
        "I: Unpacking the",
    )
    output = b""
    with subprocess.Popen(
        ["timeout", "--foreground", "1800", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        umask=0o022,
    ) as process:
        for line in process.stdout or ():
            output += line
            if (text := programs.tail(line)).startswith(stages):
                progress("  " + text.removeprefix("I: ").strip(" .\n"))
    if process.returncode:
        raise SandboxError(f"debootstrap could not make the base image:\n{programs.tail(output)}")


def mirror() -> str:
    """The host's own Debian mirror, if it has one."""
    if not shutil.which("apt-get"):
        return DEBIAN_MIRROR
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    listed = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stdout.split()
    return next((uri for uri in listed if uri.startswith(("http:", "https:", "file:"))), DEBIAN_MIRROR)
