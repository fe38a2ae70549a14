package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/httpkit"
)

const (
	// idleConnection outlasts the pools of common proxies, so that they hang up first.
	idleConnection = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// handshakeGrace is how long connections that are half made get to complete.
	handshakeGrace = 50 * time.Millisecond
	// cancelGrace is how long cancelled requests get to send their errors.
	cancelGrace = 2 * time.Second
)

// endpoint is a listening socket with its connections.
type endpoint struct {
	socket      *net.TCPListener
	server      *http.Server
	accepting   chan struct{} // closed when no more connections will come
	connections sync.WaitGroup
	draining    atomic.Bool

	requests, subscriptions       context.Context
	endRequests, endSubscriptions context.CancelFunc
}

func listen(address string) (*endpoint, error) {
	// Multipath TCP, which Go prefers, takes no socket filter; see refuseConnections.
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	socket, err := config.Listen(context.Background(), "tcp", address)
	if errors.Is(err, unix.EADDRINUSE) {
		return nil, fmt.Errorf("can't listen on %s: the address is already in use; choose another with --listen", address)
	} else if err != nil {
		return nil, fmt.Errorf("can't listen on %s: %w", address, err)
	}
	e := &endpoint{socket: socket.(*net.TCPListener), accepting: make(chan struct{})}
	e.requests, e.endRequests = context.WithCancel(context.Background())
	e.subscriptions, e.endSubscriptions = context.WithCancel(e.requests)
	return e, nil
}

func (e *endpoint) url() string { return "http://" + e.socket.Addr().String() }

func (e *endpoint) mount(handler http.Handler, stall time.Duration, log *slog.Logger) {
	e.server = &http.Server{
		Handler:           e.watch(handler),
		ReadHeaderTimeout: stall,
		IdleTimeout:       idleConnection,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return e.requests },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				e.connections.Add(1)
			case http.StateClosed, http.StateHijacked:
				e.connections.Done()
			default:
			}
		},
	}
}

func (e *endpoint) watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if e.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		// A subscription, such as MCP's, never finishes by itself, so a drain can't wait for it. A run's stream does.
		if r.Method == http.MethodGet && httpkit.WantsStream(r) && !strings.HasPrefix(r.URL.Path, "/v1/runs/") {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(e.subscriptions, cancel)()
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}

func (e *endpoint) serve() error {
	defer close(e.accepting)
	if err := e.server.Serve(e.socket); !errors.Is(err, net.ErrClosed) && !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("the listener on %s failed: %w", e.socket.Addr(), err)
	}
	return nil
}

// drain answers every connection that was made, and takes no more.
// http.Server.Shutdown would drop those whose request it has yet to read, and
// a proxy can't know that such a request is safe to send elsewhere.
func (e *endpoint) drain(ctx context.Context, timeout time.Duration) {
	e.draining.Store(true)
	e.refuseConnections()
	pause(ctx, handshakeGrace)
	_ = e.socket.Close() // nothing was written to it
	<-e.accepting
	e.endSubscriptions()

	finished := make(chan struct{})
	go func() { e.connections.Wait(); close(finished) }()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for ctx.Err() == nil {
		e.server.SetKeepAlivesEnabled(false) // also closes connections that have nothing to say
		select {
		case <-finished:
			return
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	e.endRequests()
	select {
	case <-finished:
	case <-time.After(cancelGrace):
	}
}

// refuseConnections drops SYNs. Closing a socket resets the connections in its
// backlog, whose clients have already sent their requests. A client whose SYN
// is lost tries again, is refused, and knows that it may go elsewhere.
func (e *endpoint) refuseConnections() {
	const tcpFlags, syn = 13, 0x02
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: tcpFlags},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: 0},
		{Code: unix.BPF_RET | unix.BPF_K, K: ^uint32(0)},
	}
	// Where the kernel declines, the close is merely less gentle.
	if raw, err := e.socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: 4, Filter: &filter[0]})
		})
	}
}

func (e *endpoint) close() {
	e.endRequests()
	_ = e.socket.Close() // it may be closed already
	if e.server != nil {
		_ = e.server.Close()
	}
}
