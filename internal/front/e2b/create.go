package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

const (
	defaultTimeout   = 5 * time.Minute
	maxMetadataBytes = 64 << 10
	maxForks         = 20
)

// templates are E2B's own, for which every sandbox here will do.
var templates = []string{"base", "code-interpreter-v1", "code-interpreter"}

type createRequest struct {
	Template        string                 `json:"templateID"`
	Timeout         *int                   `json:"timeout"`
	Metadata        map[string]string      `json:"metadata"`
	Env             map[string]string      `json:"envVars"`
	AutoPause       bool                   `json:"autoPause"`
	AutoPauseMemory *bool                  `json:"autoPauseMemory"`
	AutoResume      struct{ Enabled bool } `json:"autoResume"`
	Retention       *int                   `json:"pausedRetentionSeconds"`
	Internet        *bool                  `json:"allow_internet_access"`
	Network         struct {
		DenyOut            []string
		Rules, EgressProxy map[string]json.RawMessage
	} `json:"network"`
	resources

	MCP     map[string]json.RawMessage `json:"mcp"`
	IAM     map[string]json.RawMessage `json:"iam"`
	Volumes []json.RawMessage          `json:"volumeMounts"`
}

type resources struct {
	CPUs     int `json:"cpuCount"`
	MemoryMB int `json:"memoryMB"`
}

func isFalse(flag *bool) bool { return flag != nil && !*flag }

// isOffline takes any rule against an address for one against all, since the operator's hosts are names.
func (c *createRequest) isOffline() bool { return isFalse(c.Internet) || len(c.Network.DenyOut) > 0 }

func (d *door) cpus() int { return int(math.Ceil(d.engine.Limits().CPUs)) }

// checkResources refuses what a sandbox with memoryMB can't have.
func (d *door) checkResources(asked resources, memoryMB int) error {
	if asked.CPUs > d.cpus() {
		return unsupported("cpuCount is %d, and this server gives a sandbox %d (limits.cpus)", asked.CPUs, d.cpus())
	} else if asked.MemoryMB > memoryMB {
		return unsupported("memoryMB is %d, and a sandbox keeps the %d that it was first created with", asked.MemoryMB, memoryMB)
	}
	return nil
}

// seconds checks a length of time, and gives the default for none.
func (d *door) seconds(field string, n *int) (time.Duration, error) {
	most := d.engine.Limits().MaxIdleTimeout
	if n == nil {
		return min(defaultTimeout, most), nil
	} else if *n < 0 || *n > int(most.Seconds()) {
		return 0, fault.Invalid.Errorf("%s is %d seconds, and must be between 0 and this server's ceiling of %.0f (limits.max_idle_timeout)", field, *n, most.Seconds())
	}
	return time.Duration(*n) * time.Second, nil
}

// timeout is how long a sandbox is to run that starts or resumes. Zero is the default, or it would end at once.
func (d *door) timeout(n *int) (time.Duration, error) {
	if n != nil && *n == 0 {
		n = nil
	}
	return d.seconds("timeout", n)
}

func (d *door) newNote(c *createRequest) (note, error) {
	n := note{
		Template: cmp.Or(c.Template, templates[0]), Metadata: c.Metadata, Env: c.Env, Started: now(), RetentionSeconds: c.Retention,
		Lifecycle: lifecycle{Pause: c.AutoPause, Reboot: isFalse(c.AutoPauseMemory), Resume: c.AutoResume.Enabled},
	}
	metadata, _ := json.Marshal(c.Metadata) // strings
	switch {
	case c.MCP != nil || len(c.IAM)+len(c.Volumes)+len(c.Network.Rules)+len(c.Network.EgressProxy) > 0:
		return n, unsupported("a Glovebox sandbox has no MCP gateway, identity, volumes, network rules or egress proxy of its own")
	case len(metadata) > maxMetadataBytes:
		return n, fault.TooLarge.Errorf("metadata takes %d bytes, above the limit of %d", len(metadata), maxMetadataBytes)
	}
	timeout, errTimeout := d.timeout(c.Timeout)
	_, errRetention := d.seconds("pausedRetentionSeconds", c.Retention)
	n.runFor(timeout)
	return n, cmp.Or(errTimeout, errRetention, engine.Setup{Env: c.Env}.Check())
}

func (d *door) create(w http.ResponseWriter, r *http.Request) error {
	var request createRequest
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	n, err := d.newNote(&request)
	if err != nil {
		return err
	}
	create := d.createFromSnapshot
	if slices.Contains(templates, n.Template) {
		create = d.createEmpty
	}
	s, err := create(r.Context(), &request, n)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusCreated, d.connection(s))
}

func (d *door) createEmpty(ctx context.Context, c *createRequest, n note) (*sandbox, error) {
	if err := d.checkResources(c.resources, c.MemoryMB); err != nil {
		return nil, err
	}
	session, err := d.engine.CreateSession(ctx, callerOf(ctx), engine.SessionOptions{
		Sandbox:     engine.Sandbox{MemoryMB: c.MemoryMB, Home: true, Offline: c.isOffline()},
		IdleTimeout: d.engine.Limits().MaxIdleTimeout, Label: name, Terms: n.terms(),
	})
	if err != nil {
		return nil, err
	}
	s, _ := sandboxOf(ctx, session)
	return s, nil
}

func (d *door) createFromSnapshot(ctx context.Context, c *createRequest, n note) (*sandbox, error) {
	source, err := d.findSnapshot(ctx, n.Template)
	if err != nil {
		return nil, err
	}
	n.Env, n.LaterEnv, n.Contexts = merged(source.Env, c.Env), merged(source.LaterEnv, c.Env), source.Contexts
	if err := cmp.Or(d.checkResources(c.resources, source.info.MemoryMB), engine.Setup{Env: n.Env}.Check()); err != nil {
		return nil, err
	}
	return source.branch(ctx, n, c.isOffline())
}

// branch copies the sandbox or snapshot into a new one that n describes.
func (s *sandbox) branch(ctx context.Context, n note, offline bool) (*sandbox, error) {
	session, err := s.session.BranchAs(ctx, engine.BranchOptions{Terms: n.terms(), Offline: offline})
	if err != nil {
		return nil, err
	}
	branch, _ := sandboxOf(ctx, session)
	if s.Snapshot != nil && s.Reboots {
		if err := branch.reboot(ctx); err != nil {
			session.Close()
			return nil, err
		}
	}
	return branch, nil
}

func (d *door) fork(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	request := struct {
		Count   int
		Timeout *int
	}{Count: 1}
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	timeout, err := d.timeout(request.Timeout)
	if err != nil {
		return err
	} else if request.Count < 1 || request.Count > maxForks {
		return fault.Invalid.Errorf("count is %d, and must be between 1 and %d", request.Count, maxForks)
	}
	var forks []map[string]any
	for range request.Count {
		n := s.note
		n.Started = now()
		n.runFor(timeout)
		if fork, err := s.branch(r.Context(), n, false); err != nil {
			forks = append(forks, map[string]any{"error": failureOf(httpkit.Explain(r.Context(), err))})
		} else {
			forks = append(forks, map[string]any{"sandbox": d.connection(fork)})
		}
	}
	return httpkit.WriteJSON(w, http.StatusCreated, forks)
}
