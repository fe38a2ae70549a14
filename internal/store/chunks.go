package store

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
)

const chunksDir = "chunks/"

// MaxChunk is the size of the largest chunk.
const MaxChunk = 4 << 20

// ErrDamagedChunk says that a chunk is missing, or is not what its name says.
var ErrDamagedChunk = errors.New("a part of the session's stored state is missing or damaged")

// Chunks are the pieces of one session's state, named by their content, so that
// what has not changed is not written again. The hash is quick and not
// cryptographic: no two sessions share a chunk, so a collision harms only its author.
// It is safe for concurrent use by the process that holds the session.
type Chunks struct {
	store  *Store
	owner  Owner
	prefix string

	mu      sync.Mutex
	stored  map[string]bool   // known to be in the backend
	pending map[string]string // not stored yet, by the path of a temporary file
	recent  map[string]bool   // added since Mark
}

func chunksPrefix(o Owner, session string) string { return o.prefix() + chunksDir + session + "/" }

// Chunks returns those of a session.
func (s *Store) Chunks(o Owner, session string) *Chunks {
	return &Chunks{
		store: s, owner: o, prefix: chunksPrefix(o, session),
		stored: map[string]bool{}, pending: map[string]string{}, recent: map[string]bool{},
	}
}

func chunkName(content []byte) string {
	sum := xxh3.Hash128(content).Bytes()
	return hex.EncodeToString(sum[:])
}

// Expect notes chunks that the session's record refers to, and that are therefore stored.
func (c *Chunks) Expect(names map[string]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range names {
		c.stored[name] = true
	}
}

// Add returns the name of a chunk. If it is new, it waits on the local disk for Flush.
func (c *Chunks) Add(content []byte) (string, error) {
	name := chunkName(content)
	c.mu.Lock()
	c.recent[name] = true
	known := c.stored[name] || c.pending[name] != ""
	c.mu.Unlock()
	if known {
		return name, nil
	}
	staged, err := c.store.Stage()
	if err != nil {
		return "", err
	}
	_, err = staged.Write(content)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err = errors.Join(err, staged.Close()); err != nil || c.pending[name] != "" {
		staged.Discard()
	} else {
		c.pending[name] = staged.Name()
	}
	return name, err
}

// Has reports whether a chunk is pending, or is known to be stored.
func (c *Chunks) Has(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stored[name] || c.pending[name] != ""
}

// Read returns a chunk, in buffer if that is large enough.
func (c *Chunks) Read(ctx context.Context, name string, buffer []byte) ([]byte, error) {
	source, size, err := c.open(ctx, name)
	if err == nil {
		defer source.Close()
		buffer = slices.Grow(buffer[:0], int(min(size, MaxChunk)))[:min(size, MaxChunk)]
		_, err = io.ReadFull(source, buffer)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && chunkName(buffer) != name {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.stored, name) // so that the same content is written again
		return nil, ErrDamagedChunk
	}
	return buffer, err
}

func (c *Chunks) open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	if _, err := hex.DecodeString(name); err != nil || name == "" {
		return nil, 0, fs.ErrNotExist
	}
	c.mu.Lock()
	local := c.pending[name]
	c.mu.Unlock()
	if file, err := os.Open(local); err == nil { // or else it has just been stored
		info, err := file.Stat()
		if err != nil {
			return nil, 0, errors.Join(err, file.Close())
		}
		return file, info.Size(), nil
	}
	return c.store.backend.Open(ctx, c.prefix+name)
}

// Flush stores those of names that are pending. Unless the owner's quotas have room
// for all, it stores none, since a part of a snapshot would only take the room of others.
func (c *Chunks) Flush(ctx context.Context, names map[string]bool) error {
	c.mu.Lock()
	locals := maps.Clone(c.pending)
	c.mu.Unlock()
	maps.DeleteFunc(locals, func(name, _ string) bool { return !names[name] })

	reservations := map[string]func(stored bool){}
	for name, local := range locals {
		info, err := os.Stat(local)
		if err == nil {
			reservations[name], err = c.store.reserve(ctx, c.owner, c.prefix+name, info.Size())
		}
		if err != nil {
			delete(reservations, name)
			for _, finish := range reservations {
				finish(false)
			}
			return err
		}
	}
	var uploads errgroup.Group
	uploads.SetLimit(parallelReads)
	for name, local := range locals {
		uploads.Go(func() error { return c.upload(ctx, name, local, reservations[name]) })
	}
	return uploads.Wait()
}

func (c *Chunks) upload(ctx context.Context, name, local string, finish func(stored bool)) error {
	err := c.store.backend.Put(ctx, Upload{Key: c.prefix + name, Path: local})
	if finish(err == nil); err != nil {
		return ExplainFull(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stored[name] = true
	delete(c.pending, name)
	return ignoreMissing(os.Remove(local))
}

// Mark begins a save. What is added from now on may belong to a later state, and is spared by Forget and Prune.
func (c *Chunks) Mark() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.recent)
}

// Forget drops the pending chunks that are not live.
func (c *Chunks) Forget(live map[string]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, local := range c.pending {
		if !live[name] && !c.recent[name] {
			_ = os.Remove(local) // what stays goes with the scratch directory
			delete(c.pending, name)
		}
	}
}

// Prune deletes the stored chunks that are not live, those that a dead holder left included.
// It deletes none unless stillHeld, since those that it has found may be a new holder's.
func (c *Chunks) Prune(ctx context.Context, live map[string]bool, stillHeld func() bool) error {
	var keys []string
	var bytes int64
	err := c.store.backend.Walk(ctx, c.prefix, "", func(e Entry) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if name := path.Base(e.Key); !live[name] && !c.recent[name] {
			delete(c.stored, name)
			keys, bytes = append(keys, e.Key), bytes+e.Size
		}
		return nil
	})
	if err != nil || len(keys) == 0 || !stillHeld() {
		return err
	}
	if err = c.store.backend.Delete(ctx, keys...); err == nil {
		c.store.ledger.credit(c.owner, bytes)
	}
	return err
}
