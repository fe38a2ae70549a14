package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

const (
	idAlphabet = "abcdefghijklmnopqrstuvwxyz234567"
	idLength   = 26 // five bits each
)

// NewID returns prefix followed by at least 128 random bits, in letters and digits.
func NewID(prefix string) string {
	return prefix + strings.ToLower(rand.Text()[:idLength])
}

// isID reports whether NewID(prefix) could have returned id. Nothing else
// from a caller ever becomes part of a path.
func isID(prefix, id string) bool {
	random, found := strings.CutPrefix(id, prefix)
	return found && len(random) == idLength && strings.Trim(random, idAlphabet) == ""
}

const ownersPrefix = "owners/"

// keyPrefix is where all the tenants of o's key are kept.
func (o Owner) keyPrefix() string { return ownersPrefix + digest(o.Key, 12) + "/" }

// prefix is where all that o owns is kept. Names are hashed, so that any name
// makes a safe path, and a URL doesn't spell it out.
func (o Owner) prefix() string { return o.keyPrefix() + digest(o.Tenant, 20) + "/" }

func digest(name string, length int) string {
	sum := sha256.Sum256([]byte(name))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:length])
}
