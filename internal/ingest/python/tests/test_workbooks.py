import datetime as dt
import io
import zipfile

import openpyxl
import xlsxwriter
from rig import Case, cases, reads
from sales import FRAME, twin

SALES = [
    ["date", "region", "code", "units", "price"],
    [dt.date(2024, 1, 15), "North", "007", 12, 1234.5],
    [dt.date(2024, 2, 3), "Far South", "012", 1500, 19.99],
    [dt.date(2024, 3, 28), "East", "120", 3, -5.25],
]


def book(rows, *merges, cells=None, formats=None, hidden=(), sheets=None):
    workbook, out = openpyxl.Workbook(), io.BytesIO()
    for name, own in {"Sheet": rows, **(sheets or {})}.items():
        sheet = workbook.active if name == "Sheet" else workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in own:
            sheet.append(row)
    sheet = workbook.active
    for span in merges:
        sheet.merge_cells(span)
    for name, value in (cells or {}).items():
        sheet[name] = value
    for name, code in (formats or {}).items():
        sheet[name].number_format = code
    for key in set(hidden) - set(workbook.sheetnames):
        (sheet.row_dimensions if isinstance(key, int) else sheet.column_dimensions)[key].hidden = True
    workbook.save(out)
    return out.getvalue()


def with_zeros(*rows):
    """XlsxWriter saves 0 for each result, and asks for the workbook to be calculated."""
    with xlsxwriter.Workbook(out := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        for r, row in enumerate(rows):
            sheet.write_row(r, 0, row)
    return out.getvalue()


def edited(file, old, new):
    with zipfile.ZipFile(io.BytesIO(file)) as source, zipfile.ZipFile(out := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return out.getvalue()


MESSY = book(
    [[], [None, "Sales in 2024"], [], *([None, *row] for row in SALES), [None, "Total", None, None, 1515]],
    "B2:F2",
    cells={"D5": 7, "B6": "3 Feb 2024", "F5": "1.234,50"},
    formats={"D5": "000"},
)
GROUPS = [["Results"], ["Region", "Shop", 2023, None, 2024, None], [None, None, "in", "out", "in", "out"]]
MERGED = book(
    [*GROUPS, ["North", "a", 1, 2, 3, 4], [None, "b", None, 6, 7, 8]],
    "A1:F1",
    "A2:A3",
    "B2:B3",
    "C2:D2",
    "E2:F2",
    "A4:A5",
    "C4:C5",
)
MERGED_FRAME = (
    "Region:string,Shop:string,2023 in:integer,2023 out:integer,2024 in:integer,"
    "2024 out:integer\nNorth,a,1,2,3,4\nNorth,b,,6,7,8\n"
)
LEVELS = [[None, 2023], [None, "H1", None, "H2"], ["k", "in", "out", "in", "out"], ["N", 1, 2, 3, 4]]
SEVERAL = book(
    SALES,
    sheets={"Empty": [], "About": [["Made on Monday"]], "目标": [["k"], [1]], "Lookup": [["v"], [2]]},
    hidden=["Lookup"],
)

test_layouts = cases(
    {
        "clean": twin(book(SALES)),
        "messy": twin(MESSY, "above", "row 8"),
        "merged": reads(MERGED, MERGED_FRAME, "above", "rows 2, 3", "top row"),
        "merged, header_row": reads(MERGED, MERGED_FRAME, "rows 2, 3", "top row", options="header_row=2"),
        "one group": reads(
            book([[None, "Sales"], ["k", "Q1", "Q2"], ["N", 1, 2]], "B1:C1"),
            "k:string,Sales Q1:integer,Sales Q2:integer\nN,1,2\n",
            "rows 1, 2",
        ),
        "three levels": reads(
            book(LEVELS, "B1:E1", "B2:C2", "D2:E2"),
            (
                "k:string,2023 H1 in:integer,2023 H1 out:integer,2023 H2 in:integer,"
                "2023 H2 out:integer\nN,1,2,3,4\n"
            ),
            "rows 1, 2, 3",
        ),
        "merged numbers": reads(
            book([["Fee", "Year", "k"], [100, 2023, "a"], [None, None, "b"]], "A2:A3", "B2:B3"),
            "Fee:integer,Year:integer,k:string\n100,2023,a\n,2023,b\n",
            '"Fee" has numbers merged',
        ),
        "merged across": reads(
            book([["Name", None, "City"], ["Al", None, "Rome"]], "A1:B1", "A2:B2"),
            "Name:string,City:string\nAl,Rome\n",
        ),
        "merged over text": reads(
            book([["Name", None, "City"], ["Al", "Li", "Rome"]], "A1:B1"),
            "Name:string,Name_2:string,City:string\nAl,Li,Rome\n",
            "Name_2",
        ),
        "hidden": twin(book(SALES, hidden=[2, "D"]), "hidden or filtered out", '"units" is hidden'),
        "a stray cell far away": twin(book(SALES, cells={"XFD20000": "x"}), "row 20000"),
        "a stray space far away": twin(book(SALES, cells={"XFD1048576": " "})),
        "stacked": reads(
            book([*SALES, [], ["shop", "rent"], ["A", 5]]),
            FRAME + "\nshop:string,rent:integer\nA,5\n",
            "Another table",
        ),
        "several sheets": reads(SEVERAL, FRAME + "\nk:integer\n1\n", '"Lookup"', '"About"'),
        "sheet by name": reads(SEVERAL, "v:integer\n2\n", options="sheet=lookup"),
        "sheet by place": reads(SEVERAL, FRAME, options="sheet=1"),
        "no such sheet": Case(SEVERAL, options="sheet=Q2", refusal='its sheets are "Sheet", "Empty"'),
        "cut short": Case(book(SALES)[:2000], refusal="damaged"),
    }
)

PRICES = [["k", "price"], ["a", 5], ["b", 6.5]]
KINDS = [
    ["n", "at", "took", "paid"],
    [1, dt.datetime(2024, 1, 1, 9, 30), dt.timedelta(hours=26), True],
    ["#DIV/0!", dt.datetime(2024, 1, 2), dt.time(1, 5), False],
]
MASKS = {"A2": "00000;@", "B2": r"00000\-0000", "C2": '"INV-"0000'}

test_values = cases(
    {
        "kinds": reads(
            book(KINDS),
            (
                "n:integer,at:datetime,took:string,paid:boolean\n1,2024-01-01T09:30:00,26:00:00,"
                "True\n,2024-01-02T00:00:00,01:05:00,False\n"
            ),
            '"#DIV/0!" in row 3',
        ),
        "codes": reads(
            book([["a", "b", "c"], [1234, 12345678, 7]], formats=MASKS),
            "a:string,b:string,c:string\n01234,01234-5678,INV-0007\n",
        ),
        "two currencies": reads(
            book(PRICES, formats={"B2": '"$"#,##0.00', "B3": "#,##0.00\\ [$€-407]"}),
            "k:string,price:string\na,$5\nb,€6.5\n",
            "currencies",
        ),
        "one currency, spelt twice": reads(
            book(PRICES, formats={"B2": '0.00 "€"', "B3": "[$EUR] 0.00"}),
            "k:string,price:float\na,5.0\nb,6.5\n",
        ),
        "a currency for each column": reads(
            book([["a", "b"], [5, 1.234]], formats={"A2": "$0", "B2": "£0"}), "a:integer,b:float\n5,1.234\n"
        ),
    }
)

DUE = book(
    [["day", "due", "kind"], [dt.date(2024, 1, 31), "=EDATE(A2,1)", '=VLOOKUP(2,L!A:B,2,FALSE)&"!"']],
    formats={"B2": "yyyy-mm-dd"},
    sheets={"L": [[2, "two"]]},
    hidden=["L"],
)
ZEROS = with_zeros(["a", "b"], [2, "=A2*0.1+0.1"], [-1, "=A3+1"])
SAVED_ZERO = edited(with_zeros(["a", "b"], [2, "=FOO(A2)"]), b' fullCalcOnLoad="1"', b"")

test_formulas = cases(
    {
        "across sheets": reads(
            DUE, "day:date,due:date,kind:string\n2024-01-31,2024-02-29,two!\n", "Hidden", "calculated"
        ),
        "zeros for results": reads(ZEROS, "a:integer,b:float\n2,0.3\n-1,0.0\n", "calculated"),
        "a zero that a spreadsheet saved": reads(SAVED_ZERO, "a:integer,b:integer\n2,0\n"),
        "a total": reads(
            book([*PRICES, ["Total", "=SUM(B2:B3)"]]),
            "k:string,price:float\na,5.0\nb,6.5\n",
            "calculated",
            "Totals",
        ),
        "an error": reads(
            book([["a", "b"], [1, "=1/A2"], [0, "=1/A3"]]),
            "a:integer,b:integer\n1,1\n0,\n",
            "calculated",
            "#DIV/0!",
        ),
        "unknown": Case(book([["a", "b"], [1, "=IFERROR(FOO(A2),0)"]]), refusal="cell B2"),
        "circular": Case(book([["a", "b"], [1, "=B2+1"]]), refusal="cell B2"),
        "in another file": Case(book([["a", "b"], [1, "=[1]Other!A1"]]), refusal="cell B2"),
    }
)
