"""What a locale says about a file, from the Unicode CLDR."""

import functools
import re
from typing import NamedTuple

from ingest.choices import Choice, Question
from ingest.notes import quote

_NO_LOCALE = "und"  # BCP 47's tag for an undetermined language
# The code page in which Windows saves text, where that is not 1252.
_CODE_PAGES = {
    "cp1250": "bs cs hr hu pl ro sk sl sq sr", "cp1251": "be bg kk mk ru uk", "cp1253": "el",
    "cp1254": "az tr uz", "cp1255": "he", "cp1256": "ar fa ur", "cp1257": "et lt lv", "cp1258": "vi",
    "cp874": "th", "cp932": "ja", "cp949": "ko", "gb18030": "zh",
}  # fmt: skip


class Habits(NamedTuple):
    """How people write in some place."""

    code_page: str = "cp1252"
    decimal: str = ""
    date_order: str = ""  # such as dmy


@functools.cache
def habits(locale: str) -> Habits:
    """Return the habits of a locale such as en-GB. With none, only the code page is known."""
    if locale in ("", _NO_LOCALE):
        return Habits()
    import babel

    language, *rest = re.split("[-_]", locale.lower())
    regions = [part.upper() for part in rest if re.fullmatch(r"[a-z]{2}|\d{3}", part)]
    # The CLDR has no English for Brazil, which browsers do send: the region's habits are the ones that count.
    names = [f"{tongue}_{region}" for region in regions[:1] for tongue in (language, "und")] or [language]
    for name in names:
        try:
            found = babel.Locale.parse(name)
        except (ValueError, babel.UnknownLocaleError):
            continue
        order = "".join(dict.fromkeys(re.findall("[dmy]", found.date_formats["short"].pattern.lower())))
        page = next((page for page, tongues in _CODE_PAGES.items() if language in tongues.split()), "cp1252")
        page = "big5hkscs" if {"tw", "hk", "hant"} & set(rest) and language == "zh" else page
        return Habits(page, found.number_symbols["latn"]["decimal"], order)
    # A question, since the file itself may be sound.
    doubt = f"unknown locale {quote(locale)} (use a language and a region, such as en-GB or de-DE)"
    raise Question(doubt, [Choice("locale", _NO_LOCALE, "no locale")])
