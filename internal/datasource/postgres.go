package datasource

import (
	"context"
	_ "embed" // the listing
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

//go:embed postgres.sql
var postgresListing string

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
func (postgres) dialect() dialect { return dialect{quote: doubleQuote, numbered: true} }

func (p postgres) connect(ctx context.Context, timeout time.Duration) (connection, error) {
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, err
	}
	// SET LOCAL also works through a pooler that lends a connection for each transaction.
	begin := fmt.Sprintf(`BEGIN READ ONLY; SET LOCAL statement_timeout = %d; SET LOCAL TimeZone = 'UTC';
		SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
		SET LOCAL bytea_output = hex`, timeout.Milliseconds())
	return postgresConnection{conn, begin}, nil
}

type postgresConnection struct {
	conn  *pgconn.PgConn
	begin string
}

func (c postgresConnection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	_ = c.conn.Close(ctx) // the socket is closed either way
}

func (c postgresConnection) query(ctx context.Context, sql string, arguments []any, each func([][]byte) error) ([]field, error) {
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
	fields := make([]field, len(statement.Fields))
	for i, f := range statement.Fields {
		fields[i] = field{Name: f.Name, Kind: postgresKind(f.DataTypeOID)}
	}
	values := make([][]byte, len(arguments))
	for i, argument := range arguments {
		values[i] = fmt.Append([]byte{}, argument)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	rows := c.conn.ExecPrepared(running, "", values, nil, nil)
	for rows.NextRow() {
		if err := each(postgresRow(rows.Values(), fields)); err != nil {
			stop()
			_, _ = rows.Close() // it reports the cancellation
			return nil, err
		}
	}
	_, err = rows.Close()
	return fields, postgresError(err)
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

// postgresRow respells the values that the text_rows task wouldn't know.
func postgresRow(row [][]byte, fields []field) [][]byte {
	for i, text := range row {
		switch k := fields[i].Kind; {
		case text == nil:
		case k == kindBoolean:
			row[i] = strconv.AppendBool(nil, string(text) == "t")
		case k == kindBinary:
			row[i] = text[len(`\x`):]
		case k == kindDate || k == kindDatetime || k == kindInstant:
			row[i] = finite(text, k)
		}
	}
	return row
}

// finite puts the last or the first day in the place of an infinity, which keeps its order.
func finite(text []byte, k kind) []byte {
	switch string(text) {
	case "infinity":
		text = []byte("9999-12-31")
	case "-infinity":
		text = []byte("0001-01-01")
	default:
		return text
	}
	if k == kindInstant {
		text = append(text, " 00:00:00+00"...)
	}
	return text
}

func postgresKind(oid uint32) kind {
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID:
		return kindString
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return kindInteger
	case pgtype.Float4OID, pgtype.Float8OID:
		return kindFloat
	case pgtype.NumericOID:
		return kindDecimal
	case pgtype.BoolOID:
		return kindBoolean
	case pgtype.DateOID:
		return kindDate
	case pgtype.TimestampOID:
		return kindDatetime
	case pgtype.TimestamptzOID:
		return kindInstant
	case pgtype.TimeOID:
		return kindTime
	case pgtype.IntervalOID:
		return kindDuration
	case pgtype.ByteaOID:
		return kindBinary
	}
	return kindOther
}

func (c postgresConnection) tables(ctx context.Context) ([]Table, error) {
	classify := func(text string) kind {
		oid, _ := strconv.ParseUint(text, 10, 32) // zero is no type
		return postgresKind(uint32(oid))
	}
	return listTables(ctx, c, postgresListing, classify, func(name string) string {
		if name != strings.ToLower(name) {
			return doubleQuote(name)
		}
		return spell(name)
	})
}

func (c postgresConnection) privilege(ctx context.Context) (privilege string, err error) {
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
