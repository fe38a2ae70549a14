package box

import (
	"context"

	"glovebox/internal/engine/pool"
)

// network is the proxy's port on a jail's own loopback interface.
type network struct {
	url     string
	stop    context.CancelFunc
	stopped chan struct{}
}

// ProxyURL returns where code finds the proxy for listed hosts, or "" if it has none.
func (b *Box) ProxyURL() string {
	if n := b.network.Load(); n != nil {
		return n.url
	}
	return ""
}

// connect opens the way to the hosts that the operator listed, if the box may have one.
func (b *Box) connect() error {
	if b.services.Proxy == nil || b.network.Load() != nil || b.options.Strict || b.options.Offline || b.Lineage().Confidential {
		return nil
	}
	listener, err := b.jail().Listen()
	if err != nil {
		return pool.Unavailable(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	n := &network{"http://" + listener.Addr().String(), stop, make(chan struct{})}
	go func() {
		defer close(n.stopped)
		defer listener.Close()
		b.services.Proxy.Serve(ctx, listener)
	}()
	b.network.Store(n)
	return nil
}

// disconnect returns once every connection to the outside is closed.
func (b *Box) disconnect() {
	if n := b.network.Swap(nil); n != nil {
		n.stop()
		<-n.stopped
	}
}
