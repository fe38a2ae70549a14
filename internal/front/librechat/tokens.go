package librechat

import (
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

const (
	// maxTokenLife is LibreChat's own ceiling.
	maxTokenLife = 5 * time.Minute
	clockSkew    = 30 * time.Second
)

// Tokens verifies the JWTs with which LibreChat names its users. The zero value accepts none.
type Tokens struct {
	Keys             []jwt.VerificationKey
	Issuer, Audience string
}

// ParseKeys reads public keys in PEM. As for LibreChat's private one, the text may be
// in base64, or have \n for its line breaks. Errors don't quote it, in case it is that one.
func ParseKeys(text string) (keys []jwt.VerificationKey, err error) {
	rest, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		rest = []byte(strings.ReplaceAll(strings.TrimSpace(text), `\n`, "\n"))
	}
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		if strings.Contains(block.Type, "PRIVATE") {
			return nil, errors.New("this is the private key, which only LibreChat should have: `openssl pkey -pubout` gives its public one")
		}
		switch key, _ := x509.ParsePKIXPublicKey(block.Bytes); key.(type) {
		case ed25519.PublicKey, *rsa.PublicKey:
			keys = append(keys, key)
		default:
			return nil, errors.New("a key must be Ed25519 or RSA, as `openssl pkey -pubout` writes it")
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("expected text that begins -----BEGIN PUBLIC KEY-----, or the base64 of that")
	}
	return keys, nil
}

// Enabled reports whether any token can be valid.
func (t Tokens) Enabled() bool { return len(t.Keys) > 0 }

// Or admits the holders of tokens to this door, and leaves everyone else to a listener's own check.
func (t Tokens) Or(listener httpkit.Authenticator) httpkit.Authenticator {
	return func(r *http.Request, door *httpkit.Door) (httpkit.Caller, error) {
		if door.Name != Name {
			return listener(r, door)
		}
		if token := httpkit.Bearer(r); strings.HasPrefix(token, "eyJ") && strings.Count(token, ".") == 2 {
			return t.verify(token)
		}
		caller, err := listener(r, door)
		keyless := caller.Key == httpkit.LocalOwner || caller.Key == httpkit.OpenOwner
		if t.Enabled() && (keyless || err != nil && r.Header.Get(door.KeyHeader)+httpkit.Bearer(r) == "") {
			return httpkit.Caller{}, fault.Unauthorized.Errorf("this server needs LibreChat's token: set CODEAPI_JWT_ENABLED=true there")
		}
		return caller, err
	}
}

func (t Tokens) verify(token string) (caller httpkit.Caller, err error) {
	// Letting it in unread would put users together whom the operator believes to be apart.
	if !t.Enabled() {
		return caller, fault.Unauthorized.Errorf("LibreChat sent a token, and this server has no key to verify it with: set librechat.public_key")
	}
	var claims struct {
		jwt.RegisteredClaims
		Tenant string `json:"tenant_id"`
	}
	_, err = jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return jwt.VerificationKeySet{Keys: t.Keys}, nil },
		jwt.WithValidMethods([]string{"EdDSA", "RS256"}), jwt.WithIssuer(t.Issuer), jwt.WithAudience(t.Audience),
		jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew))
	switch {
	case err != nil:
		return caller, fault.Unauthorized.Errorf("LibreChat's token is refused: %w", err)
	case claims.Subject == "":
		return caller, fault.Unauthorized.Errorf("LibreChat's token is refused: it names no user")
	case time.Until(claims.ExpiresAt.Time) > maxTokenLife+clockSkew:
		return caller, fault.Unauthorized.Errorf("LibreChat's token is refused: it is valid for more than %s", maxTokenLife)
	}
	caller.Owner = ownerOf(claims.Tenant, kindUser, claims.Subject)
	return caller, nil
}
