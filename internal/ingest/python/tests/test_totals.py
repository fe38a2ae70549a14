import random

import pytest
from rig import Case, cases, upload


def table(text, header="item,n"):
    """Return a case whose rows are given between bars. Those with a star must be left out."""
    rows = text.split("|")
    file = "\n".join([header, *(row.lstrip("*") for row in rows)]) + "\n"
    return file, upload("\n".join([header, *(row for row in rows if row[:1] != "*")]), "totals=keep").text()


LEFT_OUT = {
    "in Chinese": table("a,1|b,5|*合计,6"),
    "in no known language": table("Nuuk,118|Qaanaaq,221|Tasiilaq,357|*Katillugit,696"),
    "in no known language, twice": table("Nuuk,12,7.5|Qaanaaq,31,2.2|*Katillugit,43,9.7", "k,n,m"),
    "of one row": table("a,100|*Total,100"),
    "of an amount": table("a,10|b,20|*Total sales,30"),
    "with no label": table("a,1|b,5|*,6"),
    "rounded": table("a,101|b,202|c,303|*,607"),
    "first": table("*All shops,21|a,5|b,6|c,10"),
    "in a column of dates": table("2024-01-15,10|2024-01-16,20|*Katillugit,30"),
    "in a column of ids": table("1,x,10|2,y,20|*Total,,30", "id,k,n"),
    "nested": table("a,1|b,5|*North total,6|c,2|*Subtotal,2|*Grand total,8"),
    "named by group": table("a,5|b,6|*Total for North,11|c,1|d,2|*South Ergebnis,3|e,4"),
    "unlabelled groups": table("N,a,10|N,b,20|*,,30|S,a,5|S,b,7|*,,12|*,,42", "r,k,n"),
    "groups in no known language": table(
        "N,a,10|N,b,25|*N kat,,35|S,a,5|S,b,7|*S kat,,12|*Tamat,,47", "r,k,n"
    ),
    "a pivot table": table("*North,302|pens,101|ink,201|*South,127|pens,55|ink,72|*Grand Total,429"),
    "above each group": table(
        "*2023,Total,30|2023,a,10|2023,b,20|*2024,Total,12|2024,a,5|2024,b,7", "year,k,n"
    ),
    "sorted among the rest": table("Oslo,17|Rome,25|*Total,73|Wien,31"),
    "beside rates": table("a,100,5%|b,200,7%|*Total,300,6.3%", "k,n,rate"),
    "of signed amounts": table("a,-120.5|b,300.25|c,-50|*Total,129.75"),
    "with statistics": table("a,10|b,20|c,36|*Total,66|*Average,22|*Max,36|*Count,3"),
    "with an average in no known language": table(
        "Nuuk,118|Qaanaaq,221|Tasiilaq,357|*Katillugit,696|*Agguaqatigiissillugu,232"
    ),
    "an average": table("a,5|b,9|c,13|*Average,9"),
    "a closing balance": table("2024-01-15,a,5|2024-01-16,b,9|*,Closing balance,114", "day,k,n"),
    "around rows with an average quantity": table(
        "a,1,515.89|b,3,194.2|*Subtotal,,710.09|c,2,270.91|d,2,433.94|*Subtotal,,704.85", "k,qty,n"
    ),
    "above a row with an average quantity": table(
        "a,1,515.89|b,3,194.2|*Subtotal,,710.09|c,2,70.91", "k,qty,n"
    ),
    "around an average row": table("a,2|b,4|*Subtotal,6|c,3|*Subtotal,3|*Total,9"),
    "above an average row": table("*Subtotal,6|a,2|b,4|*Subtotal,3|c,3"),
    "of one row below a heading": table(
        "Ann,,|ink,2,340.36|*Total for Ann,,340.36|Bob,,|pen,1,370.41|ink,3,184.16|*Total for Bob,,554.57"
        "|Cy,,|pen,4,725.2|pad,3,626.22|*Total for Cy,,1351.42|*TOTAL,,2246.35",
        "k,qty,n",
    ),
    "of numbered rows below headings": table(
        "Ann,,,|,2024-01-15,1,100|,2024-01-16,2,250|*Total for Ann,,,350"
        "|Bob,,,|,2024-01-17,3,70|*Total for Bob,,,70|*TOTAL,,,420",
        "k,day,num,n",
    ),
    "of one row, near equal quantities": table(
        "ink,2,173.87|pad,4,730.94|pen,2,701.95|*Total for Ann,,1606.76|pad,2,647.29|*Total for Bob,,647.29"
        "|red pad,2,671.56|ink,2,730.49|*Total for Cy,,1402.05|ink,1,97.09|*Total for Di,,97.09",
        "k,qty,n",
    ),
    "of one row below a heading that it doesn't name": table(
        "Ann,|a,636.74|*Total,636.74|Bob,|b,419.62|c,29.69|*Total,449.31|Cy,|d,739.48|e,726.63|*Total,1466.11"
    ),
    "sums above, totals below": table(
        "*North,39|a,14|b,25|*South,58|a,31|b,27|*Total A,97|*East,45|a,45|*West,33|a,12|b,21|*Total B,78"
    ),
    "a pivot table of round numbers": table(
        "*East,300|Apples,100|Pears,200|*West,700|Apples,300|Pears,400|*Grand Total,1000|*Average,250"
    ),
    "unlabelled, of one digit": table("a,1|b,2|*,3|c,4|*,4|d,2|e,3|*,5|*Total,12"),
    "of one-row groups": table("a,47,9|*Total,47,9|b,52,8|c,80,1|*Total,132,9", "k,n,m"),
    "of rows called Total": table("Shell,497|Total,781|Total Eclipse,268|*Grand total,1546"),
    "of a row that is a sum by chance": table(
        "Ann,,|a,3,10.5|b,1,22.25|c,4,7|*Total for Ann,8,39.75|Bob,,|a,2,5|b,6,9|*Total for Bob,8,14",
        "k,qty,n",
    ),
    "of nothing": table("a,11|b,25|*Total,36|c,0|*Total,0|d,22|e,3|*Total,25"),
    "an income statement": table("Sales,900|Costs,-400|*Gross profit,500|Rent,-120|Pay,-210|*Net profit,170"),
    "an invoice": table("pen,10|ink,25|*Subtotal,35|Tax,7|*Total,42"),
}
KEPT = {
    "a film": table("Alien,1|Heat,5|Total Recall,9"),
    "a company": table("Shell,410|Total,333|BP,275"),
    "a sum by chance": table("Ann,17|Bob,25|Cy,42"),
    "round numbers": table("Jan,100|Feb,200|Mar,300|Apr,600"),
    "by chance, with a gap": table("Ann,10,x|Bob,20,y|Cy,30,", "k,n,note"),
    "a payment": table("2024-01-15,pen,120.55|2024-01-16,ink,80.27|2024-01-17,paid,200.82", "day,k,n"),
    "doubling": table("one,1|two,1|three,2|four,4|five,8|six,16|seven,32|eight,64"),
    "Fibonacci": table(
        "|".join(f"{i},{n}" for i, n in enumerate([1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233], 1))
    ),
    "beside labels that could be placeholders": table("Open,5|Pending,3|Unknown,2"),
    "a rating": table("Good,5|Poor,9|Fair,2|Average,3"),
    "a company, by year": table(
        "Shell,2023,410|Total,2023,333|Shell,2024,400|Total,2024,350|Shell,2025,401|Total,2025,352",
        "k,year,n",
    ),
    "flags": table("Ann,0|Bob,0|Cy,1|Di,1|Ed,0|Ann,0|Bob,0|Cy,0|Di,0|Ed,1|Ann,1|Bob,1"),
    "pairs": table("Ann,517|Bob,517|Cy,342|Di,342"),
}


