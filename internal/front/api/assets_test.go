package api_test

import (
	"net/http"
	"strings"
	"testing"

	"glovebox/internal/store"
	"glovebox/internal/testkit/servertest"
)

func TestAnAssetsLife(t *testing.T) {
	s := servertest.Shared(t)
	file := execute(t, s.Client, "/v1/run", cell("open('报告 #1.txt', 'w').write('0123456789')")).Files[0]
	s.With("Range", "bytes=2-4").Get(t, file.URL).Want(t, http.StatusPartialContent, "234")
	s.Get(t, strings.Replace(file.URL, "sig=", "sig=9", 1)).Want(t, http.StatusForbidden)

	var asset store.Asset
	s.Get(t, "/v1/assets/"+file.ID).Want(t, http.StatusOK).Decode(t, &asset)
	s.Get(t, asset.URL).Want(t, http.StatusOK, "0123456789")
	s.Do(t, http.MethodDelete, "/v1/assets/"+file.ID, nil).Want(t, http.StatusNoContent)
	s.Get(t, asset.URL).Want(t, http.StatusNotFound)
	s.With("Accept", "text/html").Get(t, asset.URL).Want(t, http.StatusNotFound, "<h1>This is no longer here</h1>")
}

func TestAGuestsPagesAreSandboxedDownloads(t *testing.T) {
	s := servertest.Shared(t)
	run := execute(t, s.Client, "/v1/run", cell("for name in ('a.html', 'a.svg', 'a.xml', 'a.png', 'a'): open(name, 'w').write('<script>1</script>')"))
	if len(run.Files) != 5 {
		t.Fatalf("got %+v", run)
	}
	for _, file := range run.Files {
		h := s.Get(t, file.URL).Want(t, http.StatusOK).Header
		download := strings.HasPrefix(h.Get("Content-Disposition"), "attachment")
		if !strings.HasPrefix(h.Get("Content-Security-Policy"), "sandbox;") || h.Get("X-Content-Type-Options") != "nosniff" || download == (file.Name == "a.png") {
			t.Errorf("%s has %v", file.Name, h)
		}
	}
}

func TestURLsSuitTheAddressThatTheClientUsed(t *testing.T) {
	c := servertest.Shared(t).With("Host", "localhost:8080")
	if url := execute(t, c, "/v1/run", cell("open('a', 'w').write('a')")).Files[0].URL; !strings.HasPrefix(url, "http://localhost:8080/") {
		t.Errorf("behind a mapped port, the URL is %s", url)
	}

	s := servertest.Start(t, "", "GLOVEBOX_PUBLIC_URL=https://box.example/prefix/", "GLOVEBOX_API_KEY=key")
	url := execute(t, s.As("key", ""), "/v1/run", cell("open('a', 'w').write('content')")).Files[0].URL
	path, public := strings.CutPrefix(url, "https://box.example/prefix")
	if !public {
		t.Fatalf("with a public URL, the URL is %s", url)
	}
	s.Get(t, path).Want(t, http.StatusOK, "content")
}
