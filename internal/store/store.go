package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	defaultURLLifetime      = 7 * 24 * time.Hour
	defaultReplacedLifetime = time.Hour
	defaultCacheBytes       = 4 << 30
	defaultPublicURL        = "http://127.0.0.1:9385"
)

// Options configure a Store. Zero values are the defaults.
type Options struct {
	// Dir is the data directory. With a Remote it holds only temporary files.
	Dir string
	// Remote keeps the data in place of Dir, and CacheBytes of its frames are kept at hand.
	Remote     Backend
	CacheBytes int64
	// HasReplicas says that other servers share the Remote.
	HasReplicas bool

	// PublicURL is what signed URLs begin with.
	PublicURL string
	// SigningKey replaces the random key that is kept with the data.
	SigningKey  string
	URLLifetime time.Duration

	// AssetLifetime, unless zero, is how long images and files are kept.
	AssetLifetime time.Duration
	// ReplacedLifetime is how long a version of a session's file outlasts the
	// next one's arrival, if nobody fetches it.
	ReplacedLifetime time.Duration
	// MinFreeBytes is the room that is left on Dir's disk. The default depends on its size.
	MinFreeBytes int64

	// Quota holds for each API key that KeyQuotas doesn't name.
	Quota     Quota
	KeyQuotas map[string]Quota

	// SweepInterval is how often expired data is removed. Zero is never, which
	// suits a process that does one job and exits.
	SweepInterval time.Duration
	Logger        *slog.Logger
}

// Store keeps frames, assets and reports. It is safe for concurrent use, and
// any number of processes may have the same data open.
type Store struct {
	options    Options
	backend    Backend
	cache      *frameCache // nil without a Remote
	ledger     *ledger
	signingKey []byte
	publicURL  atomic.Pointer[string]
	now        func() time.Time

	// temporary maps the key of each of this process's temporary frames to a temporaryFrame.
	temporary sync.Map

	leases     leases
	announced  announcements
	unused     unusedWorkspaces
	conditions conditions

	// life ends with Close, which then waits for the sweeps and counts in background.
	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	mu      sync.Mutex
	scratch *scratch // made on first use
	closed  bool
}

// DefaultDir returns the data directory of the XDG convention.
func DefaultDir() (string, error) {
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "glovebox"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no place for the data directory (%w): set GLOVEBOX_DATA_DIR", err)
	}
	return filepath.Join(home, ".local", "share", "glovebox"), nil
}

// Open opens the data, and starts it afresh if there is none.
func Open(o Options) (*Store, error) {
	if err := o.fillDefaults(); err != nil {
		return nil, err
	}
	s := &Store{options: o, backend: disk{o.Dir}, now: time.Now}
	s.unused.most = maxUnusedWorkspaces
	place := "the data directory " + o.Dir
	if o.Remote != nil {
		s.backend, s.cache, place = o.Remote, newFrameCache(o.CacheBytes), fmt.Sprint(o.Remote)
	}
	s.life, s.stop = context.WithCancel(context.Background())
	s.ledger = newLedger(s.backend, func(work func(context.Context)) { s.background.Go(func() { work(s.life) }) })
	s.SetPublicURL(o.PublicURL)

	if err := s.load(s.life); err != nil {
		return nil, errors.Join(fmt.Errorf("can't use %s: %w", place, err), s.Close())
	}
	_, _ = s.obeysConditions(s.life) // for its warning; if this fails, the first session asks again
	if err := sweepScratch(s.stagingDir()); err != nil {
		o.Logger.Warn("temporary files of a dead process could not be removed", "error", err)
	}
	if o.SweepInterval > 0 {
		s.background.Go(func() { s.sweepRegularly(s.life) })
	}
	return s, nil
}

func (o *Options) fillDefaults() (err error) {
	if o.Dir == "" {
		if o.Dir, err = DefaultDir(); err != nil {
			return err
		}
	}
	o.PublicURL = cmp.Or(o.PublicURL, defaultPublicURL)
	o.URLLifetime = cmp.Or(o.URLLifetime, defaultURLLifetime)
	o.ReplacedLifetime = cmp.Or(o.ReplacedLifetime, defaultReplacedLifetime)
	o.CacheBytes = cmp.Or(o.CacheBytes, defaultCacheBytes)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Dir, err = filepath.Abs(o.Dir)
	return err
}

// Close stops sweeping and removes this process's temporary files.
func (s *Store) Close() error {
	s.stop()
	s.background.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.scratch
	s.scratch, s.closed = nil, true
	if held == nil {
		return nil
	}
	return held.remove()
}

// SetPublicURL sets what signed URLs begin with, for a server that learns its port late.
func (s *Store) SetPublicURL(url string) {
	url = strings.TrimRight(url, "/")
	s.publicURL.Store(&url)
}

func (s *Store) stagingDir() string { return filepath.Join(s.options.Dir, "staging") }

func (s *Store) scratchDir() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", errors.New("the store is closed")
	}
	if s.scratch == nil {
		made, err := newScratch(s.stagingDir())
		if err != nil {
			return "", ExplainFull(err)
		}
		s.scratch = made
	}
	return s.scratch.dir, nil
}
