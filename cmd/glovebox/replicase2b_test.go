package main

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"testing"

	"glovebox/internal/testkit/servertest"
)

// checkE2B uses one sandbox through every replica, by its token and by a URL that names nothing but a file.
func (f *fleet) checkE2B(t *testing.T) {
	t.Helper()
	var made struct{ SandboxID, EnvdAccessToken string }
	f.at("a").Post(t, "/v2/sandboxes", nil).Want(t, http.StatusCreated).Decode(t, &made)
	sum := sha256.Sum256([]byte("names:read::" + made.EnvdAccessToken))
	signed := "/files?path=names&signature=" + url.QueryEscape("v1_"+base64.RawStdEncoding.EncodeToString(sum[:]))
	inside := func(name string) servertest.Client {
		return f.replicas[name].With("E2b-Sandbox-Id", made.SandboxID).With("X-Access-Token", made.EnvdAccessToken)
	}
	for name, replica := range f.replicas {
		inside(name).Post(t, "/execute", `{"code": "last = '`+name+`'; open('names', 'a').write(last)"}`).Want(t, http.StatusOK, `"text":"1"`)
		servertest.Eventually(t, "the URL works at "+name, func() bool { return replica.Get(t, signed).Status == http.StatusOK })
		replica.Get(t, signed).Want(t, http.StatusOK, name)
	}
	f.at("b").Post(t, "/sandboxes/"+made.SandboxID+"/pause", nil).Want(t, http.StatusNoContent)
	inside("a").Get(t, "/health").Want(t, http.StatusBadGateway)
	f.at("c").Post(t, "/sandboxes/"+made.SandboxID+"/connect", nil).Want(t, http.StatusCreated)
	inside("b").Post(t, "/execute", `{"code": "len(last + open('names').read())"}`).Want(t, http.StatusOK, `"text":"4"`)
	f.at("c").Do(t, http.MethodDelete, "/sandboxes/"+made.SandboxID, nil).Want(t, http.StatusNoContent)
	inside("a").Get(t, "/health").Want(t, http.StatusBadGateway)
}
