package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	announcedPrefix = "announced/"
	// An announcement lasts to the end of an hour, so that few need to be made again.
	announcedPeriod = time.Hour
	// rereadAfter is the least time between two listings, since a stranger can cause one.
	rereadAfter = 250 * time.Millisecond
)

// Announcement lets every process find a session for a request that names neither it nor its owner.
type Announcement struct {
	Session string    `json:"session"`
	Owner   Owner     `json:"owner"`
	Until   time.Time `json:"until"`
}

// Keys are in order of expiry, so that a listing can begin at the present.
func announcedKey(until time.Time, session string) string {
	return fmt.Sprintf("%s%012x-%s", announcedPrefix, until.Unix(), session)
}

func (a Announcement) key() string { return announcedKey(a.Until, a.Session) }

// announcements are those that this process has made or read.
type announcements struct {
	mu    sync.Mutex
	byKey map[string]Announcement

	reading sync.Mutex
	read    time.Time // when the last listing began; needs reading
}

func (as *announcements) add(a Announcement) (isNew bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	if as.byKey == nil {
		as.byKey = map[string]Announcement{}
	}
	_, known := as.byKey[a.key()]
	as.byKey[a.key()] = a
	return !known
}

func (as *announcements) has(key string) bool {
	as.mu.Lock()
	defer as.mu.Unlock()
	_, known := as.byKey[key]
	return known
}

func (as *announcements) forget(which func(Announcement) bool) (keys []string) {
	as.mu.Lock()
	defer as.mu.Unlock()
	maps.DeleteFunc(as.byKey, func(key string, a Announcement) bool {
		if which(a) {
			keys = append(keys, key)
		}
		return which(a)
	})
	return keys
}

func (as *announcements) find(match func(Announcement) bool) (Announcement, bool) {
	as.mu.Lock()
	all := slices.Collect(maps.Values(as.byKey))
	as.mu.Unlock()
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i], true
	}
	return Announcement{}, false
}

// Announce returns at once. Other processes learn of it a moment later.
func (s *Store) Announce(a Announcement) {
	if a.Until = a.Until.Truncate(announcedPeriod).Add(announcedPeriod).UTC(); !s.announced.add(a) {
		return
	}
	s.background.Go(func() {
		_, err := s.replace(s.life, a.key(), a, Absent)
		if err == nil && !s.announced.has(a.key()) { // it was withdrawn meanwhile
			err = s.backend.Delete(s.life, a.key())
		}
		if err != nil && !errors.Is(err, ErrChanged) && s.life.Err() == nil {
			s.options.Logger.Warn("a session could not be announced, so its signed URLs work only on this server", "error", err)
		}
	})
}

// Withdraw returns at once. What it misses expires.
func (s *Store) Withdraw(session string) {
	if keys := s.announced.forget(func(a Announcement) bool { return a.Session == session }); keys != nil {
		s.background.Go(func() { _ = s.backend.Delete(s.life, keys...) })
	}
}

// FindAnnounced returns an announcement that match accepts. Its session may have ended.
func (s *Store) FindAnnounced(ctx context.Context, match func(Announcement) bool) (Announcement, bool, error) {
	if a, found := s.announced.find(match); found {
		return a, true, nil
	}
	err := s.readAnnounced(ctx)
	a, found := s.announced.find(match)
	return a, found, err
}

func (s *Store) readAnnounced(ctx context.Context) error {
	as, asked := &s.announced, time.Now()
	as.reading.Lock()
	defer as.reading.Unlock()
	if as.read.After(asked) {
		return nil
	}
	time.Sleep(time.Until(as.read.Add(rereadAfter)))
	as.read = time.Now()
	// Others wait for this listing, so the caller that began it can't end it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return s.backend.Walk(ctx, announcedPrefix, announcedKey(s.now(), ""), func(e Entry) error {
		if as.has(e.Key) {
			return nil
		}
		var a Announcement
		text, _, err := s.backend.Read(ctx, e.Key)
		if err == nil && json.Unmarshal(text, &a) == nil {
			as.add(a)
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func (s *Store) sweepAnnounced(ctx context.Context) error {
	now := s.now()
	s.announced.forget(func(a Announcement) bool { return a.Until.Before(now) })
	return s.backend.Walk(ctx, announcedPrefix, "", func(e Entry) error {
		if e.Key > announcedKey(now, "") {
			return nil
		}
		return s.backend.Delete(ctx, e.Key)
	})
}