@pytest.mark.parametrize("name", LEFT_OUT | KEPT)
def test_totals(name):
    file, want = (LEFT_OUT | KEPT)[name]
    got = upload(file)
    assert got.text() == want, got.refusal
    assert any("Totals" in note["text"] for note in got.notes) == (name in LEFT_OUT)


WRONG = "item,n\na,1\nb,5\nTotal,7\n"
UNEVEN = "item,n\nEast,3\na,1\nb,2\nc,5\nWest,11\nd,7\ne,4\nGrand Total,19\n"
UNCLEAR = "item,n\nEast,300\nApples,300\nWest,200\nPears,200\nGrand Total,500\n"
test_doubts = cases(
    {
        "that doesn't add up": Case(WRONG, asks="totals=drop totals=keep", refusal="row 4"),
        "dropped": Case(WRONG, "item:string,n:integer\na,1\nb,5\n", ("row 4",), "totals=drop"),
        "kept": Case(WRONG, "item:string,n:integer\na,1\nb,5\nTotal,7\n", (), "totals=keep"),
        "uneven groups": Case(UNEVEN, asks="totals=drop totals=keep", refusal="row 9"),
        "uneven groups, dropped": Case(
            UNEVEN, "item:string,n:integer\na,1\nb,2\nc,5\nd,7\ne,4\n", ("Totals",), "totals=drop"
        ),
        "either row could be the sum": Case(UNCLEAR, asks="totals=drop totals=keep", refusal="row 6"),
        "no frame agrees": Case(UNCLEAR, options="totals=drop", refusal="less than the sum of its rows"),
        "a product": Case("item,n\nTotal Eclipse,30\nPen,10\nInk,20\n", asks="totals=drop totals=keep"),
        "a balance": Case("item,n\na,5\nb,9\nClosing balance,114\n", asks="totals=drop totals=keep"),
    }
)


@pytest.mark.parametrize("sizes", [[9000], [5000, 3, 4000], [4] * 300])
@pytest.mark.parametrize("above", [False, True])
def test_long_tables(sizes, above):
    r, lines, data = random.Random(0), [], []
    for size in sizes:
        group = [r.randrange(1, 900) for _ in range(size)]
        rows, total = [f"some item,{n}" for n in group], [f"Subtotal,{sum(group)}"]
        lines += total + rows if above else rows + total
        data += group
    assert upload("\n".join(["item,n", *lines])).tables[0]["n"].to_pylist() == data


def test_a_long_pivot_table():
    r = random.Random(0)
    groups = [[100 * r.randint(1, 9) for _ in range(3)] for _ in range(1500)]
    lines = [line for group in groups for line in (f"East,{sum(group)}", *(f"pens,{n}" for n in group))]
    data = [n for group in groups for n in group]
    got = upload("\n".join(["item,n", *lines, f"Grand Total,{sum(data)}"]))
    assert got.tables[0]["n"].to_pylist() == data


def test_a_role_learns_nothing_from_notes():
    got = upload("Secret report\nregion,n,pay\nUS,50,TBD\nEU,25,7\nTotal,75,7\n")
    assert [(note["column"], note["gist"]) for note in got.notes] == [
        ("", "What is above the table was left out."),
        ("", "Totals were left out, as they would double a sum."),
        ("pay", 'Column "pay" has placeholders, read as missing.'),
    ]
