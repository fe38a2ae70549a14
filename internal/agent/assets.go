package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"strings"

	"glovebox/internal/agent/markdown"
	"glovebox/internal/engine"
	"glovebox/internal/store"
)

// assetNames knows a conversation's charts and files by the names that a model
// gives them, since a signed URL is too long for it to copy.
type assetNames struct {
	// earlier and made map names to ids: those of earlier questions, and those of this one.
	// A chart that was saved to a file also goes by that file's id.
	earlier, made map[string]string
	// links holds, by id, what has been made or looked up. One that is gone has no URL.
	links map[string]Link
}

func newAssetNames(q Question) *assetNames {
	a := &assetNames{earlier: map[string]string{}, made: map[string]string{}, links: map[string]Link{}}
	for _, turn := range q.History {
		maps.Copy(a.earlier, turn.Assets())
	}
	maps.Copy(a.earlier, q.Assets)
	return a
}

func (a *assetNames) id(name string) string {
	if id, ok := a.made[name]; ok {
		return id
	}
	return a.earlier[name]
}

// add names what a cell stored, and returns the names of its charts.
// After one that was undone, each name means what it did before.
func (a *assetNames) add(e *engine.Execution) (charts []string) {
	if e.Undone {
		return nil
	}
	for _, file := range Links(e.Files) {
		a.links[file.ID], a.made[file.Name] = file, file.ID
	}
	for _, image := range e.Images {
		if image.ID == "" {
			continue
		}
		name := "chart-1"
		for n := 2; a.id(name) != ""; n++ {
			name = fmt.Sprint("chart-", n)
		}
		a.links[image.ID], a.made[name] = LinkTo(image.Asset), image.ID
		if image.SavedAs != "" {
			a.made[cmp.Or(a.id(image.SavedAs), image.SavedAs)] = image.ID
		}
		charts = append(charts, name)
	}
	return charts
}

// find returns the id of what a link's destination means: a name, a path that
// ends in one, such as sandbox:/mnt/data/c.xlsx, or a URL from an earlier answer.
func (a *assetNames) find(destination string) string {
	if id := signedID(destination); id != "" {
		return id
	}
	if !markdown.IsLocal(destination) && a.id(destination) == "" {
		return ""
	}
	unescaped, _ := url.PathUnescape(destination) // a name may hold a bare %
	for _, name := range []string{destination, unescaped} {
		for name != "" {
			if id := a.id(name); id != "" {
				return id
			}
			i := strings.IndexAny(name, "/:")
			if i < 0 {
				break
			}
			name = name[i+1:]
		}
	}
	return a.inAnyDirectory(unescaped)
}

func signedID(address string) string {
	if _, signed, ok := strings.Cut(address, store.ContentPath); ok && strings.Contains(signed, "?sig=") {
		return path.Base(path.Dir(signed))
	}
	return ""
}

// Relink gives the charts and files of an earlier answer the URLs that they have now. One for which find has none is reduced to its text.
func Relink(answer string, find func(id string) store.Asset) string {
	return markdown.Clean(answer, func(destination string, _ bool) markdown.Target {
		link := LinkTo(find(signedID(destination)))
		return markdown.Target{URL: link.URL, Image: link.isImage()}
	})
}

// inAnyDirectory finds a file by its last name, if only one has it.
func (a *assetNames) inAnyDirectory(destination string) (id string) {
	for _, names := range []map[string]string{a.earlier, a.made} {
		for name := range names {
			if path.Base(name) != path.Base(destination) {
				continue
			}
			if id != "" && id != a.id(name) {
				return ""
			}
			id = a.id(name)
		}
	}
	return id
}

// resolve returns a link with no URL if the destination means nothing that w's caller can reach.
func (a *assetNames) resolve(ctx context.Context, w *Workspace, destination string, image bool) (Link, error) {
	id := a.find(destination)
	if image {
		id = cmp.Or(a.id(id), id) // the chart, even if it was saved as a PDF
	}
	if link, known := a.links[id]; known || id == "" {
		return link, nil
	}
	asset, err := w.services.Store.Asset(ctx, w.Caller(), id)
	switch {
	case err == nil:
		a.links[id] = LinkTo(asset)
	case mendable(err):
		a.links[id] = Link{}
	default:
		return Link{}, fmt.Errorf("a chart or file of an earlier answer can't be read: %w", err)
	}
	return a.links[id], nil
}
