package e2b

import (
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"glovebox/internal/budget"
	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
)

// metadataPrefix begins the names of the attributes that are a file's metadata.
const metadataPrefix = "e2b."

func (d *door) filesystemCalls() []httpkit.Route {
	const service = "/filesystem.Filesystem/"
	return []httpkit.Route{
		call(d, service+"Stat", stat),
		call(d, service+"ListDir", listDir),
		call(d, service+"MakeDir", makeDir),
		call(d, service+"Move", move),
		call(d, service+"Remove", remove),
		call(d, service+"CreateWatcher", createWatcher),
		call(d, service+"GetWatcherEvents", watcherEvents),
		call(d, service+"RemoveWatcher", removeWatcher),
	}
}

// entryBytes is about what an entry takes of the server's memory, as fields and as text.
const entryBytes = 2 << 10

func entryOf(item engine.Item) fields {
	entry := fields{
		"name": path.Base(string(item.Path)), "path": item.Path, "type": "FILE_TYPE_FILE", "size": item.Size,
		"mode": item.Mode.Perm(), "permissions": item.Mode.String(), "owner": user, "group": user,
	}
	switch {
	case item.Mode.IsDir():
		entry["type"] = "FILE_TYPE_DIRECTORY"
	case item.Mode&fs.ModeSymlink != 0:
		entry["type"] = "FILE_TYPE_SYMLINK"
	}
	if year := item.Modified.Year(); 0 < year && year < 10_000 { // code can set any time, and the format has only these
		entry["modifiedTime"] = item.Modified
	}
	if item.Target != "" {
		entry["symlinkTarget"] = item.Target
	}
	metadata := map[string]string{}
	for attribute, value := range item.Attributes {
		if key, found := strings.CutPrefix(attribute, metadataPrefix); found {
			metadata[key], entry["metadata"] = value, metadata
		}
	}
	return entry
}

type pathRequest struct{ Path string }

func stat(ctx context.Context, s *sandbox, request pathRequest) (fields, error) {
	item, err := s.session.Stat(ctx, absolute(request.Path))
	return fields{"entry": entryOf(item)}, err
}

type listRequest struct {
	Path  string
	Depth int
}

func listDir(ctx context.Context, s *sandbox, request listRequest) (fields, error) {
	items, err := s.session.List(ctx, absolute(request.Path), request.Depth)
	if err := cmp.Or(err, budget.Hold(ctx, int64(len(items))*entryBytes)); err != nil {
		return nil, err
	}
	entries := make([]fields, len(items))
	for i, item := range items {
		entries[i] = entryOf(item)
	}
	return fields{"entries": entries}, nil
}

func makeDir(ctx context.Context, s *sandbox, request pathRequest) (fields, error) {
	if made, err := s.session.MakeDir(ctx, absolute(request.Path)); err != nil {
		return nil, err
	} else if !made {
		return nil, httpkit.Refuse(http.StatusConflict, "the directory %.100q already exists", absolute(request.Path))
	}
	return stat(ctx, s, request)
}

func move(ctx context.Context, s *sandbox, request struct{ Source, Destination string }) (fields, error) {
	if err := s.session.Move(ctx, absolute(request.Source), absolute(request.Destination)); err != nil {
		return nil, err
	}
	return stat(ctx, s, pathRequest{request.Destination})
}

func remove(ctx context.Context, s *sandbox, request pathRequest) (fields, error) {
	return nil, s.session.RemoveAll(ctx, absolute(request.Path))
}
