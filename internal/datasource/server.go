package datasource

import (
	"cmp"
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
	// It is in the wanted zone, if one is set, and otherwise in the server's own.
	connect(ctx context.Context, timeout time.Duration, wanted zone) (connection, error)
}

// A connection is never reused, so nothing that a statement sets outlives it.
type connection interface {
	// query runs one statement and gives each row to each, as text with nil for
	// NULL. When ctx ends or each fails, it stops the statement on the server.
	query(ctx context.Context, sql string, arguments []any, each func(row [][]byte) error) ([]field, error)
	catalog(ctx context.Context) (catalog, error)
	// zone is the source's. An error says that instants arrive rightly, but the server can't compute in the zone.
	zone() (zone, error)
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
	conn, err := s.connect(ctx, s.Timeout+time.Second, s.source.zone)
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

func (*server) isCheap(Table) bool { return false }

func (s *server) list(ctx context.Context, _ store.Owner) (c catalog, err error) {
	err = s.use(ctx, func(ctx context.Context, conn connection) error {
		c, err = conn.catalog(ctx)
		if _, unknown := conn.zone(); unknown != nil {
			c.zone.sessionInUTC = true
		}
		return err
	})
	return c, err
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

func (s *server) copy(ctx context.Context, o store.Owner, by selector, t Table, n need) (snapshot, error) {
	selected, err := by.selection(t, n)
	if err != nil {
		return snapshot{}, err
	}
	full := func(rows *spool) error {
		if rows.file.written > s.maxBytes() {
			return errTooManyBytes
		}
		return nil
	}
	j, discard, err := s.fetch(ctx, full, func(ctx context.Context, conn connection, each func([][]byte) error) ([]field, error) {
		if err := s.requireZone(conn); err != nil && t.derived { // a view may compute with times
			return nil, err
		}
		fields, err := conn.query(ctx, selected.SQL, selected.Arguments, each)
		for i := range fields {
			fields[i].Scale = selected.Fields[i].Scale // which spares a look at every value's digits
		}
		return fields, err
	})
	if err != nil {
		return snapshot{}, err
	}
	defer discard()
	j.params["copy"] = true
	return s.produceCopy(ctx, o, j, n)
}

func (s *server) requireZone(conn connection) error {
	if _, err := conn.zone(); err != nil {
		return fault.Unavailable.Errorf("datasources.%s.time_zone: %w", s.name, err)
	}
	return nil
}

// live runs a model's SQL on the server.
func (s *server) live(ctx context.Context, o store.Owner, sql string) (*store.Staged, error) {
	sql, err := readingStatement(sql)
	if err != nil {
		return nil, err
	}
	full := func(rows *spool) error {
		switch {
		case rows.rows > s.MaxRows:
			return errTooManyRows
		case rows.bytes > s.maxBytes():
			return errTooManyBytes
		}
		return nil
	}
	j, discard, err := s.fetch(ctx, full, func(ctx context.Context, conn connection, each func([][]byte) error) ([]field, error) {
		if err := cmp.Or(s.refusePrivilege(ctx, conn), s.requireZone(conn)); err != nil {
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
	if err != nil {
		return nil, err
	}
	defer discard()
	data, _, err := s.produce(ctx, o, j, s.forOwnWork())
	return data, err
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

// fetch spools the rows of a statement as text. It returns the job that converts them, which is good until discard is called.
func (s *server) fetch(ctx context.Context, full func(*spool) error,
	run func(context.Context, connection, func([][]byte) error) ([]field, error),
) (j job, discard func(), err error) {
	file, err := s.store.Stage()
	if err != nil {
		return j, nil, err
	}
	err = s.use(ctx, func(ctx context.Context, conn connection) error {
		rows, err := newSpool(file, full)
		if err != nil {
			return err
		}
		fields, err := run(ctx, conn, rows.add)
		if err != nil {
			return err
		}
		local, _ := conn.zone() // run has judged the error
		j = job{
			task:   "text_rows",
			params: map[string]any{"fields": fields, "bytes": rows.bytes, "longest_row": rows.longest, "zone": local.name, "copy": false},
			inputs: map[string]string{"rows": file.Name()},
		}
		return rows.close()
	})
	if err != nil {
		file.Discard()
	}
	return j, file.Discard, err
}
