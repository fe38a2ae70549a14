from rig import Case, cases, reads
from sales import FRAME, SALES, sales_with, twin

header = SALES.partition("\n")[0]

test_messy_files_equal_their_clean_twin = cases(
    {
        "clean": twin(SALES),
        "tabs, CRLF and BOM": twin("\ufeff" + sales_with(",", "\t", "\n", "\r\n")),
        "pipes and CR": twin(sales_with(",", "|", "\n", "\r")),
        "German": twin(
            sales_with(
                ",1500,",
                ";1.500;",
                "1234.5",
                "1.234,50 €",
                ".",
                ",",
                ",",
                ";",
                "2024-01-15",
                "15.01.2024",
                "2024-02-03",
                "03.02.2024",
            ),
            "grouping thousands",
        ),
        "accountant": twin(
            sales_with("1500", '"1,500"', "1234.5", '"$1,234.50"', "19.99", " $ 19.99 ", "-5.25", "($5.25)")
        ),
        "padding": twin(sales_with(",North", ', "North" ', ",", " , ", "Far ", "Far\u00a0")),
        "empty rows": twin("\n\n" + sales_with("\n", "\n\n  \n,,,,\n")),
        "empty outer columns": twin("," + sales_with("\n", ",\n,")),
        "from DOS, for Excel": twin(sales_with("007", '="007"', "012", '"=""012"""') + "\x1a"),
        "sep line": twin("sep=;\n" + sales_with(",", ";")),
        "title": twin("Sales, by region\n\n" + SALES, "above"),
        "padded title": twin("Sales,,,,\nYear:,2024,,,\n,,,,\n" + SALES, "above"),
        "comments": twin("# made by a tool, version 2, on Monday\n" + SALES, "above"),
        "code fence": twin("```csv\n" + SALES + "```\n", "above", "Remarks"),
        "Markdown": twin(
            "| "
            + sales_with(
                "price\n",
                "price |\n|---|---|---|--:|--:|\n| ",
                "-5.25\n",
                "-5.25 |",
                "\n",
                " |\n| ",
                ",",
                " | ",
            ),
        ),
        "units row": twin(sales_with("price\n", "price\n,,-,-,EUR\n"), "Units or labels"),
        "repeated header": twin(sales_with("19.99\n", "19.99\n" + header + "\n"), "repeat"),
        "total and footnote": twin(
            SALES + 'Total,,,"1,515",1249.24\n\nSource: our books\n', "Remarks", "Totals"
        ),
        "note with commas": twin(
            SALES + "\nNote: in dollars, net, rounded, unaudited, and so on, as usual\n", "Remarks"
        ),
        "notes with a heading": twin(SALES + "\nMy report\nCopyright 2024\nAcme\n", "rows 6, 7, 8"),
        "second table": reads(
            SALES + "\nshop,city,rent\nA,Rome,5\n",
            FRAME + "\nshop:string,city:string,rent:integer\nA,Rome,5\n",
            "Another table",
        ),
        "psql": twin(
            sales_with("price\n", "price\n-----+----+---+---+---\n", ",", " | ") + "(3 rows)\n", "Remarks"
        ),
        "mysql": twin(
            "+--+--+\n| "
            + sales_with(
                "price\n", "price |\n+--+--+\n| ", "-5.25\n", "-5.25 |\n+--+--+\n", "\n", " |\n| ", ",", " | "
            )
        ),
        "Hive": twin(sales_with(",", "\x01")),
        "carets": twin(sales_with(",", "^")),
        "text named .xls": Case(sales_with(",", "\t"), name="export.xls", want=FRAME),
        "header_row": Case("a,b,c,d,e\n1,2,3,4,5\n" + SALES, options="header_row=3", want=FRAME),
        "separator": Case(sales_with(",", "¦"), options="separator=¦", want=FRAME),
        "a bank's preamble": twin(
            "Account,12345678\nHolder,Ann Lee\nOpening balance,100.50\nClosing balance,200.00\n\n" + SALES,
            "rows 1, 2, 3, 4",
        ),
        "a new page": twin(
            "Sales\n" + sales_with("19.99\n", f"19.99\n\nSales\n{header}\n"), "above", "repeat"
        ),
        "details below": twin(SALES + "\nPrinted:,2024-05-01\nRows:,3\n", "Remarks"),
        "a blank line after each row": twin(sales_with("\n", "\r\r\n")),
        "a row of types": twin(sales_with("price\n", "price\n,text,text,int,float\n"), "Units or labels"),
    }
)

