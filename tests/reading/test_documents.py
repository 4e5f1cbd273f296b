import os
import random
import unicodedata

import docx
import pytest
from fpdf.enums import EncryptionMethod

from agent_tools import read_document
from agent_tools.reading import Unreadable, calling, documents, files, pdf, ranges
from tests.reading import samples

THREE = samples.pdf("Größe eins", "", "Third")


def used(path, **args):
    """As the model's call, with the parser in its own process."""
    [tool] = read_document.tools(None, None)
    return tool.invoke(
        {"type": "tool_call", "id": "1", "name": tool.name, "args": {"path": str(path), **args}}
    )


def test_a_pdf_has_page_marks_and_ranges():
    first, second, third = (
        "[Page 1 of 3]\nGröße eins",
        f"[Page 2 of 3]\n{pdf.NO_TEXT}",
        "[Page 3 of 3]\nThird",
    )
    assert documents.convert(THREE) == f"{first}\n\n{second}\n\n{third}"
    assert documents.convert(THREE, "3, 1") == f"{first}\n\n{third}"
    assert documents.convert(b"\r\nWarning: headers sent\n" + THREE, "3") == third


def test_a_slow_pdf_says_where_to_go_on(monkeypatch):
    monkeypatch.setattr(pdf, "SECONDS", -1)
    assert documents.convert(THREE).endswith('eins\n\n[Stopped here to save time. Go on with pages="2-3".]')


def test_a_pdf_that_only_restricts_printing_is_read():
    assert "Open" in documents.convert(samples.pdf("Open", encryption_method=EncryptionMethod.AES_256))


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [
        ("2", [2]),
        ("2 – 3", [2, 3]),
        ("4-", [4, 5]),
        ("-2", [1, 2]),
        ("[1, 4-99]", [1, 4, 5]),
        ("1 to 2", [1, 2]),
    ],
)
def test_ranges(typed, numbers):
    assert ranges.chosen(typed, 5, "page") == numbers


def test_any_range_gives_real_pages_or_a_reason():
    chance = random.Random(1)
    for _ in range(2000):
        typed = "".join(chance.choices("0123459-, x²", k=chance.randint(1, 6)))
        try:
            numbers = ranges.chosen(typed, 12, "page")
        except Unreadable as refusal:
            assert "from 1 to 12" in str(refusal) or "must look like" in str(refusal)
        else:
            assert numbers and numbers == sorted(set(numbers) & set(range(1, 13)))


def test_word_keeps_headings_lists_and_tables():
    document = docx.Document()
    document.add_heading("Plan", 0)
    document.add_heading("Steps", 2)
    document.add_paragraph("Order ").add_run("<soon> & often").bold = True
    for text, style in [("Dig", "List Number"), ("deep", "List Bullet 2"), ("Plant", "List Number")]:
        document.add_paragraph(text, style)
    table = document.add_table(3, 2)
    for (row, column), text in {
        (0, 0): "Bed",
        (0, 1): "Crop",
        (1, 1): "kale|leek",
        (2, 1): "pea\nbean",
    }.items():
        table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0)).text = "North"

    assert documents.convert(samples.saved(document)).split("\n\n") == [
        "# Plan",
        "## Steps",
        "Order **<soon> & often**",
        "1. Dig\n   - deep\n2. Plant",
        "| Bed | Crop |\n| --- | --- |\n| North | kale\\|leek |\n| North | pea<br>bean |",
    ]


REFUSED = {
    "It is empty": b"",
    "probably a scan": samples.pdf("", ""),
    "encrypted with a password": samples.pdf("Secret", user_password="user"),
    "PDF is damaged": THREE[:300],
    "cut short": samples.word("Text")[:2000],
    "Word document has no text": samples.word(""),
    "old .doc format": samples.office_97("WordDocument"),
    "protected by a password": samples.office_97("EncryptedPackage"),
    "workbook is damaged": samples.office_97("Workbook"),
    "PowerPoint": samples.zipped({"[Content_Types].xml": "", "ppt/presentation.xml": ""}),
    "OpenDocument text": samples.zipped({"mimetype": "application/vnd.oasis.opendocument.text"}),
    "ZIP archive, with a.csv": samples.zipped({"a.csv": "1"}),
    "an image": b"\x89PNG\r\n\x1a\n",
    "Rich Text": rb"{\rtf1 Text}",
    "binary data": bytes(100),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_named(tmp_path, cause):
    (path := tmp_path / "file.pdf").write_bytes(REFUSED[cause])
    with pytest.raises(Unreadable, match=f"file.pdf: .*{cause}"):
        files.read(path)


@pytest.mark.parametrize(
    "body",
    [
        samples.word("Grüße"),
        samples.pdf("Grüße"),
        "Grüße".encode("utf-16"),
        "<table><tr><td>Grüße</td></tr></table>".encode("utf-8-sig"),
    ],
    ids=["word", "pdf", "text", "html"],
)
def test_a_misnamed_file_is_read_as_what_it_is(tmp_path, body):
    (path := tmp_path / "export.xls").write_bytes(body)
    assert files.read(path).splitlines()[-1] == "Grüße"


def test_a_name_is_found_however_its_accents_were_saved(tmp_path):
    (tmp_path / unicodedata.normalize("NFD", "Übersicht 50%.pdf")).write_bytes(THREE)
    assert "Third" in files.read(tmp_path / "Übersicht 50%.pdf")
    with pytest.raises(Unreadable, match=r"no such file\. Did you mean .*bersicht 50%"):
        files.read(tmp_path / "Uebersicht 50.pdf")


def test_pipes_folders_and_huge_files_are_not_opened(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(files.MAX_BYTES + 1)
    (tmp_path / "packed").write_bytes(samples.word("Text"))
    monkeypatch.setattr(documents, "MAX_UNPACKED", 1000)
    for name, cause in {"pipe": "a pipe", ".": "a folder", "huge": "200 MB", "packed": "Unpacked"}.items():
        with pytest.raises(Unreadable, match=cause):
            files.read(tmp_path / name)


def test_a_parser_that_refuses_raises_or_hangs_is_the_tools_error(tmp_path, monkeypatch):
    (path := tmp_path / "a").write_bytes(THREE)
    assert used(path, pages=3).content == "[Page 3 of 3]\nThird"
    assert used(path, pages="4").content == f'{path}: There is no page "4": they run from 1 to 3.'

    path.write_bytes(samples.edited(samples.word("Text"), b"</w:body>", b""))
    broken = used(path)
    assert broken.status == "error" and "may be damaged" in broken.content

    monkeypatch.setattr(calling, "SECONDS", 0)
    assert used(path).content.startswith("Stopped after 0 s")
