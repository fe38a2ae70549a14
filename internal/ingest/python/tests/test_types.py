import datetime as dt
from dataclasses import replace

from rig import Case, cases, reads

day = "2024-03-04"


def column(cells, kind, values, *notes, name="v"):
    """Return a case of one column, whose cells and values are given between bars."""
    file = f"k\t{name}\n" + "".join(f"r\t{cell}\n" for cell in cells.split("|"))
    rows = "".join(f'r,"{value}"\n' if "," in value else f"r,{value}\n" for value in values.split("|"))
    return reads(file, f"k:string,{name}:{kind}\n{rows}", *notes)


def stays(cells, *notes, name="v"):
    return column(cells, "string", cells, *notes, name=name)


def asks(cells, choices, name="v"):
    return replace(stays(cells, name=name), asks=choices, refusal=f'"{name}"')


def named(name, kind, rows, *notes):
    return reads(f"k,{name}\n{rows}", f"k:string,{name}:{kind}\n{rows}", *notes)


test_numbers = cases(
    {
        "groupings": column(
            "1,234,567.5|1'234|12,34,567|1 234|.5", "float", "1234567.5|1234.0|1234567.0|1234.0|0.5"
        ),
        "decimal commas": column("1\u202f234,5|1.234|0,125|1,5E+03", "float", "1234.5|1234.0|0.125|1500.0"),
        "signs": column("(5)|7-|\u22123|+4|１２|-$6|$-8", "integer", "-5|-7|-3|4|12|-6|-8"),
        "currency code": column("kr. 1.200,50|12 kr.", "float", "1200.5|12.0"),
        "percentages": column("1.1%|(20 %)", "float", "0.011|-0.2", "5% is 0.05"),
        "missing": column("1|n/a||-|NULL|#DIV/0!", "integer", "1|||||", '"n/a" in row 3'),
        "64 bits": column(
            "9223372036854775807|-9007199254740993", "integer", "9223372036854775807|-9007199254740993"
        ),
        "booleans": column("TRUE|false||True", "boolean", "True|False||True"),
        "beyond 64 bits": stays("9,223,372,036,854,775,808|1", "would lose its last digits"),
        "long fraction": column("0.12345678901234567890123", "float", "0.12345678901234568"),
        "codes": stays("120|007|33"),
        "phones": stays("+4915112345678|+14155550100"),
        "like currencies": stays("CAD123|CAD-124"),
        "part numbers": stays("12E3|40E1"),
        "addresses": stays("10.0.0.1|1.2.3"),
        "NA among text": stays("NA|DE|None"),
        "one stray word": stays("1|2|about 3", '"about 3" in row 4'),
        "two currencies": stays("$5|€6", "mixes units or currencies"),
        "units": stays("5 kg|6 kg", "have units"),
        "both marks": stays("1,5|2.5", "both decimal marks"),
        "near twins": stays("North|north", "differ only in case"),
        "ambiguous": asks("1,234|12", "decimal=. decimal=,"),
        "settled": column("1,234|12", "float", "1.234|12.0").given("decimal=,"),
        "against option": column("1.5|2", "float", "1.5|2.0").given("decimal=,"),
        "dashes for zero": column("$ -|$5|12,- $|-   $", "float", "0.0|5.0|12.0|0.0"),
        "yen of Shift-JIS": column("\\1,200,000|\\300", "integer", "1200000|300"),
        "debits": stays("12.00DR|5.00CR", "have units"),
        "beyond a float": stays("9007199254740993|1.5", "would lose its last digits"),
        "one slip": column("1,250|1,5", "float", "1.25|1.5"),
        "NULL among text": column("NULL|Null Island|\\N", "string", "|Null Island|", '"NULL" in row 2'),
        "lists": reads('a,b\n2.5,"1,2"\n', 'a:float,b:string\n2.5,"1,2"\n', "holds lists"),
        "plain CSV": Case("a,b\nx,1.234\n", want="a:string,b:float\nx,1.234\n"),
        "plain dollars": Case('a,b\nx,"$1,200"\n', want="a:string,b:integer\nx,1200\n", notes=("currency",)),
        "ambiguous euros": reads("a;b\nx;1.200 €\n", "a:string,b:integer\nx,1200\n", "its currency"),
        "ambiguous German": Case("a;b\nx;1.234\n", asks="decimal=. decimal=,"),
        "by locale": column("1.234|12", "integer", "1234|12", "the locale").given("locale=de-DE"),
        "by a locale that has points": column("1.234|12", "float", "1.234|12.0", "the locale").given(
            "locale=de-CH"
        ),
        "by a locale that the CLDR lacks": column("1.234", "integer", "1234", "the locale").given(
            "locale=en-BR"
        ),
        "among commas, whatever the locale": reads(
            "a,b\nx,1.250\n", "a:string,b:float\nx,1.25\n", options="locale=de-DE"
        ),
        "by a neighbour": reads(
            "a;b\n1.500;2,5\n12;3,25\n", "a:integer,b:float\n1500,2.5\n12,3.25\n", "the other columns"
        ),
        "against a neighbour": Case("a;b\n59.913;2,5\n41.902;3,25\n", asks="decimal=. decimal=,"),
        "against a neighbour, by locale": reads(
            "a;b\n59.913;2,5\n", "a:integer,b:float\n59913,2.5\n", "the locale", options="locale=de"
        ),
        "lists of ids": stays("101,205|7", "holds lists", name="ids"),
        "lists or decimals": Case('k,v\na,"1,2"\nb,3\n', asks="decimal=, decimal=."),
        "outline": stays("2.1|2.9|2.10", name="Step"),
        "prices typed by hand": column("1.5|1.50|2.25", "float", "1.5|1.5|2.25"),
        "trailing point": column("3504.|980.|12.5", "float", "3504.0|980.0|12.5"),
        "placeholders": column("5|TBD|unknown|Pending|n.d.", "integer", "5||||", '"TBD" in row 3'),
        "other words among amounts": column("5.25|awaiting|7.5", "float", "5.25||7.5", '"awaiting"'),
        "words among counts": stays("1|2|Studio", "not all of it"),
        "N/A among text": column("N/A|NA|#N/A|TBD|x y", "string", "|NA||TBD|x y", '"N/A"'),
    }
)

