package datasource

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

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
func (mySQL) dialect() dialect { return mysqlDialect() }

type mysqlConnection struct {
	db   *sql.DB
	conn *sql.Conn
	id   int64
	// local is the source's zone. The session is in it too, unless the server doesn't know it.
	local, session zone
}

func (m mySQL) connect(ctx context.Context, timeout time.Duration, wanted zone) (connection, error) {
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
	if err == nil {
		err = c.enterZone(ctx, wanted)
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
	limit := fmt.Sprintf("cte_max_recursion_depth = 4294967295, max_execution_time = %d", timeout.Milliseconds())
	if strings.Contains(version, "MariaDB") {
		limit = fmt.Sprintf("max_recursive_iterations = 4294967295, max_statement_time = %f", timeout.Seconds())
	}
	for _, statement := range []string{
		// Limits other than time would cut a result in silence.
		"SET " + limit + ", sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824",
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

// enterZone finds the session's zone, once it has set the one that is wanted, if any.
func (c *mysqlConnection) enterZone(ctx context.Context, wanted zone) error {
	var name string
	var offset int
	const own = "SELECT IF(@@time_zone = 'SYSTEM' AND @@system_time_zone = 'UTC', 'UTC', @@time_zone), TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), NOW())"
	if err := c.conn.QueryRowContext(ctx, own).Scan(&name, &offset); err != nil {
		return err
	}
	if wanted.name == "" {
		c.local = serverZone(name, offset)
		c.session = c.local
		return nil
	}
	c.local, c.session = wanted, wanted
	set := func(name string) error {
		_, err := c.conn.ExecContext(ctx, "SET time_zone = '"+name+"'")
		return err
	}
	if set(wanted.name) == nil {
		return nil
	}
	// A server knows names only once its zone tables are loaded. Another way to the same clocks will do.
	now := time.Now()
	if same, err := c.keepsTime(ctx, wanted, now); same || err != nil {
		return err
	}
	if len(wanted.changes(now.AddDate(-30, 0, 0), now.AddDate(1, 0, 0))) > 0 {
		c.session = utc
	}
	return set(now.In(c.session.location).Format("-07:00"))
}

// keepsTime reports whether the session's clocks have agreed with z, around each change of twenty years.
func (c *mysqlConnection) keepsTime(ctx context.Context, z zone, now time.Time) (same bool, err error) {
	var tests []string
	for _, change := range append(z.changes(now.AddDate(-20, 0, 0), now), now, now.AddDate(0, -6, 0)) {
		for _, t := range []time.Time{change.Add(-time.Second), change} {
			tests = append(tests, "FROM_UNIXTIME("+strconv.FormatInt(t.Unix(), 10)+") = '"+t.In(z.location).Format(time.DateTime)+"'")
		}
	}
	err = c.conn.QueryRowContext(ctx, "SELECT ("+strings.Join(tests, " AND ")+") IS TRUE").Scan(&same)
	return same, err
}

func (c *mysqlConnection) zone() (zone, error) {
	if c.session.name != c.local.name {
		return c.local, fmt.Errorf("the MySQL server doesn't know the zone %s: load its time zone tables (mysql_tzinfo_to_sql), or set an offset", c.local.name)
	}
	return c.local, nil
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
	// Only a prepared statement's rows are binary. As text, a FLOAT would have six digits.
	prepared, err := c.conn.PrepareContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	rows, err := prepared.QueryContext(ctx, arguments...)
	if err != nil && strings.HasPrefix(err.Error(), "sql: expected") {
		return nil, statementError{message: "the query has a ? outside quotes: write the value in its place"}
	}
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	raw, targets, isBits := make([]sql.RawBytes, len(types)), make([]any, len(types)), make([]bool, len(types))
	for i, t := range types {
		f := c.field(t.DatabaseTypeName())
		f.Name, isBits[i] = t.Name(), t.DatabaseTypeName() == "BIT"
		fields, targets[i] = append(fields, f), &raw[i]
	}
	row := make([][]byte, len(types))
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i, text := range raw {
			if row[i] = nil; text != nil {
				row[i] = c.respell(text, fields[i].Kind, isBits[i])
			}
		}
		if err := each(row); err != nil {
			c.kill(ctx) // or closing the rows would read them all
			return nil, err
		}
	}
	return fields, rows.Err()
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
