"""Adding git, curl and CA certificates to a base image that lacks them."""

import shlex
from contextlib import closing
from urllib.request import getproxies

from docker import APIClient

from core.sandboxes import base_image, programs, recipe
from core.sandboxes.base import SandboxError
from core.sandboxes.engine import LOGS, asking, connect

INSTALL_SECONDS = 900
SCRIPT = f"""
rm "$0"
[ -s /etc/ssl/certs/ca-certificates.crt -o -d /etc/pki/tls ] && command -v git && command -v curl && exit
command -v apt-get || {{ echo "It has no apt-get."; exit 1; }}
apt="apt-get -qq -o Acquire::Retries=1 -o Acquire::http::Timeout=15"
if ! ls /etc/apt/sources.list /etc/apt/sources.list.d/* 2>/dev/null | grep -q .; then
    echo "deb $mirror $(. /etc/os-release; echo "$VERSION_CODENAME") main" > /tmp/sources.list
    apt="$apt -o Dir::Etc::SourceList=/tmp/sources.list"
fi
$apt update --error-on=any
DEBIAN_FRONTEND=noninteractive $apt install --yes --no-install-recommends {" ".join(base_image.PROGRAMS)}
rm -rf /tmp/sources.list {" ".join(f"/{folder}/*" for folder in base_image.UNNEEDED)}
"""


def add(api: APIClient, base: str, name: str) -> None:
    """Make the image `name`. The host's mirror and proxy go in a file that removes itself, not in a layer."""
    exported = {f"{scheme}_proxy": address for scheme, address in getproxies().items()}
    exported["mirror"] = base_image.mirror()
    settings = "".join(f"export {shlex.quote(f'{key}={value}')}\n" for key, value in exported.items())
    with asking("add git and curl to the base image"):
        container = api.create_container(
            base,
            entrypoint=["sh", "-e", "/programs.sh"],
            user="root",
            use_config_proxy=False,
            host_config=api.create_host_config(network_mode="host", log_config=LOGS),
        )
        try:
            api.put_archive(container, "/", recipe.archive({"programs.sh": (settings + SCRIPT).encode()}))
            api.start(container)
            if api.wait(container, timeout=INSTALL_SECONDS)["StatusCode"]:
                raise SandboxError(programs.tail(api.logs(container)).strip())
            with closing(connect(INSTALL_SECONDS)) as patient:
                repository, tag = name.split(":")
                patient.commit(container, repository, tag)
        finally:
            api.remove_container(container, force=True, v=True)