test_columns_named_like_codes_keep_their_spelling = cases(
    {
        "version": named("version", "string", "a,3.9\nb,3.10\n"),
        "phone": named("Phone", "string", "a,612 345 678\n"),
        "sort code": named("sort code", "string", "a,20-11-05\n"),
        "rounded by Excel": named("ean", "string", "a,4.00638E+12\n", "a spreadsheet has rounded"),
        "plain": named("orderId", "integer", "a,15\n"),
        "from pandas": named("user_id", "float", "a,15.0\nb,\n"),
        "an amount": named("SALES by zip", "float", "a,1.5\n"),
        "a word": named("paid", "float", "a,1.5\n"),
    }
)

test_dates = cases(
    {
        "spellings": column(
            (
                "2024/3/4|4 Mar 2024|March 4th, 2024|04-MAR-2024|Mon, 4 Mar 2024|4. März 2024|"
                "4 de marzo de 2024|2024年3月4日"
            ),
            "date",
            (day + "|") * 7 + day,
        ),
        "month first": column("3/4/2024|3/13/2024", "date", day + "|2024-03-13"),
        "ambiguous": asks("03/04/2024", "dayfirst=true dayfirst=false"),
        "settled": column("04/03/2024", "date", day).given("dayfirst=true"),
        "same both ways": column("01/01/2024", "date", "2024-01-01"),
        "short years": column("13/03/24|13/03/99", "date", "2024-03-13|1999-03-13", "two-digit years"),
        "times": column(
            "3/13/2024 12:05 AM|3/13/2024 1:05:09 pm|2024-03-14T10:00:00.25",
            "datetime",
            "2024-03-13T00:05:00|2024-03-13T13:05:09|2024-03-14T10:00:00.250000",
        ),
        "databases": column(
            (
                "04-MAR-2024 01.30.00.000000000 PM|Mar  4 2024  1:30PM|Mon Mar  4 13:30:00 2024|"
                "4/Mar/2024:13:30:00|2024-03-04 1:30 p.m."
            ),
            "datetime",
            (day + "T13:30:00|") * 4 + day + "T13:30:00",
        ),
        "from browsers": column(
            "2024/03/04 1:30:00 PM GMT+1|Mon Mar 04 2024 13:30:00 GMT+0100 (Central European Standard Time)",
            "datetime",
            day + "T13:30:00+01:00|" + day + "T13:30:00+01:00",
        ),
        "half swapped": asks("2024-03-01|2024-05-01|13/01/2024", "swapped=false swapped=true"),
        "since 1970": column("1705276800000", "integer", "1705276800000", name="date"),
        "one zone": column("2024-03-04T00:30:00+05:30", "datetime", "2024-03-04T00:30:00+05:30"),
        "two zones": stays("2024-03-04T10:00:00Z|2024-03-04 10:00 -0200", "no one time zone"),
        "some zoned": stays("2024-03-04T10:00:00Z|2024-03-04 10:00", "only some"),
        "both orders": stays("13/03/2024|03/13/2024", "no order"),
        "against option": column("13/03/2024", "date", "2024-03-13").given("dayfirst=false"),
        "no such day": stays("2023-02-28|2023-02-29", '"2023-02-29" in row 3'),
        "versions": stays("1.2.10|1.3.11"),
        "by a neighbour": Case(
            "a,b\n04/03/2024,31/03/2024\n",
            want="a:date,b:date\n2024-03-04,2024-03-31\n",
            notes=("other columns",),
        ),
        "serial": column(
            "45355|45356.5",
            "datetime",
            "2024-03-04T00:00:00|2024-03-05T12:00:00",
            "counts of days",
            name="Order Date",
        ),
        "compact": Case("order_date,n\n20240304,1\n", want="order_date:date,n:integer\n2024-03-04,1\n"),
        "by locale": column("04/03/2024", "date", day, "the locale").given("locale=en-GB"),
        "by the locale of the US": column("03/04/2024", "date", day, "the locale").given("locale=en-US"),
        "not by locale": column("03/04/2024|03/14/2024", "date", day + "|2024-03-14").given("locale=en-GB"),
        "locale against currency": Case(
            "d,n\n01/02/2024,£5\n", options="locale=en-US", asks="dayfirst=true dayfirst=false"
        ),
        "unknown locale": Case("d\n1\n", options="locale=qq", asks="locale=und"),
        "no locale": asks("03/04/2024", "dayfirst=true dayfirst=false").given("locale=und"),
        "by steps": column(
            "01/11/2023|01/12/2023|01/01/2024", "date", "2023-11-01|2023-12-01|2024-01-01", "even steps"
        ),
        "steps both ways": asks("01/02/2024|01/03/2024|01/04/2024", "dayfirst=true dayfirst=false"),
        "by name": column("04/03/2024", "date", day, "its name", name="Day (dd/mm/yyyy)"),
        "months": column(
            "01/02/2024|01/03/2024", "date", "2024-02-01|2024-03-01", "holds months", name="Month"
        ),
        "dots": column("04.03.2024", "date", day, "dots"),
        "year first, by option": column("24/03/04", "date", day, "two-digit").given("yearfirst=true"),
        "year first, by locale": column("24/03/04", "date", day, "the locale", "two-digit").given(
            "locale=ja-JP"
        ),
        "short years, as usual": column(
            "15/03/24|28/03/24|02/04/24", "date", "2024-03-15|2024-03-28|2024-04-02", "day first", "two-digit"
        ),
        "either century": asks(
            "3/14/55", "century={} century={}".format(*(dt.date.today().year - n for n in (99, 30)))
        ),
        "century by option": column("3/14/55", "date", "1855-03-14", "1800 to 1899").given("century=1800"),
        "due dates": column("3/14/55", "date", "2055-03-14", "two-digit", name="Maturity"),
        "swapped back": column(
            "2024-03-01|13/01/2024", "date", "2024-01-03|2024-01-13", "swapped back"
        ).given("swapped=true"),
        "daylight saving": column(
            "2024-03-01T00:00:00-05:00|2024-03-15T00:00:00-04:00",
            "datetime",
            "2024-03-01T00:00:00-05:00|2024-03-15T00:00:00-04:00",
            "America/New_York",
        ),
        "nanoseconds": column("2024-03-04T10:00:00.123456789", "datetime", "2024-03-04T10:00:00.123456789"),
        "serials among dates": column("2024-03-04|45356", "date", day + "|2024-03-05", "counts of days"),
        "an amount to date": column("45355", "integer", "45355", name="Sales to date"),
        "MySQL's zero": column("2024-03-04|0000-00-00|TBD", "date", day + "||", "placeholders"),
    }
)
