"""Documents, written with the libraries that people write them with."""

import zipfile
from io import BytesIO

import docx
import fpdf
import openpyxl


def pdf(*pages, **encryption):
    document = fpdf.FPDF()
    document.set_font("helvetica")
    if encryption:
        document.set_encryption(owner_password="owner", **encryption)
    for text in pages:
        document.add_page()
        document.cell(text=text) if text else document.rect(10, 10, 50, 50)
    return bytes(document.output())


def saved(document):
    document.save(buffer := BytesIO())
    return buffer.getvalue()


def word(text):
    document = docx.Document()
    document.add_paragraph(text)
    return saved(document)


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def zipped(parts):
    with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def edited(body, old, new):
    archive = zipfile.ZipFile(BytesIO(body))
    parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    return zipped({name: part.replace(old, new) for name, part in parts.items()})


def open_sheet(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    sheet = f'<office:spreadsheet><table:table table:name="Kasse">{rows}</table:table></office:spreadsheet>'
    content = (
        f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def office_97(stream):
    """The signature and one directory entry, which is all that tells the kinds apart."""
    return b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(640, b"\0") + stream.encode("utf-16-le").ljust(
        128, b"\0"
    )
