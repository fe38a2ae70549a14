package e2b

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// A snapshot is a branch of a sandbox that is never woken, only branched again.
type snapshot struct {
	Of   string `json:"of"`             // the sandbox's id
	Name string `json:"name,omitempty"` // with its tag
}

type snapshotDescription struct {
	ID    string   `json:"snapshotID"`
	Names []string `json:"names"`
}

var snapshotName = regexp.MustCompile(`^[\w.-]{1,128}:[\w.-]{1,128}$`)

// tagged returns a name with its tag, which is "default" unless it has one.
func tagged(name string) string {
	if name == "" || strings.Contains(name, ":") {
		return name
	}
	return name + ":default"
}

// describeSnapshot gives a named one's name for its id, which then stays good when another takes its place.
func describeSnapshot(r record) snapshotDescription {
	if r.Snapshot.Name == "" {
		return snapshotDescription{r.id, []string{}}
	}
	return snapshotDescription{r.Snapshot.Name, []string{r.Snapshot.Name}}
}

// named returns the ids of the snapshots of that name, the oldest first.
func (d *door) named(ctx context.Context, name string) (ids []string, err error) {
	err = d.each(ctx, func(r record) bool {
		if r.Snapshot != nil && r.Snapshot.Name == tagged(name) {
			ids = append(ids, r.id)
		}
		return true
	})
	return ids, err
}

func (d *door) findSnapshot(ctx context.Context, name string) (*sandbox, error) {
	id := name
	if !store.IsSessionID(sessionID(id)) {
		ids, err := d.named(ctx, name)
		if err != nil {
			return nil, err
		} else if len(ids) > 0 {
			id = ids[len(ids)-1]
		}
	}
	s, err := d.findSession(ctx, id)
	if fault.KindOf(err) == fault.NotFound || err == nil && s.Snapshot == nil {
		return nil, fault.NotFound.Errorf("the template %.100q was not found: Glovebox builds none, and has %s and your snapshots",
			name, strings.Join(templates, ", "))
	}
	return s, err
}

func (d *door) createSnapshot(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request struct {
		Name   string
		Memory *bool
	}
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	ctx, n := r.Context(), s.note
	n.Snapshot, n.Metadata, n.Pauses, n.Reboots = &snapshot{s.id, tagged(request.Name)}, nil, false, isFalse(request.Memory)
	var replaced []string
	if request.Name != "" {
		if !snapshotName.MatchString(n.Snapshot.Name) || slices.Contains(templates, request.Name) {
			return fault.Invalid.Errorf("%.100q can't name a snapshot: use letters, digits, - and _, and no template's name", request.Name)
		}
		var err error
		if replaced, err = d.named(ctx, request.Name); err != nil {
			return err
		}
	}
	made, err := s.branch(ctx, n, false)
	if err != nil {
		return err
	}
	for _, id := range replaced {
		if old, err := d.findSession(ctx, id); err == nil {
			old.session.Close()
		}
	}
	return httpkit.WriteJSON(w, http.StatusCreated, describeSnapshot(made.record))
}

func (d *door) listSnapshots(w http.ResponseWriter, r *http.Request) error {
	of, name := r.URL.Query().Get("sandboxID"), r.URL.Query().Get("name")
	return writePage(w, r, d, func(r record) bool {
		return r.Snapshot != nil && r.Snapshot.Of == cmp.Or(of, r.Snapshot.Of) &&
			(name == "" || name == r.id || name == r.Snapshot.Name || strings.HasPrefix(r.Snapshot.Name, name+":"))
	}, describeSnapshot)
}

func (d *door) deleteSnapshot(w http.ResponseWriter, r *http.Request) error {
	s, err := d.findSnapshot(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return noContent(w, s.session.Delete(r.Context()))
}
