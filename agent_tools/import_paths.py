"""Every Python in a sandbox imports this as it starts.

The shell's Python looks first in the working folder, where its pip installs, and then in the agent's layer.
The runner is isolated (`-I`), and sees neither.
"""

import site
import sys

from agent_tools import layout

PACKAGES = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
BUILT_IN = f"{sys.prefix}/{PACKAGES}"


def add(folder: str) -> None:
    """After those added earlier, and before the packages that every sandbox has."""
    sys.path.insert(sys.path.index(BUILT_IN), folder)
    site.addsitedir(folder)


if not sys.flags.isolated:
    add(f"{layout.INSTALLS}/{PACKAGES}")
    add(str(layout.LAYER))
    # pip takes this for its environment, and leaves alone whatever is outside it.
    sys.prefix = sys.exec_prefix = str(layout.INSTALLS)