test_headers = cases(
    {
        "none": Case(
            "a,1\nb,2\n", want="column_1:string,column_2:integer\na,1\nb,2\n", notes=("looks like data",)
        ),
        "none, by option": Case(
            "a,b\nc,d\n", options="header_row=0", want="column_1:string,column_2:string\na,b\nc,d\n"
        ),
        "alone": Case("a,b\n", want="a:string,b:string\n"),
        "years": Case(
            "region,2023,2024\nN,5,6\nS,7,8\n", want="region:string,2023:integer,2024:integer\nN,5,6\nS,7,8\n"
        ),
        "dates": Case("region,2024-01-31\nN,5\nS,7\n", want="region:string,2024-01-31:integer\nN,5\nS,7\n"),
        "pandas index": Case(",n\n0,5\n1,7\n", want="column_1:integer,n:integer\n0,5\n1,7\n"),
        "repeated names": Case(
            "n,n,n_2\n1,2,3\n",
            want="n:integer,n_3:integer,n_2:integer\n1,2,3\n",
            notes=('"n_3" was renamed',),
        ),
        "over sparse rows": Case(
            "a,b,c,d\n1,,,\n2,,,\n", want="a:integer,b:string,c:string,d:string\n1,,,\n2,,,\n"
        ),
        "below details": Case(
            "Report,Sales\nMade,2024-01-01\n\nregion,n\nN,5\nS,6\n",
            want="region:string,n:integer\nN,5\nS,6\n",
            notes=("above",),
        ),
        "title over text": Case(
            "Staff\nname,city\nAl,Rome\n", want="name:string,city:string\nAl,Rome\n", notes=("above",)
        ),
        "details over text": Case(
            "Printed:,Monday\nname,city\nAl,Rome\n",
            want="name:string,city:string\nAl,Rome\n",
            notes=("above",),
        ),
        "a first row of gaps": Case(
            "land,n\nUSD,-\nEUR,5\n", want="land:string,n:integer\nUSD,\nEUR,5\n", notes=("placeholders",)
        ),
        "none, over codes": Case(
            "007,Rome\n012,Oslo\n",
            want="column_1:string,column_2:string\n007,Rome\n012,Oslo\n",
            notes=("looks like data",),
        ),
        "none, some codes": Case(
            "007,5\n120,6\n121,8\n",
            want="column_1:string,column_2:integer\n007,5\n120,6\n121,8\n",
            notes=("looks like data",),
        ),
        "none, with a gap": Case("a,,x\nb,1,y\nc,3,z\n", asks="header_row=1 header_row=0"),
        "none, with a year": Case("a,2000\nb,350\nc,75\n", asks="header_row=1 header_row=0"),
        "a word after a gap": Case("k,n\na,5\nb,6\n\nc,many\nd,7\n", asks="header_row=1 header_row=5"),
        "pandas groups": Case(
            ",,n,n\n,,sum,max\nr,p,,\nN,a,1,7\nN,b,2,8\nS,a,4,9\n",
            notes=("rows 1, 2, 3",),
            want="r:string,p:string,n sum:integer,n max:integer\nN,a,1,7\nN,b,2,8\nS,a,4,9\n",
        ),
        "header_row beyond": Case(SALES, options="header_row=9", refusal="header_row is 9"),
        "groups": Case(
            "Region,Q1,,Q2,\n,in,out,in,out\nN,1,2,3,4\nS,5,6,7,8\n",
            notes=("rows 1, 2",),
            want=(
                "Region:string,Q1 in:integer,Q1 out:integer,Q2 in:integer,Q2 out:integer\nN,1,2,3,4\n"
                "S,5,6,7,8\n"
            ),
        ),
        "a word after a gap, as data": reads(
            "k,n\na,5\nb,6\n\nc,many\nd,7\n",
            "k:string,n:string\na,5\nb,6\nc,many\nd,7\n",
            "not all of it",
            options="header_row=1",
        ),
        "a word in the first row": reads(
            "shirt,size\nA,XL\nB,38\nC,40\n", "shirt:string,size:string\nA,XL\nB,38\nC,40\n", "not all of it"
        ),
        "two rows of names": Case(
            "Wer,Wann,Wie\nQui,Quand,Combien\nAl,2024-01-15,5\nBo,2024-01-16,6\n",
            asks="header_row=1 header_row=2",
        ),
        "a preamble as wide as the table": reads(
            "Shop,Rome\nItem,Amount\npen,5\nink,6\n", "Item:string,Amount:integer\npen,5\nink,6\n", "above"
        ),
        "a survey's questions": reads(
            "id,Q1\nRespondent,How old are you?\n1,34\n2,41\n",
            "id:integer,Q1:integer\n1,34\n2,41\n",
            "Units or labels",
        ),
        "numbers beside a name": reads(
            "Store,101,205,340\nA,10,20,7\nB,11,5,31\n",
            "Store:string,101:integer,205:integer,340:integer\nA,10,20,7\nB,11,5,31\n",
        ),
        "numbers in steps": Case("Dosis,10,20,30\nA,5,2,7\nB,1,5,3\n", asks="header_row=1 header_row=0"),
        "numbers beside a date": reads(
            "When,101,102\n2024-01-15,5,6\n2024-01-16,7,8\n",
            "When:date,101:integer,102:integer\n2024-01-15,5,6\n2024-01-16,7,8\n",
        ),
        "one year": reads(
            "Country,2020\nPeru,350\nChad,75\n", "Country:string,2020:integer\nPeru,350\nChad,75\n"
        ),
        "none, all numbers": reads(
            "1,2,3\n4,5,6\n",
            "column_1:integer,column_2:integer,column_3:integer\n1,2,3\n4,5,6\n",
            "looks like data",
        ),
        "details with colons": reads(
            "Konto:;DE123\nVon:;01.01.2024\nBis:;31.01.2024\n\nTag;n\n15.01.2024;5\n",
            "Tag:date,n:integer\n2024-01-15,5\n",
            "above",
        ),
        "a survey of text": reads(
            'Q1,Q2\nName?,Town?\n{"ImportId":"1"},{"ImportId":"2"}\nAl,Rome\n',
            "Q1:string,Q2:string\nAl,Rome\n",
            "rows 2, 3",
        ),
        "a gap among text": reads(
            "Name,Dept,\nAnn,Sales,\n,,\nCy,HR,temp\nDi,IT,temp\n",
            "Name:string,Dept:string,column_3:string\nAnn,Sales,\nCy,HR,temp\nDi,IT,temp\n",
        ),
        "a gap below the header": reads(
            "who,where\n\nAl,Rome\nBo,Oslo\n", "who:string,where:string\nAl,Rome\nBo,Oslo\n"
        ),
        "stacked, alike": reads(
            "Name,Sales\nA,1\nB,2\n\nProduct,Units\nX,3\n",
            "Name:string,Sales:integer\nA,1\nB,2\n\nProduct:string,Units:integer\nX,3\n",
            "Another table",
        ),
        "stacked, touching": reads(
            "k,x,y\nA,1,5\nB,2,9\nWho,Low,High\nX,3,4\n",
            "k:string,x:integer,y:integer\nA,1,5\nB,2,9\n\nWho:string,Low:integer,High:integer\nX,3,4\n",
            "Another table",
        ),
        "stacked, of text": reads(
            "Name,Dept\nAl,IT\nBo,HR\n\nCity,Country,Code\nRome,Italy,I\n",
            "Name:string,Dept:string\nAl,IT\nBo,HR\n\nCity:string,Country:string,Code:string\nRome,Italy,I\n",
            "Another table",
        ),
        "stacked, under titles": reads(
            "North\nk,n\na,1\nb,5\n\nSouth\nk,n\na,2\nb,7\n",
            "k:string,n:integer\na,1\nb,5\n\nk:string,n:integer\na,2\nb,7\n",
            '"North"',
            "Another table",
            '"South"',
        ),
        "stacked, far down": reads(
            "k,n\n" + "a,7\n" * 3000 + "\nShop,Rent,Area\nX,3,4\n",
            "k:string,n:integer\n" + "a,7\n" * 3000 + "\nShop:string,Rent:integer,Area:integer\nX,3,4\n",
            "Another table",
        ),
    }
)

