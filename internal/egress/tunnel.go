package egress

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
)

// tunnel answers a CONNECT.
func (p *Proxy) tunnel(ctx context.Context, w http.ResponseWriter, destination string) {
	upstream, err := p.dial(ctx, destination)
	if err != nil {
		reject(w, err)
		return
	}
	defer upstream.Close()
	guest, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer guest.Close()
	defer context.AfterFunc(ctx, func() {
		_ = guest.Close()
		_ = upstream.Close()
	})()
	if _, err := io.WriteString(guest, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	var directions sync.WaitGroup
	directions.Go(func() { relay(upstream, buffered.Reader) })
	relay(guest, upstream)
	directions.Wait()
}

// relay passes an orderly end on as a half-close, since a reply may still be on its way.
func relay(to net.Conn, from io.Reader) {
	if _, err := io.Copy(to, from); err != nil {
		_ = to.Close()
		return
	}
	closeWrite(to)
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
		return
	}
	_ = conn.Close()
}
