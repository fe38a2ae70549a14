// Package jail confines processes. It knows no language.
//
// Four kinds of process take part:
//
//   - The server calls this package. It holds the cgroups and every descriptor
//     that leads into a jail, and checks each guest from outside before use.
//   - The warden is the same binary, as PID 1 of its own user, mount, PID and
//     network namespaces. It has capabilities there, builds roots and jails on
//     request, and keeps no state. When it ends, the kernel kills all below it,
//     and it ends when the server does.
//   - A template lives in a read-only root, with just the capabilities that it
//     takes to enter a jail. It forks on request, and never sees a guest's data.
//   - A guest is one fork. It runs the steps in confine.go, which end with no
//     capability left and the seccomp filter on.
//
// A jail is a set of namespaces, held open by a tiny PID 1, with a private disk
// and a cgroup. It can outlive its guest and take another.
package jail
