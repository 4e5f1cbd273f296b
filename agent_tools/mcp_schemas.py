"""Names and schemas as MCP servers write them, in a form that every provider takes.

One tool that a provider refuses fails the whole request. The server checks the arguments itself, so
a rule that is left out here is still enforced.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

MAX_NAME = 64
MAX_DEPTH = 20
# References can multiply: ten definitions, each using the next ten times.
MAX_NODES = 2000
TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
IN_WORDS = ("format", "pattern", "exclusiveMinimum", "exclusiveMaximum", "default")

Schema = dict[str, Any]


def safe_names(wanted: Sequence[str], unsafe: str = r"[^A-Za-z0-9_-]") -> list[str]:
    """A different name for each, unchanged where that is possible."""
    plain = [re.sub(unsafe, "_", name) for name in wanted]
    counts = Counter(plain)
    names: list[str] = []
    for original, name in zip(wanted, plain, strict=True):
        stem, digest = name[: MAX_NAME - 9], original
        # Whichever comes first, a name that needed no change keeps its place.
        while not 0 < len(name) <= MAX_NAME or name in names or (name != original and counts[name] > 1):
            digest = hashlib.sha256(digest.encode(errors="replace")).hexdigest()
            name = f"{stem}_{digest[:8]}"
        names.append(name)
    return names


def parameters(schema: Schema) -> tuple[Schema, dict[str, str]]:
    """A plain object, and the server's own name for each of its properties."""
    top = _Rewriter(schema).rewrite(schema)
    # No provider takes alternatives at the top, so their properties are offered side by side.
    choices = _alternatives(top)
    properties = top.get("properties", {})
    for name in dict.fromkeys(name for choice in choices for name in choice.get("properties", {})):
        kinds = [choice["properties"][name] for choice in choices if name in choice.get("properties", {})]
        kinds = [kind for at, kind in enumerate(kinds) if kind not in kinds[:at]]
        properties.setdefault(name, kinds[0] if len(kinds) == 1 else {"anyOf": kinds})
    required = [
        name
        for name in properties
        if name in top.get("required", ())
        or (choices and all(name in choice.get("required", ()) for choice in choices))
    ]
    safe = dict(zip(properties, safe_names(list(properties), r"[^A-Za-z0-9_.-]"), strict=True))
    plain = {
        "type": "object",
        "properties": {safe[name]: each for name, each in properties.items()},
        "required": [safe[name] for name in required],
    }
    return plain, {new: old for old, new in safe.items()}


def _alternatives(schema: Schema) -> list[Schema]:
    return [leaf for each in schema.get("anyOf", ()) for leaf in _alternatives(each) or [each]]


def _part(schema: Schema, key: str, kind: type) -> Any:
    return schema[key] if isinstance(schema.get(key), kind) else kind()


class _Rewriter:
    def __init__(self, root: Schema) -> None:
        self.root = root
        self.nodes = 0

    def rewrite(self, given: Any, inside: tuple[str, ...] = (), depth: int = 0) -> Schema:
        if not isinstance(given, dict) or depth > MAX_DEPTH:
            return {}
        schema, inside = self._flat(given, inside)

        def below(child: Any) -> Schema:
            return self.rewrite(child, inside, depth + 1)

        kinds = [kind for kind in TYPES if kind in (_part(schema, "type", list) or [schema.get("type")])]
        values = [schema["const"]] if "const" in schema else _part(schema, "enum", list)
        choices = _part(schema, "anyOf", list) or _part(schema, "oneOf", list)
        notes = [f"{key}: {json.dumps(schema[key])}" for key in IN_WORDS if schema.get(key) is not None]
        done: Schema = {}
        if len(kinds) > 1 and depth:
            shared = {key: each for key, each in schema.items() if key not in ("description", *IN_WORDS)}
            done["anyOf"] = [below({**shared, "type": k} if k != "null" else {"type": k}) for k in kinds]
        else:
            done = self._typed(schema, kinds[0] if kinds and depth else "", below)
            if values and all(isinstance(value, str) or value is None for value in values) and any(values):
                done |= {"type": "string", "enum": [value for value in values if value is not None]}
            elif values:
                notes.append(f"one of: {json.dumps(values)}")  # Gemini lists only strings.
            # Below the top, alternatives beside a structure of its own only add rules to that.
            if choices and not (depth and (done.get("properties") or done.get("items") or "enum" in done)):
                options = [below(_within(done, choice)) for choice in choices]
                done = {"anyOf": options} if depth else {**done, "anyOf": options}
        said = _part(schema, "description", str)
        if description := f"{said} ({'; '.join(notes)})".strip() if notes else said:
            done["description"] = description
        return done

    def _typed(self, schema: Schema, kind: str, below: Any) -> Schema:
        kind = kind or ("object" if "properties" in schema else "array" if "items" in schema else "")
        done: Schema = {key: schema[key] for key in BOUNDS if type(schema.get(key)) in (int, float)}
        if kind == "array":
            places = _part(schema, "prefixItems", list) or _part(schema, "items", list)
            done["items"] = below({"anyOf": places} if places else schema.get("items"))
        elif kind == "object":
            # LangChain would take a property of this name for a reference.
            given = {name: each for name, each in _part(schema, "properties", dict).items() if name != "$ref"}
            if given:
                done["properties"] = {name: below(each) for name, each in given.items()}
            else:
                done["additionalProperties"] = below(schema.get("additionalProperties")) or True
            if required := [name for name in given if name in _part(schema, "required", list)]:
                done["required"] = required
        return {"type": kind, **done} if kind else done

    def _flat(self, schema: Schema, inside: tuple[str, ...]) -> tuple[Schema, tuple[str, ...]]:
        """With its `$ref` and `allOf` merged in, and the references that were followed to get here."""
        merged: Schema = {}
        waiting = [schema]
        around = inside
        while waiting:
            part = waiting.pop(0)
            self.nodes += 1
            waiting += [each for each in _part(part, "allOf", list) if isinstance(each, dict)]
            if (ref := _part(part, "$ref", str)) and (ref in around or ref not in inside):
                target = self._find(ref)
                if ref in around or self.nodes > MAX_NODES:
                    target = {"type": target.get("type")}
                inside = (*inside, ref)
                waiting.append(target)
            both = {
                "properties": _part(part, "properties", dict) | _part(merged, "properties", dict),
                "required": _part(part, "required", list) + _part(merged, "required", list),
            }
            merged = part | merged | {key: each for key, each in both.items() if each}
        return {key: each for key, each in merged.items() if key not in ("$ref", "allOf")}, inside

    def _find(self, ref: str) -> Schema:
        """Empty for one that leads nowhere, or out of the schema."""
        place: Any = self.root if ref.startswith("#") else {}
        try:
            for step in unquote(ref).split("/")[1:]:
                step = step.replace("~1", "/").replace("~0", "~")
                place = place[int(step) if isinstance(place, list) else step]
        except (LookupError, TypeError, ValueError):
            return {}
        return place if isinstance(place, dict) else {}


def _within(outer: Schema, choice: Any) -> Any:
    """An alternative has the type of what holds it, unless it says otherwise."""
    inherits = isinstance(choice, dict) and "type" in outer and "$ref" not in choice
    return {"type": outer["type"], **choice} if inherits else choice
