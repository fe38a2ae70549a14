// Package databasetest runs real database servers on loopback, for tests and benchmarks.
package databasetest

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql" // for Open
	_ "github.com/jackc/pgx/v5/stdlib" // for Open

	"glovebox/internal/testkit/devtool"
)

// Server is a database server whose logins need no password.
type Server struct {
	Scheme, Admin string

	driver string
	// commands returns the one that fills dir, and the one that serves it.
	commands func(dir, port string) [2][]string
	dsn      func(address, database string) string
	stopWith syscall.Signal

	dir, address string
	process      *os.Process
	exited       chan struct{}
}

// Postgres returns a server that will be started with these further arguments.
func Postgres(arguments ...string) *Server {
	return &Server{
		Scheme: "postgres", driver: "pgx", Admin: "postgres", stopWith: syscall.SIGQUIT,
		commands: func(dir, port string) [2][]string {
			return [2][]string{
				{"initdb", "-D", dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"},
				append([]string{"postgres", "-D", dir, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"}, arguments...),
			}
		},
		dsn: func(address, database string) string { return "postgres://postgres@" + address + "/" + database },
	}
}

// MariaDB returns a server that will be started with these further arguments.
func MariaDB(arguments ...string) *Server {
	return &Server{
		Scheme: "mysql", driver: "mysql", Admin: "root", stopWith: syscall.SIGKILL,
		commands: func(dir, port string) [2][]string {
			small := []string{"--no-defaults", "--datadir=" + dir, "--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M", "--innodb-flush-method=nosync"}
			return [2][]string{
				slices.Concat([]string{"mariadb-install-db"}, small, []string{"--auth-root-authentication-method=normal", "--skip-test-db"}),
				slices.Concat([]string{"mariadbd"}, small, arguments, []string{
					"--bind-address=127.0.0.1", "--port=" + port, "--socket=" + dir + "/socket",
					"--character-set-server=utf8mb4", "--skip-sync-frm", "--skip-name-resolve",
				}),
			}
		},
		dsn: func(address, database string) string {
			return "root@tcp(" + address + ")/" + database + "?multiStatements=true"
		},
	}
}

// Open connects to a database as the administrator.
func (s *Server) Open(database string) (*sql.DB, error) {
	return sql.Open(s.driver, s.dsn(s.address, database))
}

// URL is for a datasource.
func (s *Server) URL(user, database string) string {
	return s.Scheme + "://" + user + "@" + s.address + "/" + database
}

// Start fills a new directory, and serves it until Stop.
func (s *Server) Start(ctx context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "glovebox-"+s.Scheme); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.address = listener.Addr().String()
	_, port, _ := net.SplitHostPort(s.address)
	var commands [2]*exec.Cmd
	for i, argv := range s.commands(filepath.Join(s.dir, "data"), port) {
		path, err := devtool.Find(ctx, argv[0])
		if err != nil {
			return err
		}
		commands[i] = exec.Command(path, argv[1:]...)
	}
	install, serve := commands[0], commands[1]

	attributes := &syscall.SysProcAttr{Pdeathsig: s.stopWith}
	if os.Geteuid() == 0 { // neither server will run as root
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(s.dir, nobody, nobody); err != nil {
			return err
		}
	}
	install.Dir, install.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: attributes.Credential}
	serve.Dir, serve.SysProcAttr = s.dir, attributes
	if out, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", install, err, out)
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	serve.Stdout, serve.Stderr = log, log
	listener.Close()

	started := make(chan error)
	s.exited = make(chan struct{})
	go func() {
		runtime.LockOSThread() // the server is told to stop when this thread ends
		defer close(s.exited)
		started <- serve.Start()
		_ = serve.Wait()
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process = serve.Process
	db, err := s.Open("")
	if err != nil {
		return err
	}
	defer db.Close()
	for db.PingContext(ctx) != nil {
		select {
		case <-s.exited:
			out, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%s ended:\n%s", serve, out)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

// Stop ends the server, if it was started, and removes its data.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Signal(s.stopWith)
		<-s.exited
	}
	os.RemoveAll(s.dir)
}
