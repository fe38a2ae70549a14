// Package cluster lets any replica take any request. All that is stored is
// shared. A session that is awake is in one replica's memory, and the others
// pass its requests there.
package cluster

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	placeholder = "{replica}"
	// dialTimeout is how long a replica that has vanished keeps a caller waiting.
	dialTimeout    = 3 * time.Second
	minSecretBytes = 16
)

// Options describe a replica and its peers. Without a Replica, the server is alone.
type Options struct {
	// Replica is this one's name, which is a DNS label.
	Replica string
	// Listen is where it takes requests from the others.
	Listen string
	// PeerURL is where the others listen, with {replica} for a name. The rest of
	// its host must resolve to all of them, as a headless Service does.
	PeerURL string
	// Peers lists their URLs by name, in place of PeerURL.
	Peers map[string]string
	// Secret is the same on all replicas, and authenticates hops.
	Secret string
}

// Cluster is one replica's view of the others.
type Cluster struct {
	options   Options
	transport *http.Transport
}

// New checks the options. It makes no connection.
func New(o Options) (*Cluster, error) {
	if err := o.check(); err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	// Probes notice a peer whose machine dies in the middle of a run.
	probes := net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 5 * time.Second, Count: 3}
	return &Cluster{options: o, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout, KeepAliveConfig: probes}).DialContext,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}, nil
}

// Close drops the connections to other replicas.
func (c *Cluster) Close() { c.transport.CloseIdleConnections() }

func (o Options) check() error {
	switch {
	case o.Replica == "" && (o.PeerURL != "" || len(o.Peers) > 0):
		return errors.New("this replica needs a name: set cluster.replica")
	case o.Replica == "":
		return nil
	case !isLabel(o.Replica):
		return fmt.Errorf("the replica's name %q must be a DNS label: lower-case letters, digits and hyphens", o.Replica)
	case len(o.Secret) < minSecretBytes:
		return fmt.Errorf("set GLOVEBOX_CLUSTER_SECRET to the same %d or more characters on every replica", minSecretBytes)
	case (o.PeerURL == "") == (len(o.Peers) == 0):
		return errors.New("set either cluster.peer_url or cluster.peers")
	case o.PeerURL != "" && (!strings.Contains(o.PeerURL, "://"+placeholder+".") || o.urlOf(o.Replica) == nil):
		return fmt.Errorf("peer_url must look like http://%s.glovebox-peers:9386", placeholder)
	}
	for name := range o.Peers {
		if o.urlOf(name) == nil {
			return fmt.Errorf("the peer %q needs a name that is a DNS label, and a URL like http://HOST:PORT", name)
		}
	}
	return nil
}

// urlOf returns nil for a name that is no replica's. A name comes from a
// stored record, and must be able to choose nothing but a label.
func (o Options) urlOf(replica string) *url.URL {
	text := o.Peers[replica]
	if o.PeerURL != "" {
		text = strings.Replace(o.PeerURL, placeholder, replica, 1)
	}
	target, err := url.Parse(text)
	if !isLabel(replica) || err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil
	}
	return target
}

func isLabel(name string) bool {
	return name != "" && len(name) <= 63 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}
