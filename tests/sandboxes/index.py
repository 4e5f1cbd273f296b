"""Tiny wheels, and a package index that serves them."""

import os
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote


class Index(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = []
        self.open = threading.Event()  # While it is clear, requests wait.
        self.open.set()

    @property
    def env(self):
        """For a pip that knows no other index."""
        blank = {name: "" for name in os.environ if name.startswith("PIP_")}
        ours = {"PIP_INDEX_URL": f"{self.url}/simple", "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}
        return blank | ours | {"no_proxy": "127.0.0.1"}

    def add(self, name, version="1.0", **more):
        write_wheel(self.folder, name, version, **more)


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        assert self.server.open.wait(120)
        if not self.path.startswith("/simple/"):
            return super().do_GET()
        files = self.server.folder.glob(self.path.split("/")[2].replace("-", "_") + "-*")
        page = "<!DOCTYPE html>" + "".join(f'<a href="/{quote(f.name)}">{f.name}</a>' for f in files)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        return self.wfile.write(page.encode())

    def log_message(self, *args):
        pass


@contextmanager
def serving(folder):
    with Index(folder) as index:
        threading.Thread(target=index.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield index
        finally:
            index.open.set()
            index.shutdown()


def write_wheel(folder, name, version, *, needs=(), script="", code=""):
    """Its module has `__version__`, and `script` names a command that prints the name and version."""
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    files = {
        f"{module}/__init__.py": f"__version__ = {version!r}\ndef main(): print('{name}-{version}')\n{code}",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {need}\n" for need in needs),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{script} = {module}:main\n" if script else "",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"{module}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
