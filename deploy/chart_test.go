//go:build deploy

package deploy

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/config"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
)

// kubernetes is a real API server, with no nodes.
type kubernetes struct {
	url, token, certificate, kubeconfig string
}

func startKubernetes(t *testing.T) kubernetes {
	dir, port := t.TempDir(), freePort(t)
	k := kubernetes{url: "https://127.0.0.1:" + port, token: rand.Text(), certificate: filepath.Join(dir, "apiserver.crt")}
	etcd := "http://127.0.0.1:" + freePort(t)
	start(t, devtool.Path(t, "etcd"), "--data-dir", filepath.Join(dir, "etcd"),
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", "http://127.0.0.1:"+freePort(t))

	key := testkit.Must(x509.MarshalECPrivateKey(testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	keyFile := write(t, filepath.Join(dir, "accounts.key"), string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key})))
	start(t, devtool.Path(t, "kube-apiserver"), "--etcd-servers", etcd, "--cert-dir", dir,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port", port, "--endpoint-reconciler-type=none",
		"--token-auth-file", write(t, filepath.Join(dir, "tokens.csv"), k.token+",admin,1,system:masters\n"),
		"--service-account-issuer", k.url, "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile,
		"--disable-admission-plugins=ServiceAccount") // no controller is there to make the default account
	eventually(t, func() error {
		_, err := k.call(http.MethodGet, "/api/v1/namespaces/default", nil)
		return err
	})
	k.kubeconfig = write(t, filepath.Join(dir, "kubeconfig"), fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`, k.url, k.certificate, k.token))
	check(t, os.Chmod(k.kubeconfig, 0o600))
	return k
}

func (k kubernetes) call(method, path string, body []byte) ([]byte, error) {
	certificate, err := os.ReadFile(k.certificate)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	request, err := http.NewRequest(method, k.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + k.token}, "Content-Type": {"application/json"}}
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		return nil, fmt.Errorf("%s %s: %s", method, path, reply)
	}
	return reply, err
}

func (k kubernetes) get(t *testing.T, group, resource string) string {
	t.Helper()
	return string(testkit.Must(k.call(http.MethodGet, group+"/namespaces/default/"+resource, nil)))
}

func (k kubernetes) install(t *testing.T, release string, values ...string) error {
	argv := []string{devtool.Path(t, "helm"), "--kubeconfig", k.kubeconfig, "upgrade", "--install", release, "helm/glovebox"}
	for _, value := range values {
		argv = append(argv, "--set", value)
	}
	_, err := try(argv...)
	return err
}

func TestChart(t *testing.T) {
	k := startKubernetes(t)
	required := []string{"image.repository=registry.example/glovebox", "secret=keys"}
	with := func(values ...string) []string { return slices.Concat(required, values) }

	t.Run("the manual's commands", func(t *testing.T) { tryManualsChart(t, k) })

	t.Run("replicas on a bucket", func(t *testing.T) {
		values := with("s3.bucket=charts", "s3.endpoint=http://s3.storage:8333", "s3.region=north", "s3.prefix=team", "publicURL=https://sandbox.example")
		check(t, k.install(t, "glovebox", values...))
		check(t, k.install(t, "glovebox", append(values, "autoscaling.enabled=true", "config=pool_size = 3",
			"seccompProfile.type=Localhost", "seccompProfile.localhostProfile=glovebox.json", "nodeSelector.pool=sandboxes")...))

		wantText(t, k.get(t, "/api/v1", "services/glovebox"), `"port":9385`)
		wantText(t, k.get(t, "/api/v1", "services/glovebox-peers"), `"clusterIP":"None"`, `"publishNotReadyAddresses":true`)
		wantText(t, k.get(t, "/api/v1", "configmaps/glovebox"), "pool_size = 3")
		wantText(t, k.get(t, "/apis/networking.k8s.io/v1", "networkpolicies/glovebox"), `"port":9386`, `"port":8333`,
			`{"ports":[{"protocol":"TCP","port":80}],"to":[{"ipBlock":{"cidr":"169.254.170.23/32"}},{"ipBlock":{"cidr":"fd00:ec2::23/128"}}]}`)
		wantText(t, k.get(t, "/apis/policy/v1", "poddisruptionbudgets/glovebox"), `"maxUnavailable":1`)
		wantText(t, k.get(t, "/apis/autoscaling/v2", "horizontalpodautoscalers/glovebox"), `"maxReplicas":10`)

		// Some rules are applied to a pod and not to its template, and a server
		// silently drops the fields of a feature that it lacks.
		var set struct {
			Spec struct {
				Template struct{ Spec json.RawMessage }
			}
		}
		check(t, json.Unmarshal([]byte(k.get(t, "/apis/apps/v1", "statefulsets/glovebox")), &set))
		pod := testkit.Must(k.call(http.MethodPost, "/api/v1/namespaces/default/pods?fieldValidation=Strict",
			fmt.Appendf(nil, `{"metadata": {"name": "glovebox-0"}, "spec": %s}`, set.Spec.Template.Spec)))
		wantText(t, string(pod), `"hostUsers":false`, `"procMount":"Unmasked"`, `"runAsNonRoot":true`, `"drop":["ALL"]`, `"/readyz"`, `"pool":"sandboxes"`)
		checkVariables(t, pod)
	})

	t.Run("one replica on a volume", func(t *testing.T) {
		check(t, k.install(t, "single", with("replicas=1", "volume.storageClass=fast")...))
		wantText(t, k.get(t, "/apis/apps/v1", "statefulsets/single-glovebox"), `"storageClassName":"fast"`)
	})

	t.Run("missing values are named", func(t *testing.T) {
		wantText(t, fmt.Sprint(k.install(t, "bad", with()...)), "set s3.bucket")
		wantText(t, fmt.Sprint(k.install(t, "bad", with("s3.bucket=charts")...)), "set s3.endpoint")
		wantText(t, fmt.Sprint(k.install(t, "bad", "replicas=1", required[0])), "set secret")
		wantText(t, fmt.Sprint(k.install(t, "bad", "replicas=1", required[1])), "set image.repository")
	})
}

// checkVariables makes sure that the server reads and accepts each variable of a pod.
func checkVariables(t *testing.T, pod []byte) {
	var parsed struct {
		Spec struct {
			Containers []struct {
				Env []struct{ Name, Value string }
			}
		}
	}
	check(t, json.Unmarshal(pod, &parsed))
	variables := map[string]string{}
	for _, secret := range []string{"GLOVEBOX_API_KEY", "GLOVEBOX_CLUSTER_SECRET", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		variables[secret] = rand.Text()
	}
	for _, variable := range parsed.Spec.Containers[0].Env {
		variables[variable.Name] = variable.Value
	}
	variables["GLOVEBOX_CLUSTER_REPLICA"] = "glovebox-0"
	read := []string{"GLOVEBOX_CONFIG"} // by config.Load
	settings := testkit.Must(config.Parse("", nil, func(name string) string {
		read = append(read, name)
		return variables[name]
	}))
	testkit.Must(settings.ServerOptions())
	for name := range variables {
		if strings.HasPrefix(name, "GLOVEBOX_") && !slices.Contains(read, name) {
			t.Errorf("the chart sets %s, which the server does not read", name)
		}
	}
}
