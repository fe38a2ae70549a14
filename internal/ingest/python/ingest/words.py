"""What the words in a table suggest. Each is a clue and no proof: Total is also a company."""

import re
from collections.abc import Callable

Matcher = Callable[[str], bool]


def _whole(pattern: str) -> Matcher:
    """Match all of a cell, in any case, but for a colon at its end."""
    return lambda text: bool(re.fullmatch(rf"(?i:{pattern})\s*[:：]?", text))


def _named(pattern: str) -> Matcher:
    """Match a word of a column's name: orderDate, order_date and Order Date all have "date"."""

    def matches(name: str) -> bool:
        spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
        return bool(re.search(rf"\b(?:{pattern})\b", spaced))

    return matches


# Also read by Arrow, whose \b knows only ASCII.
TOTAL = (
    r"(?:(?:grand|sub|sous|del|gran)[- ]?)?(?:totals?|totale?[sin]?|totaal|totaux|totalt|totalsumma)"
    r"|sum|sum[ae]|summa|somme|somma|soma|(?:gesamt|zwischen|end)?summe|(?:gesamt|teil)?ergebnis"
    r"|(?:ins)?gesamt"
    r"|eindtotaal|i alt|samtals|yhteensä|kokku|kopā|(?:iš )?viso|razem|ogółem|łącznie|celkem|součet|spolu"
    r"|celkom|skupaj|ukupno|(?:mind)?összesen|végösszeg|gjithsej|(?:genel |ara )?toplam|cəmi|jumlah|jumla"
    r"|kabuuan|cyfanswm|iomlán|guztira|tổng(?: cộng| số)?|итого?|всего|сумма|разом|у?в?сього|общо|укупно"
    r"|вкупно|σύνολο|συνολο|სულ|ընդամենը|סה[\"״]?כ|סך הכל"
    r"|(?:ال)?مجموع|(?:ال)?[إا]جمالي|جمع(?: کل)?|कुल|योग|মোট"
    r"|மொத்தம்|รวม(?:ทั้งหมด|ทั้งสิ้น)?|汇总|集計|[合总總総小] *[计計]|[总總]和|[计計]|합계|총계|소계"
)
is_total = _whole(rf"(?:{TOTAL})(?: général| general| geral| generale| due| amount)?(?: ?\(.*\))?")
is_subtotal = _whole(r"(?:grand|sub|sous)[- ]?total.*|zwischensumme|gesamtergebnis|[小总総][计計]")
has_total = _whole(rf"(?:.*[\W_])?(?:{TOTAL})(?:[\W_].*)?|.*(?:汇总|集計|[合总總総小][计計]|합계|소계)")
is_everything = _whole(r"(?:all|overall|world|net|combined|alle|todos|tous|tutti|ensemble)\b.*|全[部体国]")
is_statistic = _whole(
    r"average|avg\.?|mean|median|min(?:imum)?|max(?:imum)?|count|std\.? ?(?:dev\.?)?|durchschnitt|mittelwert"
    r"|anzahl|moyenne|promedio|m[eé]dia|gemiddelde?|ortalama|средн[ея][ея]|平均[值値]?|평균"
)
is_balance = _whole(r"(?:closing|ending|final) balance\b.*|kontostand|endsaldo|saldo final|solde final")

