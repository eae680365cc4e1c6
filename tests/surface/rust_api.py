"""Lists what the `workforce` crate exports, one item a line, and refuses what could not be kept working.

It takes `cargo metadata` on stdin, and reads rustdoc's JSON of each crate. cargo-public-api does not follow re-exports
into other crates, and the library is nothing else.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

Json = Any
FORMAT_VERSION = 57
STANDARD = {"std", "core", "alloc"}
OUTSIDE_CRATES = {"serde", "serde_core", "serde_json", "schemars", "jiff"}
OUTSIDE_ITEMS = {"axum::Router", "futures_core::Stream", "tokio::TcpListener"}

metadata: Json = json.load(sys.stdin)
faults: set[str] = set()
# The names that each item is exported under, by the path of its definition.
exported: dict[tuple[str, ...], list[str]] = {}


@cache
def crate(name: str) -> Json:
    path = Path(metadata["target_directory"], "doc", f"{name}.json")
    document = json.loads(path.read_text())
    if document["format_version"] != FORMAT_VERSION:
        sys.exit(f"{path} has format {document['format_version']}; this reads {FORMAT_VERSION}, from Rust 1.95")
    return document


def tagged(value: Json) -> tuple[str, Json]:
    """A variant of one of rustdoc's enums, and its content."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def enclosed(opening: str, parts: Iterable[str], closing: str = "", separator: str = ", ") -> str:
    text = separator.join(parts)
    return f"{opening}{text}{closing}" if text else ""


class Printer:
    """Writes one exported item, and all that belongs to it, as Rust."""

    def __init__(self, document: Json, name: str) -> None:
        self.document = document
        self.name = name

    def item(self, item_id: int) -> Json:
        return self.document["index"][str(item_id)]

    def path(self, path: Json) -> str:
        parts = tuple(self.document["paths"][str(path["id"])]["path"])
        name = f"{parts[0]}::{parts[-1]}"
        if parts in exported:
            name = exported[parts][0]
        elif parts[0] in STANDARD:
            name = f"{parts[1]}::{parts[-1]}" if parts[-1] == "Error" else parts[-1]
        elif parts[0] not in OUTSIDE_CRATES and name not in OUTSIDE_ITEMS:
            faults.add(f"{self.name} exposes {'::'.join(parts)}, which is not exported")
        return name + self.arguments(path["args"])

    def arguments(self, arguments: Json) -> str:
        if arguments is None:
            return ""
        kind, inner = tagged(arguments)
        if kind == "parenthesized":
            return f"({', '.join(map(self.type, inner['inputs']))}){self.output(inner)}"
        given = [self.type(value) if kind == "type" else str(value) for kind, value in map(tagged, inner["args"])]
        fixed = [f"{one['name']} = {self.type(one['binding']['equality']['type'])}" for one in inner["constraints"]]
        return enclosed("<", given + fixed, ">")

    def output(self, signature: Json) -> str:
        return f" -> {self.type(signature['output'])}" if signature["output"] else ""

    def bounds(self, bounds: list[Json]) -> str:
        def bound(kind: str, inner: Json) -> str:
            if kind == "trait_bound":
                return ("?" if inner["modifier"] == "maybe" else "") + self.path(inner["trait"])
            return str(inner) if kind == "outlives" else f"use<{', '.join(tagged(one)[1] for one in inner)}>"

        return " + ".join(bound(*tagged(one)) for one in bounds)

    def type(self, written: Json) -> str:
        kind, inner = tagged(written)
        match kind:
            case "resolved_path":
                return self.path(inner)
            case "generic" | "primitive":
                return str(inner)
            case "borrowed_ref":
                lifetime = f"{inner['lifetime']} " if inner["lifetime"] else ""
                return f"&{lifetime}{'mut ' * inner['is_mutable']}{self.type(inner['type'])}"
            case "tuple":
                return f"({', '.join(map(self.type, inner))}{',' * (len(inner) == 1)})"
            case "slice":
                return f"[{self.type(inner)}]"
            case "array":
                return f"[{self.type(inner['type'])}; {inner['len']}]"
            case "impl_trait":
                return f"impl {self.bounds(inner)}"
            case "dyn_trait":
                traits = [self.path(one["trait"]) for one in inner["traits"]]
                return enclosed("dyn ", filter(None, [*traits, inner["lifetime"]]), separator=" + ")
            case "qualified_path":
                return f"{self.type(inner['self_type'])}::{inner['name']}"
        sys.exit(f"{self.name} has a type of the kind `{kind}`, which this cannot write yet")

    def generics(self, generics: Json) -> tuple[str, str]:
        """Its parameters, and its `where` clause."""
        parameters = []
        for parameter in generics["params"]:
            inner = tagged(parameter["kind"])[1]
            if not inner.get("is_synthetic"):
                default = f" = {self.type(inner['default'])}" if inner.get("default") else ""
                parameters.append(parameter["name"] + enclosed(": ", [self.bounds(inner.get("bounds", []))]) + default)
        clauses = [
            f"{self.type(inner['type'])}: {self.bounds(inner['bounds'])}"
            if kind == "bound_predicate"
            else f"{inner['lifetime']}: {' + '.join(inner['outlives'])}"
            for kind, inner in map(tagged, generics["where_predicates"])
        ]
        return enclosed("<", parameters, ">"), enclosed(" where ", clauses)

    def members(self, owner: str, ids: Iterable[int]) -> Iterator[str]:
        for member in map(self.item, ids):
            yield from self.lines(f"{owner}::{member['name']}", member)

    def fields(self, name: str, item: Json, shape: Json) -> Iterator[str]:
        """Those of a struct or a variant. One that anybody can build or match in full could never gain another."""
        kind, inner = tagged(shape)
        if kind == "tuple":
            if None not in inner:
                yield f"{name}: ({', '.join(self.type(self.item(one)['inner']['struct_field']) for one in inner)})"
            elif any(one is not None for one in inner):
                faults.add(f"{name} has a public field with no name")
        elif inner is not None:
            if not inner["has_stripped_fields"] and "non_exhaustive" not in item["attrs"]:
                faults.add(f"{name} needs #[non_exhaustive] or a private field")
            yield from self.members(name, inner["fields"])

    def is_internal(self, written: Json) -> bool:
        kind, inner = tagged(written)
        parts = tuple(self.document["paths"][str(inner["id"])]["path"]) if kind == "resolved_path" else ("",)
        return parts[0].startswith("workforce_") and parts not in exported

    def implementations(self, ids: list[int]) -> Iterator[str]:
        for block in (self.item(one)["inner"]["impl"] for one in ids):
            if block["trait"] is None:
                yield from self.members(self.name, block["items"])
                continue
            if self.is_internal(block["for"]):
                continue
            trait = self.document["paths"][str(block["trait"]["id"])]["path"][-1]
            is_promised = trait in ("Send", "Sync") if block["is_synthetic"] else trait != "StructuralPartialEq"
            if is_promised and block["blanket_impl"] is None and not block["is_negative"]:
                parameters, clause = self.generics(block["generics"])
                target = self.type(block["for"])
                yield f"{self.name}: impl{parameters} {self.path(block['trait'])} for {target}{clause}"

    def lines(self, name: str, item: Json) -> Iterator[str]:
        kind, inner = tagged(item["inner"])
        if not item["docs"]:
            faults.add(f"{name} is not documented")
        parameters, clause = self.generics(inner["generics"]) if "generics" in inner else ("", "")
        can_grow = " non_exhaustive" * ("non_exhaustive" in item["attrs"])
        match kind:
            case "struct" | "variant":
                yield f"{name}: {kind}{parameters}{clause}{can_grow}"
                yield from self.fields(name, item, inner["kind"])
            case "enum":
                if not can_grow:
                    faults.add(f"{name} needs #[non_exhaustive]")
                yield f"{name}: enum{parameters}{clause}{can_grow}"
                yield from self.members(name, inner["variants"])
            case "trait":
                bounds = enclosed(": ", [self.bounds(inner["bounds"])])
                yield f"{name}: trait{parameters}{bounds}{clause}{' dyn-compatible' * inner['is_dyn_compatible']}"
                yield from self.members(name, inner["items"])
            case "function":
                inputs = ", ".join(self.type(written) for _, written in inner["sig"]["inputs"])
                marks = "required " * (not inner["has_body"]) + "async " * inner["header"]["is_async"]
                yield f"{name}: {marks}fn{parameters}({inputs}){self.output(inner['sig'])}{clause}"
            case "struct_field":
                yield f"{name}: field {self.type(inner)}"
            case "type_alias":
                yield f"{name}: type{parameters} = {self.type(inner['type'])}"
            case "assoc_const":
                yield f"{name}: const {self.type(inner['type'])}"
            case _:
                sys.exit(f"{name} is a `{kind}`, which this cannot write yet")
        yield from self.implementations(inner.get("impls", inner.get("implementations", [])))


