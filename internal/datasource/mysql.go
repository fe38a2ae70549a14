package datasource

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	_ "embed" // the listing
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

//go:embed mysql.sql
var mysqlListing string

// mySQL also speaks to MariaDB.
type mySQL struct{ config *mysql.Config }

func newMySQL(address string) (driver, error) {
	u, err := url.Parse(address)
	if err != nil || len(u.Path) < 2 {
		return nil, errors.New("the url is not of the form mysql://user:password@host/database")
	}
	// Only these are taken from the URL: others would allow several statements, or the reading of this host's files.
	config := mysql.NewConfig()
	config.User, config.DBName = u.User.Username(), u.Path[1:]
	config.Passwd, _ = u.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	config.TLSConfig, config.Timeout, config.Logger = "preferred", connectTimeout, &mysql.NopLogger{}
	for name, values := range u.Query() {
		switch name {
		case "tls":
			config.TLSConfig = values[0]
		case "socket":
			config.Net, config.Addr = "unix", values[0]
		case "charset": // always utf8mb4
		default:
			return nil, fmt.Errorf("the url's parameter %q is unknown: there are tls and socket", name)
		}
	}
	_, err = mysql.NewConnector(config)
	return mySQL{config}, err
}

func (mySQL) kind() string     { return "mysql" }
func (mySQL) dialect() dialect { return dialect{quote: backQuote} }

type mysqlConnection struct {
	db   *sql.DB
	conn *sql.Conn
	id   int64
}

func (m mySQL) connect(ctx context.Context, timeout time.Duration) (connection, error) {
	connector, err := mysql.NewConnector(m.config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	c := &mysqlConnection{db: sql.OpenDB(connector)}
	if c.conn, err = c.db.Conn(ctx); err == nil {
		err = c.prepare(ctx, timeout)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *mysqlConnection) prepare(ctx context.Context, timeout time.Duration) error {
	var version string
	if err := c.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID(), VERSION()").Scan(&c.id, &version); err != nil {
		return err
	}
	limit := fmt.Sprintf("max_execution_time = %d", timeout.Milliseconds())
	if strings.Contains(version, "MariaDB") {
		limit = fmt.Sprintf("max_statement_time = %f", timeout.Seconds())
	}
	for _, statement := range []string{
		// The last two would otherwise cut a result in silence.
		"SET " + limit + ", time_zone = '+00:00', sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824",
		// DDL commits a read-only transaction and carries on, so the session must be read-only as well.
		"SET SESSION TRANSACTION READ ONLY",
		"START TRANSACTION READ ONLY",
	} {
		if _, err := c.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (c *mysqlConnection) close() {
	// Nothing was written, so there is nothing that a failure here could lose.
	if c.conn != nil {
		_ = c.conn.Close()
	}
	_ = c.db.Close()
}

// kill ends the statement from another connection, as the server carries on when its client has gone.
func (c *mysqlConnection) kill(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	_, _ = c.db.ExecContext(ctx, fmt.Sprintf("KILL %d", c.id)) // failing that, its own timer ends it
}

func (c *mysqlConnection) query(ctx context.Context, statement string, arguments []any, each func([][]byte) error) (fields []field, err error) {
	defer func() {
		if err != nil && ctx.Err() != nil {
			c.kill(ctx)
		} else if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
			err = statementError{message: refusal.Message}
		}
	}()
	rows, err := c.conn.QueryContext(ctx, statement, arguments...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	raw, targets := make([]sql.RawBytes, len(types)), make([]any, len(types))
	for i, t := range types {
		fields, targets[i] = append(fields, field{Name: t.Name(), Kind: mysqlKind(t.DatabaseTypeName())}), &raw[i]
	}
	row := make([][]byte, len(types))
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i, text := range raw {
			row[i] = mysqlValue(text, fields[i].Kind, types[i].DatabaseTypeName())
		}
		if err := each(row); err != nil {
			c.kill(ctx) // or closing the rows would read them all
			return nil, err
		}
	}
	return fields, rows.Err()
}

// mysqlValue respells the values that the text_rows task wouldn't know.
func mysqlValue(text []byte, k kind, typeName string) []byte {
	switch {
	case text == nil:
		return nil
	case typeName == "BIT":
		return new(big.Int).SetBytes(text).Append(nil, 10)
	case k == kindBinary:
		return hex.AppendEncode([]byte{}, text)
	case (k == kindDate || k == kindDatetime || k == kindInstant) && bytes.HasPrefix(text, []byte("0000-00-00")):
		return nil
	case k == kindInstant:
		return slices.Concat(text, []byte("+00"))
	}
	return text
}

func mysqlKind(typeName string) kind {
	switch name := strings.TrimPrefix(strings.ToUpper(typeName), "UNSIGNED "); name {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR", "BIT":
		return kindInteger
	case "FLOAT", "DOUBLE":
		return kindFloat
	case "DECIMAL":
		return kindDecimal
	case "DATE":
		return kindDate
	case "DATETIME":
		return kindDatetime
	case "TIMESTAMP":
		return kindInstant
	case "TIME":
		return kindTime
	case "CHAR", "VARCHAR", "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT", "ENUM", "SET":
		return kindString
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "POINT", "LINESTRING", "POLYGON", "VECTOR":
		return kindBinary
	}
	return kindOther
}

func (c *mysqlConnection) tables(ctx context.Context) ([]Table, error) {
	return listTables(ctx, c, mysqlListing, mysqlKind, func(name string) string {
		if isPlainName(name) {
			return name
		}
		return backQuote(name)
	})
}

func (c *mysqlConnection) privilege(ctx context.Context) (privilege string, err error) {
	// SHOW GRANTS includes the active roles. A SELECT can't activate another.
	_, err = c.query(ctx, "SHOW GRANTS", nil, func(row [][]byte) error {
		granted, _, isGlobal := strings.Cut(strings.TrimPrefix(string(row[0]), "GRANT "), " ON *.* TO ")
		for name := range strings.SplitSeq(granted, ", ") {
			if isGlobal && name == "FILE" {
				privilege = "has the FILE privilege"
			} else if isGlobal && (name == "SUPER" || name == "ALL PRIVILEGES") {
				privilege = "is a superuser"
			}
		}
		return nil
	})
	return privilege, err
}
