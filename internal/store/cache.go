package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"glovebox/internal/fault"
)

const (
	// cacheGrace is how long a caller has to open a path that it was given.
	cacheGrace      = time.Minute
	downloadTimeout = 15 * time.Minute
)

// frameCache keeps local copies of a remote backend's frames, for sandboxes to
// map, and drops the least recently used. It grants no access: the record is
// always read from the backend first. A nil cache is empty.
type frameCache struct {
	limit     int64
	now       func() time.Time
	downloads singleflight.Group

	mu    sync.Mutex
	files map[string]*cachedFile
	size  int64
}

type cachedFile struct {
	path string
	size int64
	used time.Time
	lent bool // its path was given to a caller, who may be about to open it
}

func newFrameCache(limit int64) *frameCache {
	return &frameCache{limit: limit, now: time.Now, files: map[string]*cachedFile{}}
}

// fetch returns the path of key's copy. Callers who miss together share one download.
func (c *frameCache) fetch(ctx context.Context, key string, download func(context.Context, string) (*Staged, error)) (string, error) {
	if path, found := c.use(key); found {
		return path, nil
	}
	finished := c.downloads.DoChan(key, func() (any, error) {
		// It must not end with the caller who happened to start it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), downloadTimeout)
		defer cancel()
		staged, err := download(ctx, key)
		if err != nil {
			return nil, err
		}
		defer staged.Discard()
		return c.add(key, staged, true)
	})
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case result := <-finished:
		path, _ := result.Val.(string)
		return path, result.Err
	}
}

func (c *frameCache) use(key string) (string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, found := c.files[key]
	if !found {
		return "", false
	}
	file.used, file.lent = c.now(), true
	c.trim(c.limit)
	return file.path, true
}

// add takes over a staged file as the copy of key.
func (c *frameCache) add(key string, staged *Staged, lent bool) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, found := c.files[key]
	if !found {
		info, err := os.Stat(staged.Name())
		if err != nil {
			return "", err
		}
		file = &cachedFile{path: staged.Name() + dataSuffix, size: info.Size()}
		if err := os.Rename(staged.Name(), file.path); err != nil {
			return "", ExplainFull(err)
		}
		c.files[key] = file
		c.size += file.size
	}
	file.used, file.lent = c.now(), file.lent || lent
	c.trim(c.limit)
	return file.path, nil
}

func (c *frameCache) trim(limit int64) {
	if c.size <= limit {
		return
	}
	oldestFirst := func(a, b string) int { return c.files[a].used.Compare(c.files[b].used) }
	for _, key := range slices.SortedFunc(maps.Keys(c.files), oldestFirst) {
		if file := c.files[key]; c.size > limit && (!file.lent || c.now().Sub(file.used) >= cacheGrace) {
			c.evict(key)
		}
	}
}

func (c *frameCache) evict(key string) {
	_ = os.Remove(c.files[key].path) // what stays goes with the scratch directory
	c.size -= c.files[key].size
	delete(c.files, key)
}

// drop removes the copies whose keys begin with prefix.
func (c *frameCache) drop(prefix string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.files {
		if strings.HasPrefix(key, prefix) {
			c.evict(key)
		}
	}
}

// clear drops every copy that no caller may be about to open.
func (c *frameCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trim(0)
}

// keys returns what the cache holds, once it is trimmed.
func (c *frameCache) keys() []string {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trim(c.limit)
	return slices.Collect(maps.Keys(c.files))
}

// download copies a frame from the bucket. Reading must work on a disk that is too
// full for writes, so there it takes the place of the other copies, and then the reserve.
func (s *Store) download(ctx context.Context, key string) (*Staged, error) {
	staged, err := s.downloadTo(ctx, key, s.Stage)
	if fault.KindOf(err) == fault.StorageFull {
		s.cache.clear()
		return s.downloadTo(ctx, key, s.stageInReserve)
	}
	return staged, err
}

func (s *Store) downloadTo(ctx context.Context, key string, stage func() (*Staged, error)) (*Staged, error) {
	object, size, err := s.backend.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	staged, err := stage()
	if err != nil {
		return nil, errors.Join(err, object.Close())
	}
	_, err = io.CopyN(staged, object, size)
	if err = errors.Join(err, object.Close()); err != nil {
		staged.Discard()
		return nil, fmt.Errorf("downloading a frame: %w", err)
	}
	return staged, nil
}
