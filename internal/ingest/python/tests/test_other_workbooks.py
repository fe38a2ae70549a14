"""The formats that no installed library writes, put together from their specifications."""

import io
import struct
import zipfile

from rig import Case, cases, reads


def archive(parts):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return out.getvalue()


def ods(*rows, columns=""):
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(
        f"<table:table-row>{''.join(row)}</table:table-row>" for row in ([text("k"), text("v")], *rows)
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="S">{columns}{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    return archive({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def cell(attributes, shown=None):
    inside = "" if shown is None else f"<text:p>{shown}</text:p>"
    return f"<table:table-cell {attributes}>{inside}</table:table-cell>"


def text(value, more=""):
    return cell(f'office:value-type="string" {more}', value)


def number(value, shown=None, more=""):
    return cell(f'office:value-type="float" office:value="{value}" {more}', shown or value)


def money(value, currency):
    return cell(f'office:value-type="currency" office:currency="{currency}" office:value="{value}"', value)


def pair(first, second, **rest):
    return ods([text("a"), first], [text("b"), second], **rest)


FORMULA = 'table:formula="of:=[.B2]"'
HIDDEN = '<table:table-column/><table:table-column table:visibility="collapse"/>'
INTEGERS, GAP = "k:string,v:integer\na,5\nb,6\n", "k:string,v:integer\na,5\nb,\n"
MIXED = "k:string,v:string\na,$5\nb,€6\n"

test_ods = cases(
    {
        "two currencies": reads(pair(money(5, "USD"), money(6, "EUR")), MIXED, "currencies"),
        "two signs": reads(pair(number(5, "$5.00"), number(6, "6,00 €")), MIXED, "currencies"),
        "one currency": reads(pair(money(5, "EUR"), money(6, "EUR")), INTEGERS),
        "zeros": reads(pair(number(501, "00501"), number(10001)), "k:string,v:string\na,00501\nb,10001\n"),
        "hidden": reads(pair(number(5), number(6), columns=HIDDEN), INTEGERS, '"v" is hidden'),
        "no result": Case(pair(number(5), cell(FORMULA)), refusal="cell B3 has a formula"),
        "an empty result": reads(pair(number(5), cell(FORMULA, "")), GAP),
        "an error saved as 0": reads(pair(number(5), number(0, "#DIV/0!", FORMULA)), GAP, "#DIV/0!"),
        "hours past a day": reads(
            pair(*(cell(f'office:value-type="time" office:time-value="PT{h}H30M00S"', "") for h in (12, 40))),
            "k:string,v:string\na,12:30:00\nb,40:30:00\n",
        ),
        "merged": reads(
            ods(
                [text("a", 'table:number-rows-spanned="2"'), number(5)],
                ["<table:covered-table-cell/>", number(6)],
            ),
            INTEGERS.replace("\nb", "\na"),
        ),
    }
)


def xls(result, *, is_calculated=False):
    def record(kind, body=b""):
        return struct.pack("<HH", kind, len(body)) + body

    def begin(kind):
        return record(0x809, struct.pack("<HHHHII", 0x600, kind, 0, 1997, 0, 6))

    def book(offset):
        styles = record(0xE0, bytes(20)) + record(0x1C1, bytes(8)) * is_calculated
        return begin(5) + styles + record(0x85, struct.pack("<IHBB", offset, 0, 1, 0) + b"S") + record(10)

    sheet = begin(16)
    for r, c, label in ((0, 0, b"k"), (0, 1, b"v"), (1, 0, b"a"), (2, 0, b"b")):
        sheet += record(0x204, struct.pack("<HHHHB", r, c, 0, 1, 0) + label)
    sheet += record(0x203, struct.pack("<HHHd", 1, 1, 0, 5))
    sheet += record(6, struct.pack("<HHH8sHIHBH", 2, 1, 0, result, 0, 0, 3, 0x1E, 6))
    stream = (book(len(book(0))) + sheet + record(10)).ljust(4096, b"\0")

    # The container: a header, the table of sectors, the directory, and the stream's eight sectors.
    def entry(name, kind, child, start, size):
        own = (name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, -1, -1, child, start, size)
        return struct.pack("<64sHBBiii36xiQ", *own)

    head = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x9i", 62, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    sectors = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    directory = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 4096)
    return head.ljust(512, b"\xff") + sectors.ljust(512, b"\xff") + directory.ljust(512, b"\0") + stream


EMPTY = b"\3\0\0\0\0\0\xff\xff"

test_xls = cases(
    {
        "a result": reads(xls(struct.pack("<d", 6)), INTEGERS),
        "no result": Case(xls(EMPTY), refusal="cell B3 has a formula"),
        "0 for a result": Case(xls(bytes(8)), refusal="cell B3 has a formula"),
        "with a theme's zip file": Case(xls(EMPTY) + archive({"theme": ""}), refusal="cell B3"),
        "a spreadsheet's 0": reads(xls(bytes(8), is_calculated=True), INTEGERS.replace("6", "0")),
    }
)


def xlsb(*codes, is_hidden=False):
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def wide(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def row(r, label, value):
        start = record(0, struct.pack("<I13x", r)) + record(6, bytes(8) + wide(label))
        if not r:
            return start + record(6, struct.pack("<II", 1, 0) + wide(value))
        return start + record(5, struct.pack("<IId", 1, r, value))

    styles = record(615, struct.pack("<I", 2))
    styles += b"".join(record(44, struct.pack("<H", 164 + i) + wide(code)) for i, code in enumerate(codes))
    styles += record(47, bytes(16)) + record(617, struct.pack("<I", 3))
    styles += b"".join(record(47, struct.pack("<HH12x", 0, code)) for code in (0, 164, 165))
    sheet = record(148, struct.pack("<4I", 0, 2, 0, 1)) + record(
        60, struct.pack("<4IH", 1, 1, 0, 0, is_hidden)
    )
    sheet += record(145) + row(0, "k", "v") + row(1, "a", 5) + row(2, "b", 6) + record(146)
    link = '<Relationship Id="r1" Target="worksheets/s.bin"/>'
    return archive(
        {
            "xl/workbook.bin": record(156, bytes(8) + wide("r1") + wide("S")) + record(144) + record(132),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{link}</Relationships>",
            "xl/styles.bin": styles,
            "xl/worksheets/s.bin": sheet,
        }
    )


test_xlsb = cases(
    {
        "two currencies": reads(xlsb('"$"0.00', "0.00 [$€-407]"), MIXED, "currencies"),
        "hidden": reads(xlsb("0.0", "0.0", is_hidden=True), INTEGERS, '"v" is hidden'),
    }
)
