package librechat_test

import (
	"crypto/ed25519"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"glovebox/internal/fault"
	"glovebox/internal/front/librechat"
	"glovebox/internal/httpkit"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/servertest"
)

// nothing is a route that answers 200 to anyone whom the gate admits.
const nothing = "/files/00000000000000000W000"

func TestTokens(t *testing.T) {
	signed := func(method jwt.SigningMethod, key any) string {
		return testkit.Must(jwt.NewWithClaims(method, claims(nil)).SignedString(key))
	}
	door(t).As(signed(jwt.SigningMethodRS256, rsaKey), "").Get(t, nothing).Want(t, http.StatusOK)
	door(t).As(apiKey, "").Get(t, nothing).Want(t, http.StatusOK)
	for bearer, why := range map[string]string{
		"":      "CODEAPI_JWT_ENABLED",
		"wrong": "not one of this server's",
		token(object{"exp": time.Now().Add(-time.Hour).Unix()}):                                "expired",
		token(object{"exp": time.Now().Add(time.Hour).Unix()}):                                 "valid for more than 5m",
		token(object{"nbf": time.Now().Add(time.Hour).Unix()}):                                 "not valid yet",
		token(object{"exp": nil}):                                                              "exp",
		token(object{"aud": "another"}):                                                        "audience",
		token(object{"iss": "another"}):                                                        "issuer",
		token(object{"sub": ""}):                                                               "no user",
		signed(jwt.SigningMethodEdDSA, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))): "signature",
		signed(jwt.SigningMethodHS256, []byte(publicPEM(signingKey))):                          "HS256",
		signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType):                        "none",
	} {
		door(t).As(bearer, "").Get(t, nothing).Want(t, http.StatusUnauthorized, why)
	}
	servertest.Shared(t).As(token(nil), "").Get(t, "/v1/assets").Want(t, http.StatusUnauthorized)
	as(t, "ada").With("Origin", "https://page.example").Get(t, nothing).Want(t, http.StatusForbidden)
}

func TestAPublicKeyIsEnoughForAListener(t *testing.T) {
	s := servertest.Start(t, "[[listen]]\naddress = '127.0.0.1:0'\nroutes = ['librechat']\n[[listen]]\naddress = '127.0.0.1:0'",
		"GLOVEBOX_LIBRECHAT_PUBLIC_KEY="+strings.ReplaceAll(publicPEM(signingKey), "\n", `\n`))
	s.As(token(nil), "").With("Host", "glovebox:9385").Get(t, "/librechat"+nothing).Want(t, http.StatusOK)
	for _, url := range s.URLs() {
		servertest.Client{URL: url}.With("X-API-Key", "any").Get(t, "/librechat"+nothing).Want(t, http.StatusUnauthorized)
	}
}

func TestATokenIsNeverLetInUnread(t *testing.T) {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	r.Header.Set("Authorization", "Bearer "+token(nil))
	_, err := librechat.Tokens{}.Or(httpkit.Local)(r, &httpkit.Door{Name: librechat.Name})
	if fault.KindOf(err) != fault.Unauthorized || !strings.Contains(err.Error(), "librechat.public_key") {
		t.Errorf("got %v", err)
	}
}

func TestUnfitKeys(t *testing.T) {
	for text, want := range map[string]string{
		strings.ReplaceAll(publicPEM(signingKey), "PUBLIC", "PRIVATE"): "private key",
		"-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----":   "Ed25519 or RSA",
		"/etc/glovebox/key.pem": "expected text that begins",
	} {
		if _, err := librechat.ParseKeys(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
