"""The home's private PostgreSQL server.

Postgres refuses to run as root, and the account that stands in for root may have no way through the
home's parents (/root, say). So it is handed its two folders already open, and names them
/proc/self/fd/N. That takes no capability and changes no permission on the way.
"""

import os
import pwd
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote

from core.launcher import leftovers
from core.launcher.console import LaunchError, progress
from core.launcher.home import Home

NAME = "readyroom"  # of the role and of the database
PORT = "5432"  # only names the socket
# Distributions that allow several versions keep them off the PATH.
PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "usr/lib/postgresql[0-9]*/bin")
ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C.UTF-8"}
SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "unix_socket_permissions": "0700",
    "max_connections": "100",
    "shared_buffers": "32MB",
    "max_wal_size": "256MB",
    "jit": "off",
    "log_checkpoints": "off",
}
OLDEST = 14  # that Django supports


def url(home: Home) -> str:
    return f"postgres://{NAME}@{quote(str(_sockets(home)), safe='')}:{PORT}/{NAME}"


def _sockets(home: Home) -> Path:
    return home.shortcut / "sockets" / "postgres"


def installed() -> dict[int, Path]:
    """The folder of each usable server's programs, by major version."""
    found = {
        int(re.findall(r"\d+", str(folder))[0]): folder
        for place in PLACES
        for folder in Path("/").glob(place)
        if (folder / "initdb").exists()
    }
    if initdb := shutil.which("initdb"):
        said = subprocess.run([initdb, "--version"], capture_output=True, text=True).stdout
        if version := re.search(r"\d+", said):
            found[int(version[0])] = Path(initdb).resolve().parent
    return {version: folder for version, folder in found.items() if version >= OLDEST}


def programs(home: Home) -> Path:
    """The version that made the home's database, or the newest for a new one."""
    versions = installed()
    stamp = home.path / "postgres" / "PG_VERSION"
    wanted = int(stamp.read_text()) if stamp.exists() else max(versions, default=OLDEST)
    if wanted not in versions:
        raise LaunchError(f"The database in {stamp.parent} needs PostgreSQL {wanted}. Install that version.")
    return versions[wanted]


def create(home: Home, *, durable: bool) -> None:
    """Make the database if there is none. It gets its name only when whole."""
    folder = programs(home)
    if (home.path / "postgres").exists():
        return
    progress("Creating the database...")
    draft = home.path / "postgres.new"
    if draft.exists():
        shutil.rmtree(draft)
    descriptor = _open_for_server(draft)
    data = f"/proc/self/fd/{descriptor}"

    def run(program: str, *arguments: str, script: str = "") -> None:
        done = subprocess.run(
            [folder / program, *arguments],
            input=script,
            text=True,
            capture_output=True,
            cwd="/",
            env=ENVIRONMENT | {leftovers.MARK: home.identity},
            pass_fds=[descriptor],
            **_account(),
        )
        if done.returncode:
            raise LaunchError(f"Could not create the database in {draft}:\n{done.stderr.strip()}")

    try:
        # Trust is safe here: the only way in is a socket in a private folder.
        run("initdb", "-D", data, "-U", NAME, "--auth=trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        single = ("--single", "-F", "-D", data, "-c", "exit_on_error=on", "postgres")
        run("postgres", *single, script=f"CREATE DATABASE {NAME}\n")
        if durable:
            run("initdb", "-D", data, "--sync-only")
        else:
            (draft / "postgresql.auto.conf").write_text("fsync = off\nfull_page_writes = off\n")
    finally:
        os.close(descriptor)
    draft.rename(home.path / "postgres")


def become(home: Home) -> NoReturn:
    """Replace this process with the server."""
    # A killed server's backends would keep a new one out, and so would its lock files if their
    # process id has passed to another program.
    leftovers.end(home, leftovers.is_postgres)
    (home.path / "postgres" / "postmaster.pid").unlink(missing_ok=True)
    (_sockets(home) / f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)

    server = programs(home) / "postgres"
    data, sockets = (
        f"/proc/self/fd/{_open_for_server(folder)}" for folder in (home.path / "postgres", _sockets(home))
    )
    settings = SETTINGS | {"unix_socket_directories": sockets, "cluster_name": home.identity}
    os.chdir("/")
    if account := _account():
        os.setgroups([])
        os.setgid(account["group"])
        os.setuid(account["user"])
    options = [f"--{name}={value}" for name, value in settings.items()]
    os.execve(server, [str(server), "-D", data, *options], ENVIRONMENT)


def is_ready(home: Home) -> bool:
    where = ["-h", str(_sockets(home)), "-p", PORT, "-U", NAME, "-d", NAME]
    return subprocess.run([programs(home) / "pg_isready", "-q", *where], env=ENVIRONMENT).returncode == 0


def _account() -> dict[str, Any]:
    """Who stands in for root, as arguments for `subprocess`. Anyone else runs the server themselves."""
    if os.getuid() != 0:
        return {}
    try:
        entry = pwd.getpwnam("postgres")
    except KeyError:
        entry = pwd.getpwnam("nobody")
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}


def _open_for_server(folder: Path) -> int:
    folder.mkdir(mode=0o700, exist_ok=True)
    if (account := _account()) and folder.stat().st_uid != account["user"]:
        # New, or restored from a backup. The top comes last, so that a crash here is made good.
        for path in [*folder.rglob("*"), folder.resolve()]:
            os.chown(path, account["user"], account["group"], follow_symlinks=False)
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    os.set_inheritable(descriptor, True)
    return descriptor
