package job

import (
	"crypto/sha256"
	"encoding/json"
	"runtime"
	"sync"
	"weak"

	"outcore/internal/exec"
	"outcore/ops"
)

// plans has the plans that this process is using, by the hash of their requests. Its client, its scheduler and its worker
// then hold one copy of a job's plan between them, which does not change once it is made.
var plans = struct {
	sync.Mutex // is held while planning too, so that only one job at a time takes the memory for that
	inUse      map[[sha256.Size]byte]sharedPlan
}{inUse: map[[sha256.Size]byte]sharedPlan{}}

type sharedPlan struct {
	plan    weak.Pointer[exec.Plan]
	results []ops.Result
}

// Compile returns the job's plan, given the facts so far.
func (s *Spec) Compile(facts []int64) (*exec.Plan, []ops.Result, error) {
	key, err := s.planKey(facts)
	if err != nil {
		return nil, nil, err
	}
	plans.Lock()
	defer plans.Unlock()
	if plan := plans.inUse[key].plan.Value(); plan != nil {
		return plan, plans.inUse[key].results, nil
	}
	plan, results, err := ops.Compile(s.Request(facts))
	if err == nil {
		share(key, plan, results)
	}
	return plan, results, err
}

// Offer lets Compile return the job's first plan, which the caller made while it completed the spec.
func (s *Spec) Offer(plan *exec.Plan, results []ops.Result) error {
	key, err := s.planKey(nil)
	if err == nil {
		plans.Lock()
		defer plans.Unlock()
		share(key, plan, results)
	}
	return err
}

func (s *Spec) planKey(facts []int64) ([sha256.Size]byte, error) {
	text, err := json.Marshal([]any{s, append([]int64{}, facts...)})
	return sha256.Sum256(text), err
}

// share is called with the lock held.
func share(key [sha256.Size]byte, plan *exec.Plan, results []ops.Result) {
	plans.inUse[key] = sharedPlan{weak.Make(plan), results}
	runtime.AddCleanup(plan, func(key [sha256.Size]byte) {
		plans.Lock()
		defer plans.Unlock()
		if plans.inUse[key].plan.Value() == nil {
			delete(plans.inUse, key)
		}
	}, key)
}
