package datasource

import (
	"fmt"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"InvoiceLines.unit_price": "invoice line unit price",
		"HTTPStatus2024":          "http statu 2024",
		"Categories, addresses":   "category address",
		"São Paulo ＱＡ":            "sao paulo qa",
		"月度sales额":                "月 度 月度 sale 额",
		"データ":                     "デ ー デー タ ータ",
	} {
		if got := strings.Join(terms(text), " "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestSearchAmongAThousandTables(t *testing.T) {
	t.Parallel()
	var script strings.Builder
	script.WriteString(`BEGIN;
		CREATE TABLE refunds (id INTEGER, reason TEXT);
		CREATE TABLE refund_import_errors (id INTEGER);
		CREATE TABLE CarrierRates (id INTEGER, shipcountry TEXT, carrier TEXT);
		INSERT INTO CarrierRates VALUES (1, 'NZ', 'Kōwhai Freight'), (2, 'NZ', 'The Open Road');
		CREATE TABLE 销售订单 (订单金额 REAL, 城市 TEXT);
		INSERT INTO 销售订单 VALUES (1, '北京市');
		CREATE TABLE 售后 (单据 TEXT, 金卡 TEXT);`)
	for i := range 995 {
		fmt.Fprintf(&script, `CREATE TABLE ledger_%d (id INTEGER, refund_id INTEGER, amount REAL, status TEXT);
			INSERT INTO ledger_%[1]d VALUES (1, 2, 3, 'open');`, i)
	}
	v := openAll(t, Source{URL: "sqlite:" + newSQLite(t, script.String()+"COMMIT")})
	for query, want := range map[string]string{
		"refund":                     "refunds",
		"ledger 731":                 "ledger_731",
		"open amounts for kowhai":    "CarrierRates",
		"country":                    "CarrierRates",
		"各城市的订单金额是多少":                "销售订单",
		"北京":                         "销售订单",
		"what are the import errors": "refund_import_errors",
	} {
		if found := testkit.Must(v.Search(t.Context(), nil, query, 5)); len(found) == 0 || len(found) > 5 || found[0].Table != want {
			t.Errorf("%s found %v, want %s first", query, found, want)
		}
	}
	if found := testkit.Must(v.Search(t.Context(), nil, "of the zeppelin", 5)); len(found) != 0 {
		t.Errorf("found %v", found)
	}
	_, err := v.Search(t.Context(), nil, " ?", 5)
	wantFault(t, err, fault.Invalid, "needs a word")

	wantRows(t, v, nil, "SELECT sum(订单金额) + sum(amount) FROM 销售订单, ledger_73", "4.0")
	if n := len(v.service.snapshots.entries); n != 2 {
		t.Errorf("%d tables were copied for a query over two", n)
	}
}
