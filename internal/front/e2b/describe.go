package e2b

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

const (
	// envdVersion tells the SDKs which features they may use.
	envdVersion = "0.6.4"
	// domain is where an SDK sends code if it lacks E2B_SANDBOX_URL, or is too old to read it.
	// Left out, it would be E2B's cloud.
	domain   = "localhost"
	pageSize = 100
)

type description struct {
	ID          string            `json:"sandboxID"`
	Template    string            `json:"templateID"`
	Client      string            `json:"clientID"`
	EnvdVersion string            `json:"envdVersion"`
	Domain      string            `json:"domain"`
	State       string            `json:"state"`
	Started     time.Time         `json:"startedAt"`
	End         time.Time         `json:"endAt"`
	Retention   *int              `json:"pausedRetentionSeconds"`
	Expires     *time.Time        `json:"expiresAt"`
	Metadata    map[string]string `json:"metadata"`
	DiskMB      int               `json:"diskSizeMB"`
	resources
	Lifecycle struct {
		OnTimeout  string `json:"onTimeout"`
		AutoResume bool   `json:"autoResume"`
	} `json:"lifecycle"`

	AccessToken  string `json:"envdAccessToken,omitempty"`
	TrafficToken string `json:"trafficAccessToken,omitempty"`
}

func (r *record) state() string {
	if r.isPaused() {
		return "paused"
	}
	return "running"
}

func (d *door) description(r record) description {
	described := description{
		ID: r.id, Template: r.Template, Client: "glovebox", EnvdVersion: envdVersion, Domain: domain, State: r.state(),
		Started: r.Started, End: r.End, Retention: r.RetentionSeconds, Metadata: merged(r.Metadata),
		DiskMB: d.engine.Limits().WorkDirMB, resources: resources{d.cpus(), r.info.MemoryMB},
	}
	described.Lifecycle.OnTimeout, described.Lifecycle.AutoResume = "kill", r.Lifecycle.Resume
	if r.Lifecycle.Pause {
		described.Lifecycle.OnTimeout = "pause"
	}
	if r.isPaused() {
		described.Expires = new(cmp.Or(r.ends(), r.info.LastUsed.Add(r.info.IdleTimeout)))
	}
	return described
}

// connection is a description with the tokens, with which its reader can sign URLs.
func (d *door) connection(s *sandbox) description {
	described := d.description(s.record)
	described.AccessToken, described.TrafficToken = d.token(accessToken, s.caller.Owner, s.id), d.token(trafficToken, s.caller.Owner, s.id)
	if !s.isPaused() {
		d.announce(s)
	}
	return described
}

func (d *door) describe(w http.ResponseWriter, _ *http.Request, s *sandbox) error {
	return httpkit.WriteJSON(w, http.StatusOK, d.connection(s))
}

func (d *door) listSandboxes(w http.ResponseWriter, r *http.Request) error {
	matches, err := filterOf(r.URL.Query())
	if err != nil {
		return err
	}
	return writePage(w, r, d, matches, d.description)
}

func filterOf(query url.Values) (func(record) bool, error) {
	metadata, err := url.ParseQuery(query.Get("metadata"))
	if err != nil {
		return nil, fault.Invalid.Errorf("metadata is not a query string: %w", err)
	}
	var after time.Time
	if text := query.Get("startedAfter"); text != "" && after.UnmarshalText([]byte(text)) != nil {
		return nil, fault.Invalid.Errorf("startedAfter is %.40q, which is no time in RFC 3339", text)
	}
	states, template := strings.Join(query["state"], ","), query.Get("template")
	return func(r record) bool {
		for key := range metadata {
			if value, has := r.Metadata[unescape(key)]; !has || value != unescape(metadata.Get(key)) {
				return false
			}
		}
		return r.Snapshot == nil && !r.Started.Before(after) && r.Template == cmp.Or(template, r.Template) &&
			(states == "" || strings.Contains(states, r.state()))
	}, nil
}

// unescape undoes the second escaping that the SDKs give each key and value.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

var errEnough = errors.New("the page is full")

// each visits the caller's sandboxes and snapshots, the oldest first, until visit returns false.
func (d *door) each(ctx context.Context, visit func(record) bool) error {
	_, err := d.engine.Sessions(ctx, callerOf(ctx), store.Page{}, func(info engine.SessionInfo) error {
		if r, found := recordOf(info); found && !visit(r) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// writePage sends a page of the records that match, the newest first unless the request says otherwise.
func writePage[T any](w http.ResponseWriter, r *http.Request, d *door, matches func(record) bool, describe func(record) T) error {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(pageSize)))
	if err != nil || limit < 1 {
		return fault.Invalid.Errorf("limit is %.20q, and must be a positive integer", query.Get("limit"))
	}
	limit = min(limit, pageSize)
	oldestFirst, last := query.Get("order") == "asc", query.Get("nextToken")
	var page []record // with one more, if there is another page
	err = d.each(r.Context(), func(r record) bool {
		switch {
		case !oldestFirst && last != "" && r.id >= last:
			return false
		case oldestFirst && r.id <= last || !matches(r):
			return true
		}
		page = append(page[max(0, len(page)-limit):], r)
		return !oldestFirst || len(page) <= limit
	})
	if err != nil {
		return err
	}
	if !oldestFirst {
		slices.Reverse(page)
	}
	if len(page) > limit {
		page = page[:limit]
		w.Header().Set("X-Next-Token", page[limit-1].id)
	}
	described := make([]T, len(page))
	for i, r := range page {
		described[i] = describe(r)
	}
	return httpkit.WriteJSON(w, http.StatusOK, described)
}
