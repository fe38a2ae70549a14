//go:build deploy

package deploy

import (
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/testkit/devtool"
)

// tryOnAMachine boots Debian under qemu, for what takes a kernel of its own:
// systemd, Docker and AppArmor. The machine has no network, so it is made from
// the image, which has the runtimes. testdata/machine.sh is what it does.
func tryOnAMachine(t *testing.T, b builder) {
	b.t = t
	dir := t.TempDir()
	machine := b.do("from", "--pull-never", "localhost/glovebox")
	run(t, "env", "ARCHES=amd64", "DIST="+dir, "./dist.sh")
	b.do("copy", machine, dir, "/clone/dist")
	b.do("copy", machine, ".", "/clone/deploy")
	for name, words := range map[string]string{"service": "systemctl enable", "profile": "sudo install", "server": "docker run --detach"} {
		b.do("copy", machine, write(t, filepath.Join(dir, name), example(t, words)), "/clone/manual/")
	}
	b.do("run", "--user=0", "--env=DEBIAN_FRONTEND=noninteractive", machine, "sh", "-ec", `
		printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d # start nothing on this host
		apt-get update
		apt-get install --yes --no-install-recommends adduser apparmor dbus docker-cli docker.io linux-image-cloud-amd64 openssl systemd-sysv
		rm -r /etc/glovebox /usr/local/bin/glovebox /var/lib/apt/lists/*
		systemctl disable containerd docker docker.socket`)

	root, disk := b.do("mount", machine), filepath.Join(dir, "disk")
	run(t, devtool.Path(t, "mke2fs"), "-q", "-t", "ext4", "-d", root, disk, "6G")
	console := run(t, "timeout", "30m", devtool.Path(t, "qemu-system-x86_64"),
		"-accel", "tcg", "-cpu", "max,-avx2", // test/trust/vm/boot says why
		"-m", "4096", "-nic", "none", "-nographic", "-no-reboot",
		"-drive", "if=virtio,format=raw,snapshot=on,file="+disk, "-kernel", root+"/vmlinuz", "-initrd", root+"/initrd.img",
		"-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.run=/clone/deploy/testdata/machine.sh")
	_, said, _ := strings.Cut(console, "the machine is up")
	if t.Log(said); !strings.Contains(said, "the machine passed") {
		t.Errorf("the console ends with:\n%s", console[max(0, len(console)-4000):])
	}
}
