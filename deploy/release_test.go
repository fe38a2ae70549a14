//go:build deploy

package deploy

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
)

// runMainJob has a binary draw the example's chart, away from the repository.
func runMainJob(t *testing.T, binary string) {
	dir := t.TempDir()
	run(t, "cp", "../examples/sales_chart.py", "../examples/sales.csv", dir)
	t.Chdir(dir)
	run(t, binary, "run", "sales_chart.py", "--data", "sales.csv", "--out", "out")
	if charts := testkit.Must(filepath.Glob("out/*.png")); len(charts) != 1 {
		t.Errorf("got the charts %v", charts)
	}
}

func TestGoInstall(t *testing.T) {
	t.Setenv("GOBIN", t.TempDir())
	run(t, "go", "install", "../cmd/glovebox")
	runMainJob(t, filepath.Join(os.Getenv("GOBIN"), "glovebox"))
}

func TestRelease(t *testing.T) {
	dist := t.TempDir()
	run(t, "env", "VERSION=9.8.7", "DIST="+dist, "./dist.sh")
	deb := filepath.Join(dist, "glovebox_9.8.7_"+runtime.GOARCH+".deb")

	t.Run("binaries are static", func(t *testing.T) {
		for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
			binary := testkit.Must(elf.Open(filepath.Join(dist, "glovebox-linux-"+arch)))
			if binary.Machine != machine || slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
				t.Errorf("the binary for %s is for %s, or is not static", arch, binary.Machine)
			}
			check(t, binary.Close())
		}
	})

	t.Run("the package's binary runs the main job", func(t *testing.T) {
		root := t.TempDir()
		run(t, devtool.Path(t, "dpkg-deb"), "--extract", deb, root)
		wantText(t, run(t, root+"/usr/bin/glovebox", "version"), "glovebox 9.8.7 ")
		runMainJob(t, root+"/usr/bin/glovebox")
	})

	t.Run("the clients run code", func(t *testing.T) {
		address := "127.0.0.1:" + freePort(t)
		t.Setenv("GLOVEBOX_DATA_DIR", t.TempDir())
		t.Setenv("PYTHONPATH", testkit.Must(filepath.Glob(dist + "/*.whl"))[0])
		start(t, filepath.Join(dist, "glovebox-linux-"+runtime.GOARCH), "serve", "--listen", address)
		eventually(t, func() error {
			_, err := try(devtool.Path(t, "python"), "-c", "import glovebox; assert glovebox.Client('http://"+address+"').run('6 * 7').result == 42")
			return err
		})
		app := t.TempDir()
		run(t, "npm", "install", "--offline", "--prefix", app, testkit.Must(filepath.Glob(dist + "/*.tgz"))[0])
		wantText(t, run(t, "env", "--chdir", app, "GLOVEBOX_URL=http://"+address, "node", "--input-type=module", "--eval",
			`import { Client } from "glovebox-client"; console.log((await new Client().run("6 * 7")).result)`), "42")
	})

	t.Run("the package installs on Debian, and its unit and profiles are valid", func(t *testing.T) {
		b := newBuilder(t)
		container := b.do("from", "--pull-never", "localhost/debian")
		b.do("copy", container, deb, "/tmp/glovebox.deb")
		b.do("copy", container, "container/apparmor", "/tmp/container-profile")
		b.do("run", container, "sh", "-ec", `
			apt-get update
			apt-get install --yes --no-install-recommends apparmor systemd
			apt-get install --yes --no-install-recommends /tmp/glovebox.deb
			test -z "$(systemd-analyze verify glovebox.service 2>&1 | tee /dev/stderr)"
			apparmor_parser --skip-kernel-load --skip-cache /etc/apparmor.d/glovebox /tmp/container-profile
			setpriv --reuid glovebox glovebox packages list --config /etc/glovebox/config.toml | grep pandas
			touch /var/lib/glovebox/frame
			apt-get purge --yes glovebox
			test ! -L /etc/apparmor.d/glovebox -a ! -e /var/cache/glovebox -a -e /var/lib/glovebox/frame`)
	})
}