is_placeholder = _whole(
    r"t\.?b\.?[acd]\.?|to be (?:determined|confirmed|announced|decided)|unknown|unk|pending|missing|undefined"
    r"|(?:not|no) (?:yet )?(?:available|applicable|known|reported|recorded|specified|provided|set|data|value)"
    r"|unavailable|unspecified|undisclosed|withheld|suppressed|redacted|confidential"
    r"|blank|\(blank\)|empty"
    r"|n[./]? ?[adrv]\.?|k\. ?a\.?|s/[dn]|[?*_.…-]+|x+|\[[a-z]\]"
    r"|unbekannt|offen|ausstehend|inconnue?|en attente"
    r"|desconocid[oa]|pendiente|pendente|sconosciuto|onbekend|brak|н/д|нет данных|未知|未定|待定|不明|暂无|无"
)
begins_remark = _whole(
    r"(?s:(?:[*†©]|# |```|\(?\d+ (?:rows?|records?)\b"
    r"|(?:sources?|notes?|quelle|fuente|注|备注|数据来源|出典) ?[:：]"
    r"|(?:generated|exported|printed|prepared|downloaded) (?:on|at|by)\b|end of (?:report|file)"
    r"|page \d+ of|copyright\b).*)"
)
# The key of a detail of the export, such as those that a bank puts above its table.
is_detail = _whole(
    r"(?:account|konto|compte|cuenta)(?: ?(?:number|no\.?|name|holder|type|nummer|inhaber))?"
    r"|iban|bic|sort code"
    r"|currency|währung|devise|moneda|(?:statement |report |reporting )?period|zeitraum|from|to|von|bis|bank"
    r"|(?:opening|beginning|closing|ending|available) balance.*|report(?: name| date)?"
    r"|title|source|author|filters?"
    r"|(?:generated|exported|printed|created|prepared|approved|made|run)(?: on| at| by| date)?|.+[:：]"
)

_AMOUNT = (
    r"amounts?|amt|prices?|costs?|sales|revenue|total|salary|fees?|balance|value|budget|profit"
    r"|income|spend|tax"
    r"|qty|quantity|units|weight|height|length|score|age|hours|temp|temperature"
    r"|rate|debit|credit|betrag|preis"
    r"|umsatz|menge|wert|kosten|gewicht|montant|prix|importe|precio|valor|importo|prezzo|bedrag|prijs|tutar"
    r"|cena|kwota|сумма|цена|金额|金額|数量|eur|usd|gbp|kg|km"
)
names_amount = _named(_AMOUNT)
names_count = _named(r"count|population|einwohner|habitantes|habitants|anzahl|stück|visitors|employees|units")
names_fraction = _named(r"lat|latitude|lon|lng|long|longitude|breite|ratio|ph|gpa|factor|density")
names_list = _named(r"ids|options|choices|answers|tags|codes|list|selected|categories|q\d+")
names_size = _named(r"size|größe|taille|talla|grade|floor|level|class|rank|rooms?")
names_month = _named(r"month|monat|mois|mes|mese|maand")
names_past = _named(r"dob|birth\w*|born|geburts\w*|naissance|nacimiento|hired?|joined|founded|created|opened")
names_future = _named(r"due|expir\w*|matur\w*|until|end|deadline|renewal|fällig\w*")
names_date = _named(
    r"(?<!to )dates?(?! key| id| count| diff)|\w*datum|fecha|timestamp|dob|(?:created|updated) (?:at|on)"
    r"|^(?:day|when)$|дата|tarih|\w*(?:日期|日付)"
)
names_code = _named(
    r"^(?!.*\b(?:per|by)\b).*\b(?:id|code|zip|postcode|sku|ean|upc|gtin|isbn|imei|version|wbs|(?:tele)?phone"
    r"|(?:phone|mobile|account|card|order|part|tracking) ?(?:number|no))$|^(?:section|chapter|clause|tel)$"
)
names_counter = _whole(r"year|quarter|month|week|jahr|année|año|n[or]\.?|#|年[份度]?|月份?|序号")
# What a header calls a column, and data hardly ever holds.
is_name = _whole(
    rf"{_AMOUNT}|(?:\w+[ _])?(?:name|id|date|type|code)|store|shop|region|country|city|state|item|size"
    r"|category|customer|description|department|dept|team|group|year|month|week|day|time|email|status"
    r"|count|branch|label|product"
    r"|land|stadt|filiale|produkt|artikel|datum|pays|ville|nom|produit|país|nombre|fecha|名称|地区"
)
