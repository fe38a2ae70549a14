package datasource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"
)

// These bound what a slow or hostile peer can cost.
const (
	connectTimeout = 15 * time.Second
	cancelTimeout  = 5 * time.Second
	maxRowBytes    = 64 << 20
)

type postgres struct{ config *pgconn.Config }

func newPostgres(url string) (driver, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the url is not of the form postgres://user:password@host/database, with valid parameters")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	config.RuntimeParams["application_name"] = "glovebox"
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelTimeout}
	}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		frontend := pgproto3.NewFrontend(r, w)
		frontend.SetMaxBodyLen(maxRowBytes)
		return frontend
	}
	return postgres{config}, nil
}

func (postgres) kind() string     { return "postgres" }
func (postgres) dialect() dialect { return postgresDialect() }

func (p postgres) connect(ctx context.Context, timeout time.Duration, wanted zone) (connection, error) {
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, err
	}
	// SET LOCAL also works through a pooler that lends a connection for each transaction.
	// JIT would take a second to compile a listing that runs in 15 ms, and as long for a chain of semi-joins.
	c := &postgresConnection{conn: conn, begin: fmt.Sprintf(`BEGIN READ ONLY; SET LOCAL statement_timeout = %d;
		SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
		SET LOCAL bytea_output = hex; SET LOCAL jit = off`, timeout.Milliseconds())}
	if wanted.isOffset() { // in a name, PostgreSQL would take the sign the other way
		c.begin += "; SET LOCAL TIME ZONE INTERVAL '" + wanted.name + "' HOUR TO MINUTE"
	} else if wanted.name != "" {
		c.begin += "; SET LOCAL TIME ZONE '" + wanted.name + "'"
	}
	if err := c.readSettings(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

type postgresConnection struct {
	conn       *pgconn.PgConn
	begin      string
	local      zone
	moneyScale int
}

// postgresOffset is how the server spells a zone that is only an offset, as in <+05:30>-05:30 or UTC+3.
var postgresOffset = regexp.MustCompile(`^(<[^>]*>|[A-Za-z]*)[+-]?[\d:]+$`)

func (c *postgresConnection) readSettings(ctx context.Context) error {
	const settings = "; SELECT current_setting('TimeZone'), extract(timezone FROM now())::int, scale(0::money::numeric); ROLLBACK"
	results, err := c.conn.Exec(ctx, c.begin+settings).ReadAll()
	if err != nil {
		return err
	}
	row := results[len(results)-2].Rows[0]
	offset, _ := strconv.Atoi(string(row[1])) // the server wrote both as integers
	c.moneyScale, _ = strconv.Atoi(string(row[2]))
	if c.local = serverZone(string(row[0]), offset); postgresOffset.Match(row[0]) {
		c.local = fixedZone(offset)
	}
	return nil
}

func (c *postgresConnection) zone() (zone, error) { return c.local, nil }

func (c *postgresConnection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	_ = c.conn.Close(ctx) // the socket is closed either way
}

func (c *postgresConnection) query(ctx context.Context, sql string, arguments []any, each func([][]byte) error) ([]field, error) {
	if err := c.conn.Exec(ctx, c.begin).Close(); err != nil {
		return nil, err
	}
	// Nothing is ever committed. If the rollback fails, so does the next use.
	defer func() { _ = c.conn.Exec(ctx, "ROLLBACK").Close() }()

	// Unlike Exec, Prepare takes one statement only.
	statement, err := c.conn.Prepare(ctx, "", sql, nil)
	if err != nil || len(statement.Fields) == 0 {
		return nil, postgresError(err)
	}
	fields, err := c.fields(ctx, statement.Fields)
	if err != nil {
		return nil, err
	}
	values := make([][]byte, len(arguments))
	for i, argument := range arguments {
		values[i] = fmt.Append([]byte{}, argument)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	rows := c.conn.ExecParams(running, sql, values, nil, nil, nil)
	for rows.NextRow() {
		row := rows.Values()
		for i, f := range rows.FieldDescriptions() {
			if row[i] != nil {
				row[i] = c.respell(row[i], f.DataTypeOID)
			}
		}
		if err := each(row); err != nil {
			stop()
			_, _ = rows.Close() // it reports the cancellation
			return nil, err
		}
	}
	_, err = rows.Close()
	return fields, postgresError(err)
}

// fields asks the server which of the types that postgresKind doesn't know are arrays.
func (c *postgresConnection) fields(ctx context.Context, described []pgconn.FieldDescription) ([]field, error) {
	var unknown []string
	for _, f := range described {
		if postgresKind(f.DataTypeOID) == kindOther {
			unknown = append(unknown, fmt.Sprint(f.DataTypeOID))
		}
	}
	elements := map[uint32]uint32{}
	if len(unknown) > 0 {
		const arrays = "SELECT oid, typelem FROM pg_catalog.pg_type WHERE typcategory = 'A' AND typname !~ 'vector$' AND oid = ANY ($1)"
		result := c.conn.ExecParams(ctx, arrays, [][]byte{[]byte("{" + strings.Join(unknown, ",") + "}")}, nil, nil, nil).Read()
		if result.Err != nil {
			return nil, result.Err
		}
		for _, row := range result.Rows {
			elements[parseOID(string(row[0]))] = parseOID(string(row[1]))
		}
	}
	fields := make([]field, len(described))
	for i, f := range described {
		fields[i] = c.field(f.DataTypeOID, elements[f.DataTypeOID])
		fields[i].Name = f.Name
	}
	return fields, nil
}

func postgresError(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return statementError{refusal.Message, refusal.Hint}
	}
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return statementError{message: fmt.Sprintf("a row is larger than %d MiB", maxRowBytes>>20)}
	}
	return err
}

func (c *postgresConnection) privilege(ctx context.Context) (privilege string, err error) {
	// Membership counts, since a SELECT can change role through set_config.
	const sql = `SELECT CASE WHEN rolsuper THEN 'is or can become a superuser' ELSE 'is a member of ' || rolname END
		FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER')
		AND (rolsuper OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program'))
		ORDER BY rolsuper DESC LIMIT 1`
	_, err = c.query(ctx, sql, nil, func(row [][]byte) error {
		privilege = string(row[0])
		return nil
	})
	return privilege, err
}