def exports(module: Json, prefix: str) -> Iterator[str]:
    """Fills `exported` from a module of the library, and gives the features that its parts need."""
    library = crate("workforce")
    for item in (library["index"][str(one)] for one in module["inner"]["module"]["items"]):
        kind, inner = tagged(item["inner"])
        if kind == "module":
            name = prefix + item["name"]
            yield from exports(item, f"{name}::")
        elif kind == "use" and not inner["is_glob"]:
            name = prefix + inner["name"]
            exported.setdefault(tuple(library["paths"][str(inner["id"])]["path"]), []).append(name)
        else:
            sys.exit(f"the library holds a `{kind}` under `{prefix}`; it may only re-export items by name")
        for feature in re.findall(r'"feature", value: Some\("([^"]+)"', " ".join(map(str, item["attrs"]))):
            yield f"{name}: needs the feature {feature}"


def surface() -> Iterator[str]:
    package = next(package for package in metadata["packages"] if package["name"] == "workforce")
    for feature, enables in package["features"].items():
        yield f"[{feature}]: feature{enclosed(' with ', (one for one in enables if one in package['features']))}"
    library = crate("workforce")
    yield from exports(library["index"][str(library["root"])], "")
    for path, (name, *aliases) in exported.items():
        yield from (f"{alias}: the same as {name}" for alias in aliases)
        if not path[0].startswith("workforce_"):
            yield f"{name}: from {path[0]}"
            continue
        document = crate(path[0])
        (item_id,) = (key for key, entry in document["paths"].items() if tuple(entry["path"]) == path)
        yield from Printer(document, name).lines(name, document["index"][item_id])


if __name__ == "__main__":
    listing = sorted(set(surface()))
    if faults:
        sys.exit("\n".join(sorted(faults)))
    print("\n".join(listing))
