"""Fails if modules import each other in a circle.

Within each crate, and within each folder of a crate, the modules must form layers. A name that a parent re-exports
counts as its own module's. A folder's `mod.rs` is left out of its own folder's layers, since it both gathers its
children and holds what they share.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ModulePath = tuple[str, ...]

COMMENT_OR_STRING = re.compile(r'//[^\n]*|r(#+)".*?"\1|\'\\?"\'|"(?:\\.|[^"\\])*"', re.DOTALL)
UNIT_TESTS = re.compile(r"#\[cfg\((?:all\()?test\b[^\n]*\nmod \w+ \{.*", re.DOTALL)
USE = re.compile(r"\buse\s+([^;]+);")
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def code_of(file: Path) -> str:
    return UNIT_TESTS.sub("", COMMENT_OR_STRING.sub("", file.read_text()))


def expand(tree: str) -> Iterator[ModulePath]:
    """The paths of a `use` tree, such as `a::{b, c::d}`."""
    prefix: list[list[str]] = [[]]
    path: list[str] = []
    for token in [*re.findall(r"\w+|[{},*]", re.sub(r"\bas\s+\w+", "", tree)), ","]:
        if token == "{":
            prefix.append(prefix[-1] + path)
        elif token not in ",}":
            path.append(token)
            continue
        elif path:
            yield tuple(prefix[-1] + path)
        if token == "}":
            prefix.pop()
        path = []


class Crate:
    def __init__(self, source: Path) -> None:
        self.paths: dict[ModulePath, list[ModulePath]] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            module = parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts
            code = code_of(file)
            used = [path for tree in USE.findall(code) for path in expand(tree)]
            inline = [tuple(path.split("::")) for path in INLINE_PATH.findall(USE.sub("", code))]
            self.paths[module] = used + inline

    def resolve(self, module: ModulePath, path: ModulePath) -> ModulePath | None:
        """The module that defines what `path` names in `module`, or `None` if another crate does."""
        if path[0] not in ("crate", "super", "self") and (*module, path[0]) not in self.paths:
            return None
        for name in path:
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.paths:
                module = (*module, name)
            elif name != "self":
                exports = (export for export in self.paths[module] if export[-1] == name and export != path)
                export = next(exports, None)
                return self.resolve(module, export) if export else module
        return module

    def circles(self) -> Iterator[str]:
        layers: dict[ModulePath, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for module, paths in self.paths.items():
            for target in filter(None, (self.resolve(module, path) for path in paths)):
                for depth, (own, other) in enumerate(zip(module, target, strict=False)):
                    if own != other:
                        layers[module[:depth]][own].add(other)
                        break
        for parent, imports in layers.items():
            try:
                graphlib.TopologicalSorter(imports).prepare()
            except graphlib.CycleError as error:
                yield " uses ".join("::".join((*parent, name)) for name in reversed(error.args[1]))


def main() -> int:
    sources = [Path(folder) for folder in sys.argv[1:]]
    circles = [f"{source}: {circle}" for source in sources for circle in Crate(source).circles()]
    for circle in circles:
        print(circle, file=sys.stderr)
    return 1 if circles else 0


if __name__ == "__main__":
    sys.exit(main())
