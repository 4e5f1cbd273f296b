"""The command line that starts a bubblewrap sandbox."""

import os
from dataclasses import replace
from pathlib import Path

from django.conf import settings

from agent_tools import layout
from core.files.ownership import sandbox_user
from core.sandboxes import bubblewrap_view as view
from core.sandboxes import inside
from core.sandboxes.base import Mount, Spec
from core.sandboxes.programs import find

# Any folder would do that always exists and never holds a source. It is covered for one process only.
STAGE = "/sys"
STAGING = f"""
mount -n -t tmpfs -o mode=755 stage {STAGE}
while [ "$1" != -- ]; do
    if [ -d "$1" ]; then mkdir "$2"; else : > "$2"; fi
    mount -n --rbind "$1" "$2"
    shift 2
done
shift
exec "$@"
"""


def command(spec: Spec, files: dict[str, int]) -> list[str]:
    """`files` maps paths in the sandbox to descriptors that hold their contents."""
    mounts = view.mounts(spec)
    hidden = view.hidden(mounts)
    prefix: list[str] = []
    if os.getuid() == 0:
        prefix, mounts = _leave_root(mounts)
    layers = [
        ["--proc", "/proc"],
        ["--dev", "/dev"],
        ["--size", str(inside.SHM_BYTES), "--tmpfs", "/dev/shm"],
        ["--size", str(inside.TMP_BYTES), "--tmpfs", "/tmp"],
        ["--dir", str(layout.WORK)],
        *(["--perms", "0555", "--file", str(descriptor), path] for path, descriptor in files.items()),
        *(["--symlink", target, path] for path, target in view.links().items()),
        *(["--bind" if m.writable else "--ro-bind", str(m.source), m.target] for m in mounts),
        *(["--tmpfs", path] for path in hidden),
    ]
    layers.sort(key=lambda layer: len(Path(layer[-1]).parts))
    return [
        *prefix,
        find("bwrap", "bubblewrap"),
        *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--cap-drop", "ALL"),
        *("--hostname", inside.HOSTNAME, "--chdir", str(layout.WORK)),
        *(word for layer in layers for word in layer),
        *(word for path in (*hidden, "/dev", "/") for word in ("--remount-ro", path)),
        # Set inside the user namespace, where the kernel counts only this sandbox's processes.
        *("--", "prlimit", f"--nproc={settings.SANDBOX_PROCESSES}", "--core=0"),
        f"--data={settings.SANDBOX_MEMORY_MB * 2**20}",
        f"--fsize={settings.SANDBOX_FILE_MB * 2**20}",
        *inside.command(spec),
    ]


def _leave_root(mounts: list[Mount]) -> tuple[list[str], list[Mount]]:
    """Become the sandbox's user before bubblewrap runs.

    That user may be unable to reach a source (Python under /root, a private home), so root first
    binds such sources where anyone can, in a mount namespace of its own.
    """
    uid, gid = sandbox_user()
    staged = {
        mount.source: Path(STAGE, str(number))
        for number, mount in enumerate(mounts)
        if mount.target not in view.SYSTEM
    }
    prefix = [
        *(find("unshare", "util-linux"), "--mount", "/bin/sh", "-ec", STAGING, "sh"),
        *(str(path) for pair in staged.items() for path in pair),
        *("--", find("setpriv", "util-linux"), f"--reuid={uid}", f"--regid={gid}", "--clear-groups"),
    ]
    return prefix, [replace(mount, source=staged.get(mount.source, mount.source)) for mount in mounts]
