package e2b

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

const (
	sandboxHeader = "E2b-Sandbox-Id"
	portHeader    = "E2b-Sandbox-Port"
	// user is what E2B calls the one user that there is.
	user = "user"
	// maxSignedPath bounds the hashing that a stranger can ask for.
	maxSignedPath = 1024
)

// A tokenKind is the header that carries the token.
type tokenKind string

const (
	accessToken tokenKind = "X-Access-Token"
	// trafficToken is all that the SDKs send to manage contexts. It runs no code.
	trafficToken tokenKind = "E2B-Traffic-Access-Token"
)

// key returns the key that an owner stands behind, if the server still has it.
func (d *door) key(o store.Owner) (httpkit.Key, bool) {
	if i := slices.IndexFunc(d.keys, func(k httpkit.Key) bool { return k.Name == o.Key }); i >= 0 {
		return d.keys[i], true
	}
	return httpkit.Key{}, len(d.keys) == 0 && o.Key == httpkit.LocalOwner
}

// token names a sandbox's owner, and is good for that sandbox alone. Nothing is stored, so
// any replica can check it. It ends with the key's secret.
func (d *door) token(kind tokenKind, o store.Owner, id string) string {
	key, _ := d.key(o)
	owner, _ := json.Marshal(o) // two strings
	claim := base64.RawURLEncoding.EncodeToString(owner)
	return claim + "." + d.store.Sign(strings.Join([]string{string(kind), claim, id, key.Secret}, "\n"))
}

func (d *door) admit(r *http.Request, o store.Owner) (httpkit.Caller, error) {
	key, known := d.key(o)
	if !known {
		return httpkit.Caller{}, errBadToken
	}
	// These are checked here because a hop to another replica drops the Authorization header.
	basic, _, _ := r.BasicAuth()
	// Both count. A signature's parts are only joined by colons, so with any other
	// username, one to write "a:read:" would be good to read "a".
	for _, asked := range []string{basic, r.URL.Query().Get("username")} {
		if asked != "" && asked != user {
			return httpkit.Caller{}, unsupported("a Glovebox sandbox has no user %.40q, and no root: everything runs as %q", asked, user)
		}
	}
	if port := r.Header.Get(portHeader); port != "" && port != "49983" && port != "49999" {
		return httpkit.Caller{}, unsupported("a Glovebox sandbox has no public ports: reach its port %.10s with a command", port)
	}
	return httpkit.Caller{Caller: store.Caller{Owner: o, Scope: key.Scope}, Grant: key.Grant}, nil
}

var errBadToken = fault.Unauthorized.Errorf("the request lacks this sandbox's token: connect to the sandbox for one")

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// byToken admits a request that has one of these kinds of token for the sandbox that it names.
func (d *door) byToken(kinds ...tokenKind) func(*http.Request) (httpkit.Caller, error) {
	return func(r *http.Request) (httpkit.Caller, error) {
		for _, kind := range kinds {
			var o store.Owner
			token := r.Header.Get(string(kind))
			claim, _, _ := strings.Cut(token, ".")
			owner, _ := base64.RawURLEncoding.DecodeString(claim) // what is wrong with it shows below
			if json.Unmarshal(owner, &o) == nil && same(token, d.token(kind, o, r.Header.Get(sandboxHeader))) {
				return d.admit(r, o)
			}
		}
		return httpkit.Caller{}, errBadToken
	}
}

// announce lets bySignature find the sandbox for as long as it runs.
func (d *door) announce(s *sandbox) {
	d.store.Announce(store.Announcement{Session: sessionID(s.id), Owner: s.caller.Owner, Until: s.End})
}

func isSigned(r *http.Request) bool { return r.URL.Query().Has("signature") }

// bySignature admits a URL that an SDK has signed with a token. It names no sandbox,
// so each is tried, and the one that fits is put in the request's header.
func (d *door) bySignature(operation string) func(*http.Request) (httpkit.Caller, error) {
	return func(r *http.Request) (httpkit.Caller, error) {
		query := r.URL.Query()
		before, after := query.Get("path")+":"+operation+":"+query.Get("username")+":", ""
		if query.Has("signature_expiration") {
			expiry, err := strconv.ParseInt(query.Get("signature_expiration"), 10, 64)
			if err != nil || time.Now().Unix() > expiry {
				return httpkit.Caller{}, fault.Unauthorized.Errorf("signature is already expired")
			}
			after = ":" + strconv.FormatInt(expiry, 10)
		}
		if len(before) > maxSignedPath {
			return httpkit.Caller{}, fault.Invalid.Errorf("a signed URL's path may take %d bytes", maxSignedPath)
		}
		signature := strings.ReplaceAll(query.Get("signature"), " ", "+") // as some clients leave it
		a, found, err := d.store.FindAnnounced(r.Context(), func(a store.Announcement) bool {
			sum := sha256.Sum256([]byte(before + d.token(accessToken, a.Owner, strings.TrimPrefix(a.Session, sessionPrefix)) + after))
			return same(signature, "v1_"+base64.RawStdEncoding.EncodeToString(sum[:]))
		})
		if !found {
			return httpkit.Caller{}, cmp.Or(err, fault.Unauthorized.Errorf("invalid signature: the URL was changed, or its sandbox is not running"))
		}
		r.Header.Set(sandboxHeader, strings.TrimPrefix(a.Session, sessionPrefix))
		return d.admit(r, a.Owner)
	}
}
