package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"glovebox/internal/fault"
)

const (
	turnsDir   = "turns/"
	turnPrefix = "turn_"
)

func (w Workspace) turnsPrefix() string { return w.Owner.prefix() + turnsDir + w.instance() + "/" }

// NewTurnID returns an id that sorts after those of earlier turns.
func (s *Store) NewTurnID() string {
	return NewID(fmt.Sprintf("%s%0*x", turnPrefix, timeDigits, s.now().UnixNano()))
}

// BeginTurn stores a turn of w as JSON, if the quotas have room for it.
func (s *Store) BeginTurn(ctx context.Context, w Workspace, id string, turn any) error {
	finish, err := s.reserveJSON(ctx, w.Owner, w.turnsPrefix()+id, turn)
	if err != nil {
		return err
	}
	err = s.PutTurn(ctx, w, id, turn)
	finish(err == nil)
	return err
}

// PutTurn replaces a turn. It takes no notice of quotas, since the model has been paid for by now.
func (s *Store) PutTurn(ctx context.Context, w Workspace, id string, turn any) error {
	return s.putBesideRecord(ctx, w, id, turn)
}

func (s *Store) putBesideRecord(ctx context.Context, w Workspace, name string, value any) error {
	staged, err := s.stageInReserve()
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := json.NewEncoder(staged).Encode(value); err != nil {
		return ExplainFull(err)
	}
	key := w.turnsPrefix() + name
	if err := s.backend.Put(ctx, Upload{Key: key, Path: staged.Name()}); err != nil {
		return ExplainFull(err)
	}
	// A deletion removes the record and then the turns, so one of the two sees the other.
	if _, err = s.ReloadWorkspace(ctx, w); fault.KindOf(err) == fault.NotFound {
		return errors.Join(err, s.backend.Delete(ctx, key))
	}
	return err
}

// Turns visits w's turns, the oldest first.
func Turns[T any](ctx context.Context, s *Store, w Workspace, visit func(T) error) error {
	return visitBesideRecord(ctx, s, w, turnPrefix, visit)
}

func visitBesideRecord[T any](ctx context.Context, s *Store, w Workspace, namePrefix string, visit func(T) error) error {
	return s.backend.Walk(ctx, w.turnsPrefix(), "", func(e Entry) error {
		if !strings.HasPrefix(e.Key, w.turnsPrefix()+namePrefix) {
			return nil
		}
		text, _, err := s.backend.Read(ctx, e.Key)
		if err != nil {
			return ignoreMissing(err)
		}
		var value T
		if json.Unmarshal(text, &value) != nil {
			return s.passOver(fmt.Errorf("%w: %s", errDamaged, e.Key))
		}
		return visit(value)
	})
}
