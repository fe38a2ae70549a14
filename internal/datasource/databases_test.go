package datasource

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"glovebox/internal/testkit/devtool"
)

// A testServer is a real database server on loopback, started on first use.
type testServer struct {
	scheme, driver, admin string
	// commands returns the one that fills dir, and the one that serves it.
	commands func(t *testing.T, dir, port string) (install, serve *exec.Cmd)
	dsn      func(address, database string) string
	stopWith syscall.Signal

	once         sync.Once
	err          error
	dir, address string
	process      *os.Process
	exited       chan struct{}
}

var postgresServer = &testServer{
	scheme: "postgres", driver: "pgx", admin: "postgres", stopWith: syscall.SIGQUIT,
	commands: func(t *testing.T, dir, port string) (install, serve *exec.Cmd) {
		return exec.Command(devtool.Path(t, "initdb"), "-D", dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"),
			exec.Command(devtool.Path(t, "postgres"), "-D", dir, "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-c", "TimeZone=Asia/Tokyo")
	},
	dsn: func(address, database string) string { return "postgres://postgres@" + address + "/" + database },
}

var mariaDBServer = &testServer{
	scheme: "mysql", driver: "mysql", admin: "root", stopWith: syscall.SIGKILL,
	commands: func(t *testing.T, dir, port string) (install, serve *exec.Cmd) {
		small := []string{"--no-defaults", "--datadir=" + dir, "--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M", "--innodb-flush-method=nosync"}
		return exec.Command(devtool.Path(t, "mariadb-install-db"), append(small, "--auth-root-authentication-method=normal", "--skip-test-db")...),
			exec.Command(devtool.Path(t, "mariadbd"), append(small, "--bind-address=127.0.0.1", "--port="+port, "--socket="+dir+"/socket",
				"--character-set-server=utf8mb4", "--default-time-zone=+09:00", "--skip-sync-frm", "--skip-name-resolve")...)
	},
	dsn: func(address, database string) string {
		return "root@tcp(" + address + ")/" + database + "?multiStatements=true"
	},
}

func (s *testServer) start(t *testing.T) (err error) {
	if s.dir, err = os.MkdirTemp("", "glovebox-"+s.scheme); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.address = listener.Addr().String()
	_, port, _ := net.SplitHostPort(s.address)
	install, serve := s.commands(t, filepath.Join(s.dir, "data"), port)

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
	db, err := sql.Open(s.driver, s.dsn(s.address, ""))
	if err != nil {
		return err
	}
	defer db.Close()
	for db.PingContext(context.Background()) != nil {
		select {
		case <-s.exited:
			out, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%s ended:\n%s", serve, out)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

func (s *testServer) stop() {
	if s.process != nil {
		_ = s.process.Signal(s.stopWith)
		<-s.exited
	}
	os.RemoveAll(s.dir)
}

// A testDatabase is one test's own database, with a login that owns it.
type testDatabase struct {
	*sql.DB // as the administrator
	server  *testServer
	name    string
}

var databases atomic.Int32

func (s *testServer) create(t *testing.T, script string) testDatabase {
	t.Helper()
	s.once.Do(func() { s.err = s.start(t) })
	if s.err != nil || s.process == nil {
		t.Fatalf("%s did not start: %v", s.scheme, s.err)
	}
	open := func(name string) testDatabase {
		db := must(sql.Open(s.driver, s.dsn(s.address, name)))(t)
		t.Cleanup(func() { db.Close() })
		return testDatabase{db, s, name}
	}
	name := fmt.Sprintf("db%d", databases.Add(1))
	open("").run(t, "CREATE DATABASE "+name)
	db := open(name)
	db.run(t, script)
	return db
}

func (db testDatabase) run(t *testing.T, script string) {
	t.Helper()
	must(db.ExecContext(t.Context(), script))(t)
}

func (db testDatabase) count(t *testing.T, from string) (n int) {
	t.Helper()
	if err := db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+from).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func (db testDatabase) url(user string) string {
	return db.server.scheme + "://" + user + "@" + db.server.address + "/" + db.name
}

// login makes a user and returns its URL. Grants has %s for the user.
func (db testDatabase) login(t *testing.T, grants string) string {
	t.Helper()
	user := fmt.Sprintf("user%d", databases.Add(1))
	db.run(t, "CREATE USER "+user)
	db.run(t, fmt.Sprintf(grants, user))
	return db.url(user)
}

// writer returns the URL of a login that may change every table, so that only Glovebox stands in a statement's way.
func (db testDatabase) writer(t *testing.T) string {
	t.Helper()
	if db.server == mariaDBServer {
		return db.login(t, "GRANT ALL ON "+db.name+".* TO %s")
	}
	return db.login(t, "GRANT ALL ON ALL TABLES IN SCHEMA public TO %[1]s; GRANT ALL ON SCHEMA public TO %[1]s; GRANT pg_read_all_data TO %[1]s")
}
