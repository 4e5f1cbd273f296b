"""Telling what a document is by its bytes, since names and content types are often wrong."""

import codecs
import re
import zipfile
from importlib import import_module
from io import BytesIO

from agent_tools.reading import Unreadable

MAX_UNPACKED = 500 * 2**20
READABLE = "PDF, Word (.docx), Excel, OpenDocument sheets, HTML and text can be read."
OFFICE_97 = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
OFFICE_97_REFUSALS = {
    "EncryptedPackage": "It is protected by a password. Ask for a copy without one.",
    "WordDocument": "It is in Word's old .doc format. Ask for it as .docx or PDF.",
    "PowerPoint Document": "It is a PowerPoint presentation. Ask for it as a PDF.",
}
OTHER_FORMATS = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(avif|heic)": "an image",
    rb"ID3[\2-\4]|OggS\0|RIFF....(WAVE|AVI )|\0...ftyp|\x1aE\xdf\xa3": "sound or video",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ": "a compressed archive",
    rb"\{\\rtf": "in Rich Text Format",
}
HTML = re.compile(
    rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype html|html|head|body|meta|table|div)[\s>]", re.I | re.S
)


def convert(body: bytes, pages: str = "", content_type: str = "") -> str:
    # Each parser's library takes a while to import, so only the one that is needed is.
    parser = import_module(f"agent_tools.reading.{(found := kind(body, content_type))}")
    return parser.read(body, content_type if found in ("markup", "text") else pages)


def kind(body: bytes, content_type: str = "") -> str:
    """The name of the module that reads it."""
    if not body or body.isspace():
        raise Unreadable("It is empty.")
    start = body[:4096].removeprefix(codecs.BOM_UTF8)
    if start.startswith(b"PK\3\4"):
        return _zipped(body)
    if start.startswith(OFFICE_97):
        return _office_97(body)
    wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    start = start[2:].replace(b"\0", b"") if wide else start
    # Markdown may open with a tag, as many a README does.
    is_plain = re.match(r"text/(plain|(x-)?markdown)", content_type, re.I)
    if (opening := HTML.match(start)) and not (is_plain and opening[3].lower() in (b"div", b"table")):
        return "markup"
    if re.search(rb"(?m)^\s*%PDF-\d", start[:1024]):
        return "pdf"
    for signature, what in OTHER_FORMATS.items():
        if re.match(signature, start, re.S):
            raise Unreadable(f"It is {what}. {READABLE}")
    if start.count(0) > 2:
        raise Unreadable(f"It is binary data of an unknown kind, or damaged. {READABLE}")
    # Many servers call everything HTML, their JSON and CSV too.
    tagged = re.search(rb"<[a-zA-Z!]", start) and not start.lstrip().startswith((b"{", b"["))
    return "markup" if tagged and "html" in content_type.lower() else "text"


def _zipped(body: bytes) -> str:
    try:
        archive = zipfile.ZipFile(BytesIO(body))
    except zipfile.BadZipFile as error:
        raise Unreadable(
            "It is damaged: it starts like a Word, Excel or ZIP file, but is cut short."
        ) from error
    names = archive.namelist()
    if sum(part.file_size for part in archive.infolist() if "media/" not in part.filename) > MAX_UNPACKED:
        raise Unreadable(f"Unpacked, it is larger than the limit of {MAX_UNPACKED // 2**20} MB.")
    folders = {name.partition("/")[0] for name in names}
    if "[Content_Types].xml" in names:
        if "word" in folders:
            return "word"
        if "xl" in folders:
            return "sheets"
        if "ppt" in folders:
            raise Unreadable(OFFICE_97_REFUSALS["PowerPoint Document"])
    if "mimetype" in names and b"opendocument" in (stated := archive.read("mimetype")):
        if b"spreadsheet" in stated:
            return "sheets"
        raise Unreadable("It is an OpenDocument text or presentation. Ask for it as .docx or PDF.")
    raise Unreadable(
        f"It is a ZIP archive, with {', '.join(names[:5])}{' and more' * (len(names) > 5)}. {READABLE}"
    )


def _office_97(body: bytes) -> str:
    """The container's directory names its streams in UTF-16, in entries of 128 bytes."""
    streams = [*OFFICE_97_REFUSALS, "Workbook", "Book"]
    pattern = b"|".join(re.escape(f"{name}\0".encode("utf-16-le")) for name in streams)
    # The first is the file's own. Later ones belong to what is embedded in it.
    found = next((each for each in re.finditer(pattern, body) if each.start() % 128 == 0), None)
    if not found:
        raise Unreadable(f"It is an old Office file of an unknown kind, or damaged. {READABLE}")
    if refusal := OFFICE_97_REFUSALS.get(found[0].decode("utf-16-le")[:-1]):
        raise Unreadable(refusal)
    return "sheets"
