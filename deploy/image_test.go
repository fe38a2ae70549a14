//go:build deploy

package deploy

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
)

// builder builds images with Buildah, in storage of its own. It needs no
// engine and no registry: Debian comes from debootstrap, and Go from this host.
type builder struct {
	t       *testing.T
	command []string
}

const hostCertificates = "/etc/ssl/certs/ca-certificates.crt"

func newBuilder(t *testing.T) builder {
	if os.Geteuid() != 0 {
		t.Fatal("building and running an image without an engine takes root")
	}
	// Not t.TempDir: a comma from the test's name would end an option of the overlay mount.
	dir := testkit.Must(os.MkdirTemp("", "glovebox-images-"))
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	b := builder{t, []string{devtool.Path(t, "buildah"), "--root", dir + "/storage", "--runroot", dir + "/run", "--storage-driver=overlay"}}
	t.Cleanup(func() { b.do("rm", "--all") })
	t.Setenv("BUILDAH_ISOLATION", "chroot")

	debian := filepath.Join(devtool.Toolchain().CacheDir(), "dev", "debian-trixie.tar")
	if _, err := os.Stat(debian); err != nil {
		run(t, devtool.Path(t, "debootstrap"), "--variant=minbase", "trixie", dir+"/debian", cmp.Or(os.Getenv("DEBIAN_MIRROR"), "http://deb.debian.org/debian"))
		staged := debian + "." + rand.Text()
		check(t, os.MkdirAll(filepath.Dir(debian), 0o755))
		run(t, "tar", "--create", "--file", staged, "--directory", dir+"/debian", "--exclude=*.deb", ".")
		check(t, os.Rename(staged, debian))
	}
	base := b.do("from", "scratch")
	b.do("add", base, debian)
	// The build reaches package indexes as this host does.
	b.do("copy", base, hostCertificates, "/etc/host-ca.crt")
	b.do("config", "--env=PATH=/usr/local/go/bin:/usr/local/bin:/usr/sbin:/usr/bin",
		"--env=SSL_CERT_FILE=/etc/host-ca.crt", "--env=NODE_EXTRA_CA_CERTS=/etc/host-ca.crt", base)
	b.do("commit", base, "localhost/debian")
	return b
}

func (b builder) do(args ...string) string {
	b.t.Helper()
	return strings.TrimSpace(run(b.t, slices.Concat(b.command, args)...))
}

// buildImage builds the Dockerfile, and returns the name of a container of it.
func (b builder) buildImage() string {
	goEnv := func(name string) string { return strings.TrimSpace(run(b.t, "go", "env", name)) }
	golang := b.do("from", "--pull-never", "localhost/debian")
	b.do("copy", golang, goEnv("GOROOT"), "/usr/local/go")
	b.do("config", "--env=GOCACHE=/go/build", "--env=GOMODCACHE=/go/modules", "--env=GOPROXY="+goEnv("GOPROXY"), golang)
	b.do("commit", golang, "localhost/golang")
	b.do("build", "--pull-never", "--tag", "localhost/glovebox",
		"--build-arg=BASE_IMAGE=localhost/debian", "--build-arg=GO_IMAGE=localhost/golang",
		"--volume", goEnv("GOCACHE")+":/go/build", "--volume", goEnv("GOMODCACHE")+":/go/modules", "..")
	return b.do("from", "--pull-never", "localhost/glovebox")
}
