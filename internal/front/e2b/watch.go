package e2b

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/engine"
)

// A stream looks for changes at this interval, or less often if that would take over a tenth
// of its time, or have all streams together take over half a core.
const watchInterval = 100 * time.Millisecond

var eventTypes = map[engine.ChangeKind]string{
	engine.Created: "EVENT_TYPE_CREATE", engine.Written: "EVENT_TYPE_WRITE", engine.Removed: "EVENT_TYPE_REMOVE",
	engine.Renamed: "EVENT_TYPE_RENAME", engine.AttributesChanged: "EVENT_TYPE_CHMOD",
}

type watchRequest struct {
	Path                    string
	Recursive, IncludeEntry bool
}

type watcher struct{ WatcherID string }

func (s *sandbox) watch(ctx context.Context, request watchRequest) (id string, err error) {
	return s.session.Watch(ctx, engine.WatchOptions{Dir: absolute(request.Path), Recursive: request.Recursive, Describe: request.IncludeEntry})
}

func (s *sandbox) events(ctx context.Context, id string) ([]fields, error) {
	changes, err := s.session.Changes(ctx, id)
	// In a stream, this also ends the claim of the look before, or of the body.
	if err := cmp.Or(err, budget.Hold(ctx, int64(len(changes))*entryBytes)); err != nil {
		return nil, err
	}
	events := make([]fields, len(changes))
	for i, change := range changes {
		if events[i] = (fields{"name": change.Name, "type": eventTypes[change.Kind]}); change.Item != nil {
			events[i]["entry"] = entryOf(*change.Item)
		}
	}
	return events, nil
}

func createWatcher(ctx context.Context, s *sandbox, request watchRequest) (fields, error) {
	id, err := s.watch(ctx, request)
	return fields{"watcherId": id}, err
}

func watcherEvents(ctx context.Context, s *sandbox, request watcher) (fields, error) {
	events, err := s.events(ctx, request.WatcherID)
	return fields{"events": events}, err
}

func removeWatcher(_ context.Context, s *sandbox, request watcher) (fields, error) {
	s.session.Unwatch(request.WatcherID)
	return fields{}, nil
}

func (d *door) watchDir(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request watchRequest
	if err := readEnvelope(r, &request); err != nil {
		return err
	}
	ctx := r.Context()
	id, err := s.watch(ctx, request)
	if err != nil {
		return err
	}
	defer s.session.Unwatch(id)
	d.watching.Add(1)
	defer d.watching.Add(-1)
	out := newStream(w, streamType, envelope(0, fields{"keepalive": fields{}}))
	defer out.end()
	err = out.send(envelope(0, fields{"start": fields{}}))
	for pause := watchInterval; err == nil; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		var events []fields
		began := time.Now()
		events, err = s.events(ctx, id)
		pause = max(watchInterval, time.Duration(max(10, 2*d.watching.Load()))*time.Since(began))
		for i := 0; i < len(events) && err == nil; i++ {
			err = out.send(envelope(0, fields{"filesystem": events[i]}))
		}
	}
	return err
}
