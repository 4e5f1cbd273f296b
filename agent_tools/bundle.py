"""The bytecode of all that the runner imports, in one file that the image's build writes.

A start reads over a thousand modules. On a slow storage driver, opening them takes as long as running them.
"""

import marshal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

BUNDLE = Path(__file__).with_name("imports.bundle")
# LangChain wants one small module of this package, whose `__init__` builds hundreds of classes.
ON_FIRST_USE = {"langsmith.types"}


class Loader(SourceFileLoader):
    code: bytes

    def get_code(self, fullname: str) -> CodeType:
        code, self.code = self.code, b""
        return marshal.loads(code) if code else super().get_code(fullname)  # type: ignore[return-value]

    def exec_module(self, module: ModuleType) -> None:
        def load(name: str) -> object:
            del module.__getattr__
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        if self.name in ON_FIRST_USE:
            vars(module)["__getattr__"] = load
        else:
            super().exec_module(module)


class Finder:
    def __init__(self) -> None:
        # Under bubblewrap there is no image, and so no bundle.
        self.modules = marshal.loads(BUNDLE.read_bytes()) if BUNDLE.exists() else {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        origin, folders, code = self.modules.pop(name)
        loader = Loader(name, origin)
        loader.code = code
        return spec_from_file_location(name, origin, loader=loader, submodule_search_locations=folders)


@contextmanager
def in_use() -> Iterator[None]:
    sys.meta_path.insert(0, finder := Finder())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def write() -> None:
    """Bundle what this process has imported."""
    specs = [getattr(module, "__spec__", None) for module in list(sys.modules.values())]
    modules = {
        spec.name: (
            spec.origin,
            spec.submodule_search_locations,
            marshal.dumps(spec.loader.get_code(spec.name)),
        )
        for spec in specs
        if spec and isinstance(spec.loader, SourceFileLoader)
    }
    BUNDLE.write_bytes(marshal.dumps(modules))
