package cluster

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

const (
	// hopHeader holds a claim and its MAC. Neither the secret nor the caller's key travels.
	hopHeader = "X-Glovebox-Hop"
	// hopLifetime allows for clocks that differ.
	hopLifetime = time.Minute
)

// claim is one replica's word to another that it has admitted a caller.
type claim struct {
	Caller httpkit.Caller `json:"caller"`
	Time   time.Time      `json:"time"`
	Hops   int            `json:"hops"` // this one included
}

// sign makes out, which repeats in, a hop on behalf of in's caller.
func (c *Cluster) sign(out, in *http.Request) {
	before, _ := c.verify(in)
	// A caller came from a configuration file and from headers, so it has a JSON form.
	text, _ := json.Marshal(claim{Caller: httpkit.CallerOf(in.Context()), Time: time.Now(), Hops: before.Hops + 1})
	encoded := base64.RawURLEncoding.EncodeToString(text)
	out.Header.Set(hopHeader, encoded+"."+c.mac(out, encoded))
	out.Header.Set(httpkit.RequestIDHeader, httpkit.RequestID(in.Context()))
	out.Header.Del("Authorization")
	out.Header.Del("Origin")
}

func (c *Cluster) mac(r *http.Request, encodedClaim string) string {
	mac := hmac.New(sha256.New, []byte(c.options.Secret))
	_, _ = fmt.Fprintf(mac, "%s\n%s\n%s", r.Method, r.URL.RequestURI(), encodedClaim) // a hash can't fail
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (c *Cluster) verify(r *http.Request) (claim, bool) {
	var said claim
	encoded, mac, _ := strings.Cut(r.Header.Get(hopHeader), ".")
	if !hmac.Equal([]byte(mac), []byte(c.mac(r, encoded))) {
		return said, false
	}
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return said, err == nil && decoder.Decode(&said) == nil && time.Since(said.Time).Abs() < hopLifetime
}

// Authenticate admits hops from other replicas, and nothing else.
func (c *Cluster) Authenticate(r *http.Request, _ *httpkit.Door) (httpkit.Caller, error) {
	said, valid := c.verify(r)
	if !valid {
		return httpkit.Caller{}, fault.Unauthorized.Errorf("this listener is only for replicas, which must have the same cluster secret and the same time")
	}
	return said.Caller, nil
}
