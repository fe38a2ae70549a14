//go:build memory

package trust

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"glovebox/internal/testkit"
)

// TestServerMemoryStaysInItsBudget puts the released binary under loads that each
// carry several times its budget.
func TestServerMemoryStaysInItsBudget(t *testing.T) {
	const mostMiB = 600
	server := startServer(t, t.TempDir(), "GLOVEBOX_LIMITS_STALL_TIMEOUT=5m")
	post := func(path string, body []byte) *http.Response {
		return testkit.Must(server.HTTP.Post(server.URL+path, "application/json", bytes.NewReader(body)))
	}
	// together posts body from many clients, of whom none reads until all have been answered.
	together := func(t *testing.T, clients int, path string, body []byte, want string, leastBytes int64) {
		var answered, finished sync.WaitGroup
		answered.Add(clients)
		for range clients {
			finished.Go(func() {
				response := post(path, body)
				defer response.Body.Close()
				answered.Done()
				answered.Wait()
				head, _ := io.ReadAll(io.LimitReader(response.Body, 200))
				rest, err := io.Copy(io.Discard, response.Body)
				if err != nil || !strings.Contains(string(head), want) || rest < leastBytes {
					t.Errorf("%s, with %d bytes after %s: %v", response.Status, rest, head, err)
				}
			})
		}
		finished.Wait()
		peak := server.PeakMemory() >> 20
		if t.Logf("the server's peak so far is %d MiB", peak); peak > mostMiB {
			t.Errorf("that is above %d MiB", mostMiB)
		}
	}

	const write = `with open('large', 'wb') as f:\n  for _ in range(200): f.write(b'x' * (1 << 20))`
	t.Run("inline files", func(t *testing.T) {
		together(t, 3, "/v1/run", []byte(`{"inline": true, "timeout_ms": 300000, "code": "`+write+`"}`), `"status":"ok"`, 200<<20)
	})
	t.Run("files that a door drops", func(t *testing.T) {
		together(t, 3, "/v1/sandbox/run", []byte(`{"language": "python3", "code": "`+write+`"}`), `"error":""`, 0)
	})
	t.Run("large arguments in the queue", func(t *testing.T) {
		body := fmt.Appendf(nil, `{"timeout_ms": 300000, "code": "import time\ndef main(text): time.sleep(1); return len(text)", "arguments": {"text": "%s"}}`,
			strings.Repeat("x", 20<<20))
		together(t, 42, "/v1/run", body, fmt.Sprintf(`"result":%d`, 20<<20), 0)
	})
	t.Run("slow readers", func(t *testing.T) {
		together(t, 24, "/v1/run", []byte(`{"timeout_ms": 300000, "code": "print('y' * (3 << 20))\n'x' * (30 << 20)"}`), `"status":"ok"`, 33<<20)
	})
}