test_fields_and_quotes = cases(
    {
        "quoted": Case('a,b\n"x,\n""y""",5" nail\n', want='a:string,b:string\n"x,\n""y""","5"" nail"\n'),
        "backslashes": Case(
            'a,n\n"say \\"hi\\", twice",1\n', want='a:string,n:integer\n"say ""hi"", twice",1\n'
        ),
        "unclosed quote": Case(
            'a,n\n"x,1\ny,2\nz,3\n', want='a:string,n:integer\n"""x",1\ny,2\nz,3\n', notes=("in row 2",)
        ),
        "quotes that pair up": Case('a\tn\n"x\t1\ny"\t2\n', asks="multiline=true multiline=false"),
        "quoted lines": reads(
            '"a,n"\n"""x, y"",1"\n', 'a:string,n:integer\n"x, y",1\n', "Each line was in quotes"
        ),
        "short row": Case(
            "a,b,c\n1,2,3\n4,5\n",
            want="a:integer,b:integer,c:integer\n1,2,3\n4,5,\n",
            notes=("fewer fields",),
        ),
        "long row": Case("a,b\n1,2\n3,4,5\n6,7\n", refusal="row 3 has 3 fields, but the header has 2"),
        "bare decimal commas": Case("item,price\ntea,1,50\njam,2,75\n", refusal="row 2 has 3 fields"),
        "one column, with comma": Case("price\n1,5\n2,25\n", want="price:float\n1.5\n2.25\n"),
        "one column of prose": Case(
            "note\nfine\nlate, again\nok\n", want='note:string\nfine\n"late, again"\nok\n'
        ),
        "lists in a field": Case(
            "id,tags\n1,a;b;c\n2,d;e;f\n", want="id:integer,tags:string\n1,a;b;c\n2,d;e;f\n"
        ),
        "spaces": Case(
            "x   y\n1   2.5\n10  3\n", want="x:integer,y:float\n1,2.5\n10,3.0\n", notes=("Spaces",)
        ),
        "stray quotes, as text": reads(
            'id,item\n1,"Big\n2,elbow\n3,tee 2"\n',
            'id:integer,item:string\n1,"""Big"\n2,elbow\n3,"tee 2"""\n',
            "kept as text",
            options="multiline=false",
        ),
        "stray quotes in two columns": Case(
            'id,a,b\n1,"x,y\n2,p,q\n3,r,s"\n4,t,u\n', asks="multiline=true multiline=false"
        ),
        "an address": reads(
            'id,at\n1,"12 High St\nLondon, UK"\n', 'id:integer,at:string\n1,"12 High St\nLondon, UK"\n'
        ),
        "some lines quoted": reads(
            'a,b,n\nx,y,1\n"x,""p, q"",2"\n', 'a:string,b:string,n:integer\nx,y,1\nx,"p, q",2\n'
        ),
        "one column of names": reads('"Last, First"\n"Doe, Jo"\n', 'Last, First:string\n"Doe, Jo"\n'),
        "decimal commas, no header": reads(
            "1,5;2,5\n3,5;4,25\n", "column_1:float,column_2:float\n1.5,2.5\n3.5,4.25\n", "looks like data"
        ),
        "two separators": Case("a;b,c\nw;y,z\n", asks="separator=semicolon separator=comma"),
    }
)
