package httpkit

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// TenantHeader divides what a key owns, and its quotas.
const TenantHeader = "X-Glovebox-Tenant"

// The owners that no key stands behind. No key may take their names.
const (
	LocalOwner = "local" // the user of this machine: the command line, and a server without keys
	OpenOwner  = "open"  // whoever reaches an open listener
)

const maxTenantBytes = 128

// Grant is what the operator has tied a key to.
type Grant struct {
	// Role, if set, is the only role that the key can assume.
	Role string `json:"role,omitempty"`
	// Variables are pinned: a request can't give them other values.
	Variables map[string]any `json:"variables,omitempty"`
	// Datasources, if not nil, are the only ones that the key can use.
	Datasources []string `json:"datasources"`
}

// Caller is who made a request.
type Caller struct {
	store.Caller
	Grant
}

// Key is an API key.
type Key struct {
	Name   string
	Secret string
	Grant  Grant
	// Scope is that of the pinned role and variables, if there is a role.
	Scope store.Scope
}

// Authenticator says who made a request to a door.
type Authenticator func(r *http.Request, door *Door) (Caller, error)

// Open admits everyone as one owner. It ignores keys, which some clients always
// send, and the tenant header, with which a stranger could multiply its quota.
func Open(*http.Request, *Door) (Caller, error) {
	return Caller{Caller: store.Caller{Owner: store.Owner{Key: OpenOwner}}}, nil
}

// Local admits everyone as the machine's user. It is for loopback listeners.
func Local(r *http.Request, _ *Door) (Caller, error) {
	return Key{Name: LocalOwner}.caller(r)
}

// Keyring admits the holders of keys.
func Keyring(keys []Key) Authenticator {
	// Comparing digests hides the length of each secret as well as its content.
	digests := make([][sha256.Size]byte, len(keys))
	for i, key := range keys {
		digests[i] = sha256.Sum256([]byte(key.Secret))
	}
	return func(r *http.Request, door *Door) (Caller, error) {
		secret := presentedKey(r, door)
		if secret == "" {
			return Caller{}, fault.Unauthorized.Errorf("this server needs an API key: send the header Authorization: Bearer KEY")
		}
		digest, found := sha256.Sum256([]byte(secret)), -1
		for i := range digests {
			found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], digests[i][:]), i, found)
		}
		if found < 0 {
			return Caller{}, fault.Unauthorized.Errorf("the API key is not one of this server's")
		}
		return keys[found].caller(r)
	}
}

func presentedKey(r *http.Request, door *Door) string {
	if secret := r.Header.Get(door.KeyHeader); secret != "" {
		return secret
	}
	return Bearer(r)
}

// Bearer returns the key or token in the request's Authorization header.
func Bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

func (k Key) caller(r *http.Request) (Caller, error) {
	// A proxy that adds its tenant to the client's own must not lose to it.
	if len(r.Header.Values(TenantHeader)) > 1 {
		return Caller{}, fault.Invalid.Errorf("the request has more than one %s header", TenantHeader)
	}
	tenant := r.Header.Get(TenantHeader)
	if len(tenant) > maxTenantBytes || !printable(tenant) {
		return Caller{}, fault.Invalid.Errorf("%s must be at most %d printable ASCII characters", TenantHeader, maxTenantBytes)
	}
	owner := store.Owner{Key: k.Name, Tenant: tenant}
	return Caller{Caller: store.Caller{Owner: owner, Scope: k.Scope}, Grant: k.Grant}, nil
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
