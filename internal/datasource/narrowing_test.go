package datasource

import "testing"

func TestNarrowingChangesNoAnswer(t *testing.T) {
	t.Parallel()
	v := openAll(t, Source{Limits: Limits{MaxMB: 1}, URL: "sqlite:" + newSQLite(t, `
		CREATE TABLE sale (id INTEGER PRIMARY KEY, status TEXT COLLATE NOCASE, padded TEXT COLLATE RTRIM, amount NUMERIC);
		INSERT INTO sale VALUES (2000000, 'PAID', 'paid ', 10), (3000000, 'paid', 'paid', 20);
		CREATE TABLE ballast AS SELECT zeroblob(20000)`)}) // or the file would be copied whole
	for _, c := range []struct{ sql, want string }{
		// The source takes more texts for equal than these tests do, so its first row is not enough.
		{"SELECT id FROM sale WHERE status COLLATE c = 'paid' LIMIT 1", "3000000"},
		{"SELECT id FROM sale WHERE padded LIKE 'paid' LIMIT 1", "3000000"},
		// Neither copy may pass for the other.
		{"SELECT id FROM sale WHERE id = 2000000", "2000000"},
		{"SELECT id FROM sale WHERE id = 3000000", "3000000"},
		// The plan takes a column with no type for text, in which this range is empty.
		{"SELECT id FROM sale WHERE amount > '9' AND amount < '11'", "2000000"},
	} {
		wantRows(t, v, nil, c.sql, c.want)
	}
}

func TestANumberInQuotesIsNotRoundedToItsColumn(t *testing.T) {
	t.Parallel()
	db := postgresServer.create(t, `
		CREATE TABLE sale (id int, price numeric(10, 2), units numeric, share numeric, code text);
		INSERT INTO sale VALUES (1, 10, 10, 0.333333333333, '9.995'), (2, -10, 9, 0.5, '9.9950')`)
	v := open(t, serve(t, Source{URL: db.reader(t)}, map[string]Role{"all": {Allow: []string{"shop.*"}}}), "all", nil)
	for _, c := range []struct{ test, want string }{
		{"price > 9.995", "1"},
		{"price > '9.995'", "1"},
		{"price < '-9.995'", "2"},
		{"price IN ('9.995', '-10')", "2"},
		{"units > '9.5'", "1"},
		{"units BETWEEN '8' AND '9.5'", "2"},
		{"share = '0.333333333333'", "1"},
		{"code = '9.995'", "1"},
	} {
		wantRows(t, v, nil, "SELECT id FROM sale WHERE "+c.test, c.want)
	}
}
