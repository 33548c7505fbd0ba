"""One small runbook in each format, and archives."""

import io
import zipfile

import docx
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

MARKDOWN = "# Worms\n\nThey spread from host to host.\n\n## Contain\n\n- Unplug 10.0.0.5 and dump_all.\n"
HTML = """<html><head><title>Wiki</title><script>track()</script></head><body><nav>Home</nav>
<h1>Worms</h1><p>They spread from host to host.<img src="https://example.org/a.png"></p>
<h2>Contain</h2><ul><li>Unplug 10.0.0.5 and dump_all.</li></ul></body></html>"""
PAGE = [
    (24, "Worms"),
    (10, "They spread from host to host."),
    (16, "Contain"),
    (10, "- Unplug 10.0.0.5 and dump_all."),
]


def word():
    document, saved = docx.Document(), io.BytesIO()
    document.add_heading("Worms", 0)
    document.add_paragraph("They spread from host to host.")
    document.add_heading("Contain", 2)
    document.add_paragraph("Unplug 10.0.0.5 and dump_all.", style="List Bullet")
    document.save(saved)
    return saved.getvalue()


def _dictionary(**entries):
    return DictionaryObject(
        {NameObject(f"/{key}"): NameObject(v) if isinstance(v, str) else v for key, v in entries.items()}
    )


def pdf(*pages, password=None):
    """Each page is a list of (type size, line), or None for a scanned image."""
    writer, saved = PdfWriter(), io.BytesIO()
    for lines in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        font = _dictionary(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        page[NameObject("/Resources")] = _dictionary(Font=_dictionary(F1=font))
        drawn = "".join(f"/F1 {size} Tf 0 -40 Td ({line}) Tj " for size, line in lines or [])
        image = b"q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q\n"
        content.set_data(f"BT 50 780 Td {drawn} ET".encode() if lines else image)
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(saved)
    return saved.getvalue()


def zipped(files):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return saved.getvalue()
