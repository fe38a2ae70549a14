// Package jail confines processes. It knows no language.
//
// Four kinds of process take part:
//
//   - The server calls this package. It holds the cgroups and every descriptor
//     that leads into a jail, and checks each guest from outside before use.
//   - The warden is the same binary, as PID 1 of its own user, mount, PID and
//     network namespaces. It has capabilities there, builds the root and jails on
//     request, and keeps no state. When it ends, the kernel kills all below it,
//     and it ends when the server does.
//   - A template lives in the read-only root, with just the capabilities that it
//     takes to enter a jail. It forks on request, and never sees a guest's data.
//   - A guest is a process in a jail. It starts as a template's fork, and runs the
//     steps in confine.go, which end with the seccomp filter on and no capability left.
//
// A jail is a set of namespaces, held open by a tiny PID 1, with a private disk
// and a cgroup. Every jail has a copy of the one root, so any template can fork
// into it, any number of times. Its guests share its limits, and can see and
// signal each other.
package jail
