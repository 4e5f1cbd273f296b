"""An MCP result as text for the model. What is not text is saved, and the model is told where."""

import base64
import json
import mimetypes
from pathlib import Path
from typing import Any


def as_text(result: dict[str, Any], stem: Path) -> str:
    """Files are named after `stem`."""
    blocks = result.get("content", [])
    parts = [_block(block, f"{stem}-{number}") for number, block in enumerate(blocks, 1)]
    structured = result.get("structuredContent")
    texts = [block.get("text", "") for block in blocks if block.get("type") == "text"]
    if structured is not None and not _repeats(structured, texts):
        parts.append(json.dumps(structured, ensure_ascii=False))
    text = "\n\n".join(part for part in parts if part.strip())
    text = text or ("[The tool failed, and gave no cause]" if result.get("isError") else "[No output]")
    return f"{result.get('note', '')}\n{text}".removeprefix("\n")


def _block(block: dict[str, Any], stem: str) -> str:
    match block:
        case {"text": text}:
            return text
        case {"resource": {"uri": uri, "text": text}}:
            return f"[Resource {uri}]\n{text}"
        case {"resource": {"uri": uri, "blob": data} as resource}:
            return _saved(f"Resource {uri}", data, resource.get("mimeType", ""), stem)
        case {"type": kind, "data": data}:
            return _saved(kind.capitalize(), data, block.get("mimeType", ""), stem)
        case {"uri": uri}:
            about = " ".join(block[key] for key in ("name", "description") if block.get(key))
            return f"[Link to {uri}] {about}".strip()
    return json.dumps(block, ensure_ascii=False)


def _saved(what: str, data: str, mime_type: str, stem: str) -> str:
    path = Path(stem + (mimetypes.guess_extension(mime_type.partition(";")[0]) or ".bin"))
    try:
        content = base64.b64decode(data)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except (OSError, ValueError) as error:
        return f"[{what} could not be saved: {error}]"
    hint = " Use read_file to see it." if mime_type.startswith("image/") else ""
    return f"[{what}, {len(content):,} bytes, saved as {path}]{hint}"


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Most servers send the same twice. The SDK wraps what is no object in `result`."""
    values = [_parsed(text) for text in texts]
    forms = [*texts, *values, texts, values] if texts else []
    return any(structured in (form, {"result": form}) for form in forms)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
