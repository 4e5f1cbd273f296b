"""Every Python in a sandbox imports this as it starts.

For the shell's Python, pip installs into the working folder, and what is there comes first. The runner is
isolated (`-I`), and sees neither that nor the agent's layer.
"""

import site
import sys

from agent_tools import layout

if not sys.flags.isolated:
    _packages = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    sys.path.insert(sys.path.index(f"{sys.prefix}/{_packages}"), f"{layout.INSTALLS}/{_packages}")
    site.addsitedir(str(layout.LAYER))
    # pip takes this for its environment, and leaves alone whatever is outside it.
    sys.prefix = sys.exec_prefix = str(layout.INSTALLS)
