package jail

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"glovebox/internal/jail/kernfs"
)

const (
	// guestID is a guest's user and group as it sees them.
	guestID = 1000
	// unassignedID lies in a range that neither distributions nor systemd hand out.
	unassignedID = 2_000_000_000
	nobodyID     = 65534
)

// identity is the host's user and group that guests run as.
type identity struct{ UID, GID int }

// idMaps returns the guests' identity and the maps of the warden's user
// namespace, in which every id is the same as outside.
func idMaps() (guest identity, uids, gids []syscall.SysProcIDMap, err error) {
	if os.Geteuid() != 0 {
		guest = identity{os.Geteuid(), os.Getegid()}
		return guest, sameIDs(guest.UID, 1), sameIDs(guest.GID, 1), nil
	}
	if guest.UID, uids, err = unprivilegedID("/proc/self/uid_map"); err != nil {
		return guest, nil, nil, err
	}
	guest.GID, gids, err = unprivilegedID("/proc/self/gid_map")
	return guest, uids, gids, err
}

func sameIDs(first, count int) []syscall.SysProcIDMap {
	return []syscall.SysProcIDMap{{ContainerID: first, HostID: first, Size: count}}
}

// unprivilegedID picks an id among those that exist here: a container may have only 65,536.
func unprivilegedID(mapFile string) (int, []syscall.SysProcIDMap, error) {
	table, err := kernfs.Read(mapFile)
	if err != nil {
		return 0, nil, err
	}
	var ranges []syscall.SysProcIDMap
	for line := range strings.Lines(table) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err != nil {
			return 0, nil, fmt.Errorf("read %s: %w", mapFile, err)
		}
		ranges = append(ranges, sameIDs(first, count)...)
	}
	for _, id := range []int{unassignedID, nobodyID} {
		for _, r := range ranges {
			if r.HostID <= id && id < r.HostID+r.Size {
				return id, ranges, nil
			}
		}
	}
	return 0, nil, fmt.Errorf("%s has no unprivileged id for guests: run Glovebox as an ordinary user", mapFile)
}

// own gives a file that the server made to the guests.
func (id identity) own(file *os.File) error {
	if id.UID == os.Geteuid() {
		return nil
	}
	return file.Chown(id.UID, id.GID)
}
