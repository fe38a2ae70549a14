package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
)

// Datasource is one of the server's sources of tables.
type Datasource struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"` // files, sqlite, postgres or mysql
	Description string `json:"description"`
	NeedsRole   bool   `json:"needs_role"`
}

// Role decides which tables, columns and rows exist. The zero Role is none.
type Role struct {
	Name string
	// Variables are text, numbers, booleans, or slices of these.
	Variables map[string]any
}

func (r Role) query() url.Values {
	query := url.Values{}
	if r.Name != "" {
		query.Set("role", r.Name)
	}
	for name, value := range r.Variables {
		if value != nil {
			query.Add("var", name+"="+variable(value))
		}
	}
	return query
}

// variable writes every value as a list. The server would read text that
// merely looks like a list as one, which would widen the role.
func variable(value any) string {
	items := []any{value}
	if list := reflect.ValueOf(value); list.Kind() == reflect.Slice {
		items = []any{}
		for _, item := range list.Seq2() {
			items = append(items, item.Interface())
		}
	}
	for i, item := range items {
		if _, isFloat := item.(float64); !isFloat { // which Sprint may write with an exponent
			items[i] = fmt.Sprint(item)
		}
	}
	text, _ := json.Marshal(items) // NaN has no JSON form, and is sent as empty text
	return string(text)
}

// Catalogue is a datasource's tables.
type Catalogue struct {
	// Dialect is the SQL that queries take.
	Dialect string  `json:"dialect"`
	Tables  []Table `json:"tables"`
}

// Table is a table of a datasource.
type Table struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Rows is nil if the table wasn't read to its end.
	Rows *int64 `json:"rows"`
	// Filtered says that the role sees only some of its rows.
	Filtered bool          `json:"filtered"`
	Columns  []TableColumn `json:"columns"`
}

// TableColumn is a column of a datasource's table.
type TableColumn struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description"`
	PrimaryKey  bool   `json:"primary_key"`
	// References is the table and column that a foreign key points to.
	References string `json:"references"`
	// Samples are short values, the most frequent first.
	Samples []string `json:"samples"`
	// Missing counts the rows that have no value, and Range is the least and the greatest value, where they are known.
	Missing *int64   `json:"missing"`
	Range   []string `json:"range"`
}

// Match is a table that a search found, with the columns and values that matched.
type Match struct {
	Table       string        `json:"table"`
	Description string        `json:"description"`
	Columns     []TableColumn `json:"columns"`
	Score       float64       `json:"score"`
}

// Datasources lists those that the key may use.
func (c *Client) Datasources(ctx context.Context) ([]Datasource, error) {
	list, err := call[struct{ Datasources []Datasource }](ctx, c, http.MethodGet, "/v1/datasources", nil)
	if err != nil {
		return nil, err
	}
	return list.Datasources, nil
}

// Tables lists a datasource's tables and their columns.
func (c *Client) Tables(ctx context.Context, datasource string, role Role) (*Catalogue, error) {
	return call[Catalogue](ctx, c, http.MethodGet, "/v1/datasources/"+url.PathEscape(datasource)+"/tables?"+role.query().Encode(), nil)
}

// Table describes one table, with sample values.
func (c *Client) Table(ctx context.Context, datasource, table string, role Role) (*Table, error) {
	path := "/v1/datasources/" + url.PathEscape(datasource) + "/tables/" + url.PathEscape(table)
	return call[Table](ctx, c, http.MethodGet, path+"?"+role.query().Encode(), nil)
}

// Search finds tables by their names, descriptions and values, the best first.
func (c *Client) Search(ctx context.Context, datasource, words string, role Role) ([]Match, error) {
	query := role.query()
	query.Set("q", words)
	found, err := call[struct{ Matches []Match }](ctx, c, http.MethodGet, "/v1/datasources/"+url.PathEscape(datasource)+"/search?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	return found.Matches, nil
}
