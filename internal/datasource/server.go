package datasource

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// A server reads a database server under one login.
type server struct {
	*source
	driver
	restricted bool          // the login is a role's own
	slots      chan struct{} // one for each open connection
}

// maxConnections is for each login.
const maxConnections = 8

// A driver speaks to one make of database server.
type driver interface {
	kind() string
	dialect() dialect
	// connect makes a read-only connection, on which the server itself ends any statement that outlasts timeout.
	connect(ctx context.Context, timeout time.Duration) (connection, error)
}

// A connection is never reused, so nothing that a statement sets outlives it.
type connection interface {
	// query runs one statement and gives each row to each, as text with nil for
	// NULL. When ctx ends or each fails, it stops the statement on the server.
	query(ctx context.Context, sql string, arguments []any, each func(row [][]byte) error) ([]field, error)
	tables(ctx context.Context) ([]Table, error)
	// privilege names what lets the login act beyond its tables, if anything does.
	privilege(ctx context.Context) (string, error)
	close()
}

// A statementError is the server's objection to a statement.
type statementError struct{ message, hint string }

func (e statementError) Error() string { return e.message }

// A connectError is a failure to reach a server or to log in.
type connectError struct{ error }

func (src *source) newServer(url string) (*server, error) {
	s := &server{source: src, slots: make(chan struct{}, maxConnections)}
	var err error
	switch scheme, _, _ := strings.Cut(url, "://"); scheme {
	case "postgres", "postgresql":
		s.driver, err = newPostgres(url)
	case "mysql", "mariadb":
		s.driver, err = newMySQL(url)
	default:
		err = errors.New("a url starts with sqlite:, postgres:// or mysql://")
	}
	return s, err
}

func (s *server) validity() (validity, error) { return validity{life: s.Freshness}, nil }

// use calls work with a new connection, and with the source's time to use it.
func (s *server) use(ctx context.Context, work func(context.Context, connection) error) error {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-time.After(s.Timeout):
		return fault.Busy.Errorf("all %d connections to the datasource %s are in use", maxConnections, s.name)
	case <-ctx.Done():
		return ctx.Err()
	}
	// The server's own timer is for when Glovebox is no longer there to cancel.
	conn, err := s.connect(ctx, s.Timeout+time.Second)
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	} else if err != nil {
		return s.unreadable(connectError{err})
	}
	defer conn.close()

	timed, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	switch err := work(timed, conn); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && timed.Err() != nil:
		return fault.Invalid.Errorf("the query was cancelled after %s (datasources.%s.timeout)", s.Timeout, s.name)
	case err == nil, fault.KindOf(err) != fault.Internal, errors.Is(err, errTooManyRows), errors.Is(err, errTooManyBytes):
		return err
	default:
		return s.unreadable(err)
	}
}

func (s *server) tables(ctx context.Context, _ store.Owner) (tables []Table, err error) {
	err = s.use(ctx, func(ctx context.Context, conn connection) error {
		tables, err = conn.tables(ctx)
		return err
	})
	return tables, err
}

func (s *server) sample(ctx context.Context, _ store.Owner, selections []selection, size sampleSize) (samples []sample, err error) {
	err = s.use(ctx, func(ctx context.Context, conn connection) error {
		for _, selected := range selections {
			found := newSampler(selected.Fields, size)
			_, err := conn.query(ctx, selected.SQL+" LIMIT "+strconv.Itoa(size.Rows+1), selected.Arguments, found.add)
			if _, refused := errors.AsType[statementError](err); ctx.Err() != nil {
				return nil // a slow view costs its samples, not the search
			} else if refused {
				samples = append(samples, sample{})
			} else if err != nil {
				return err
			} else {
				samples = append(samples, found.sample())
			}
		}
		return nil
	})
	return samples, err
}

func (s *server) copy(ctx context.Context, o store.Owner, selected selection) (string, error) {
	return pathOf(s.fetch(ctx, o, 0, func(ctx context.Context, conn connection, each func([][]byte) error) ([]field, error) {
		return conn.query(ctx, selected.SQL, selected.Arguments, each)
	}))
}

// live runs a model's SQL on the server.
func (s *server) live(ctx context.Context, o store.Owner, sql string) (*store.Staged, error) {
	sql, err := readingStatement(sql)
	if err != nil {
		return nil, err
	}
	return s.fetch(ctx, o, s.MaxRows, func(ctx context.Context, conn connection, each func([][]byte) error) ([]field, error) {
		if err := s.refusePrivilege(ctx, conn); err != nil {
			return nil, err
		}
		fields, err := conn.query(ctx, sql, nil, each)
		if refusal, ok := errors.AsType[statementError](err); ok {
			if refusal.hint != "" && !s.restricted { // a hint may offer a column that the login can't read
				return nil, fault.Invalid.Errorf("%s\nHint: %s", refusal.message, refusal.hint)
			}
			return nil, fault.Invalid.Errorf("%s", refusal.message)
		}
		if err == nil && len(fields) == 0 {
			return nil, errNotAQuery()
		}
		return fields, err
	})
}

func (s *server) refusePrivilege(ctx context.Context, conn connection) error {
	if s.AcceptPrivilegedLogin {
		return nil
	}
	privilege, err := conn.privilege(ctx)
	if err != nil {
		return fmt.Errorf("check the login's privileges: %w", err)
	}
	if privilege != "" {
		return fault.Forbidden.Errorf("the login for the datasource %s %s, so a model's SQL won't be run under it: "+
			"use a login that can only read tables, or set datasources.%[1]s.accept_privileged_login", s.name, privilege)
	}
	return nil
}

// fetch spools the rows of a statement as text, and has a task make them an Arrow file.
func (s *server) fetch(ctx context.Context, o store.Owner, maxRows int64,
	run func(context.Context, connection, func([][]byte) error) ([]field, error),
) (*store.Staged, error) {
	file, err := s.store.Stage()
	if err != nil {
		return nil, err
	}
	defer file.Discard()
	rows := newSpool(file, maxRows, s.maxBytes())
	var fields []field
	err = s.use(ctx, func(ctx context.Context, conn connection) error {
		if fields, err = run(ctx, conn, rows.add); err != nil {
			return err
		}
		return rows.out.Flush()
	})
	if err != nil {
		return nil, err
	}
	return s.produce(ctx, o, job{
		task:   "text_rows",
		params: map[string]any{"fields": fields, "longest_row": rows.longest},
		inputs: map[string]string{"rows": file.Name()},
	}, s.forOwnWork())
}
