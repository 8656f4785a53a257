package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
)

// Key is an idempotency key and the request that came with it, both as hashes.
type Key struct{ ID, Request string }

// NewKey returns the Key for a client's text, or the zero Key for none.
func NewKey(text string, request []byte) Key {
	if text == "" {
		return Key{}
	}
	return Key{fmt.Sprintf("%.20x", sha256.Sum256([]byte(text))), fmt.Sprintf("%.20x", sha256.Sum256(request))}
}

var (
	// ErrKeyReused says that an idempotency key has made a job of another request.
	ErrKeyReused = errors.New("the idempotency key has been used for a different request")
	errClaimed   = errors.New("another submission has the idempotency key")
)

// claimPatience is how long after a claim its job may take to appear, before the claimant is taken to have died.
const claimPatience = 10 * time.Second

// claim ties a key to a job that is about to be recorded.
func (s *Session) claim(ctx context.Context, key Key, id string) error {
	if key == (Key{}) {
		return nil
	}
	_, err := s.records.Claims.Put(ctx, key.ID, job.Claim{Job: id, Request: key.Request}, kv.Absent)
	if errors.Is(err, kv.ErrConflict) {
		return errClaimed
	}
	return err
}

// unclaim frees a key, if it is tied to a job whose submission has failed.
func (s *Session) unclaim(ctx context.Context, key Key, id string) error {
	if key == (Key{}) {
		return nil
	}
	claim, at, err := s.records.Claims.Get(ctx, key.ID)
	if err == nil && claim.Job == id {
		err = s.records.Claims.Delete(ctx, key.ID, at)
	}
	if errors.Is(err, kv.ErrMissing) || errors.Is(err, kv.ErrConflict) {
		return nil
	}
	return err
}

// claimed returns the job that a key has made, or nil.
func (s *Session) claimed(ctx context.Context, key Key) (*Job, error) {
	for began := time.Now(); key != (Key{}); {
		claim, _, err := s.records.Claims.Get(ctx, key.ID)
		switch {
		case errors.Is(err, kv.ErrMissing):
			return nil, nil
		case err != nil:
			return nil, err
		case claim.Request != key.Request:
			return nil, fault.Refuse(ErrKeyReused)
		}
		if _, _, err := s.records.Get(ctx, claim.Job); !errors.Is(err, kv.ErrMissing) {
			return &Job{ID: claim.Job, unlock: func() {}}, err
		} else if time.Since(began) > claimPatience {
			return nil, s.unclaim(ctx, key, claim.Job)
		} else if !wire.Sleep(ctx, 10*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	return nil, nil
}
