import pytest
from rig import Case, cases, reads, upload

NAMES = [
    *(
        ("utf-8", "Zoë 北京"),
        ("utf-16", "Zoë 北京"),
        ("utf-16-le", "Zoë"),
        ("utf-16-be", "Zoë"),
        ("utf-32", "Zoë"),
    ),
    *(("cp1252", name) for name in ("Müller", "café", "Conceição – 5 €", "£3 each", "O’Brien", "Hélène")),
    *(("gbk", "北京"), ("gbk", "华东区销售额（万元）"), ("cp932", "東京"), ("cp932", "売上データ表①")),
    *(
        ("cp949", "서울특별시 강남구 매출"),
        ("cp950", "臺北市銷售額"),
        ("cp1251", "Москва"),
        ("cp1255", "ירושלים"),
    ),
    *(("cp1253", "Αθήνα"), ("cp1256", "القاهرة")),
    *(("cp1252", name) for name in ("m³", "¼ ½ ¾", "Ø", "naïve", "Donà Cassarà", "Galván Múñiz")),
]
MIXTURES = [
    *((utf8, "Müller", "cp1252") for utf8 in ("Zoë", "£5", "O’Brien", "JOSÉ", "Łódź", "北京", "20 °C")),
    ("Москва", "Казань", "cp1251"),
    ("上海市", "北京", "gbk"),
]
BY_LOCALE = [
    # These are valid UTF-8 by chance, in part.
    ("cp1252", "NESCAFÉ® für Büros", ""),
    ("cp1252", "„Der Fuß“", ""),
    ("cp1250", "RÓŻA Wałęsa", "pl"),
    ("gbk", "3楼 北京市", "zh"),
    ("cp1250", "Wałęsa", "pl"),
    ("cp1254", "Muğla", "tr-TR"),
    ("cp932", "円", "ja-JP"),
    ("gbk", "北京", "en-US"),
]


@pytest.mark.parametrize("codec, name, locale", [(*sample, "") for sample in NAMES] + BY_LOCALE)
def test_encodings(codec, name, locale):
    got = upload(f"name,n\r\n{name},1\r\nplain,2\r\n".encode(codec), f"locale={locale}")
    assert got.records() == [{"name": name, "n": 1}, {"name": "plain", "n": 2}]
    assert bool(got.notes) != codec.startswith("utf")


test_bytes = cases(
    {
        "by option": reads(b"name\n\xe1\xe8\n", "name:string\nαθ\n", options="encoding=windows-1253"),
        "a mark overrides it": reads("\ufeffname\nZoë\n", "name:string\nZoë\n", options="encoding=gbk"),
        "wrong option": Case(
            b"name\nM\xfcller\n", options="encoding=utf-8", refusal="line 2 is not valid utf-8: set encoding"
        ),
        "unknown option": Case("a\n", options="encoding=base64", refusal="unknown encoding"),
        "loose accents": reads("name\nZoe\u0308\ufa19\n", "name:string\nZoë\ufa19\n"),
        "late in a file": reads(
            b"k,n\n" + b"a,1\n" * 70_000 + b"M\xfcller,1\n",
            "k:string,n:integer\n" + "a,1\n" * 70_000 + "Müller,1\n",
            "cp1252",
        ),
        **{
            f"{utf8} in UTF-8, {order} {codec}": Case(
                b"k,n\n" + b"".join([f"{utf8},1\n".encode(), f"{other},2\n".encode(codec)][::order]),
                refusal="utf-8",
            )
            for utf8, other, codec in MIXTURES
            for order in (1, -1)
        },
        "UTF-8 after the sample": Case(
            b"k,n\n" + (b"M\xfcller" + b"a" * 99 + b",1\n") * 6000 + "Zoë,2\n".encode(),
            refusal='mixes encodings: "Zoë" is in UTF-8, but line 2',
        ),
        "blank": Case("\ufeff \n,,\n", refusal="it has no rows"),
        "gzip": Case(b"\x1f\x8b\x08\x00", refusal="unpack it"),
        "binary": Case(bytes(range(256)) * 9, refusal="not text"),
        "a page as .xls": Case("<html><table><tr><td>1", name="report.xls", refusal="HTML"),
        "text as .xlsx": Case("Access denied", name="report.xlsx", refusal="not a .xlsx file"),
        "too wide": Case("a," * 20_000, refusal="limit of 16384 columns"),
    }
)
