package egress

import (
	"net"
	"sync"
)

// maxConnections bounds the server's descriptors that one sandbox can hold.
const maxConnections = 128

// limited makes further connections wait in the sandbox's own backlog. Unlike
// netutil.LimitListener, it keeps half-close working.
type limited struct {
	net.Listener
	slots  chan struct{}
	closed chan struct{}
	close  func() error
}

func limit(listener net.Listener) net.Listener {
	l := &limited{Listener: listener, slots: make(chan struct{}, maxConnections), closed: make(chan struct{})}
	l.close = sync.OnceValue(func() error {
		close(l.closed)
		return listener.Close()
	})
	return l
}

func (l *limited) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.closed:
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.slots
		return nil, err
	}
	return &counted{Conn: conn, release: sync.OnceFunc(func() { <-l.slots })}, nil
}

func (l *limited) Close() error { return l.close() }

type counted struct {
	net.Conn
	release func()
}

func (c *counted) Close() error {
	defer c.release()
	return c.Conn.Close()
}

func (c *counted) CloseWrite() error {
	closeWrite(c.Conn)
	return nil
}
