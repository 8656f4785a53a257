package scheduler

import (
	"fmt"
	"slices"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/ops"
)

// compiled is the plan that a job's spec gives with some facts.
type compiled struct {
	plan        *exec.Plan
	results     []ops.Result
	facts       []int64
	fingerprint exec.Fingerprint
}

func (d *driver) compile(facts []int64) (c compiled, err error) {
	spec := &d.record.Spec
	if c.plan, c.results, err = spec.Compile(facts); err == nil {
		err = spec.Check(c.plan)
	}
	if err != nil {
		return c, jobError{fault.Refuse(err)}
	}
	c.facts, c.fingerprint = facts, exec.FingerprintOf(c.plan)
	return c, nil
}

// takeUp gives the run its first plan. A job that another build has planned differently begins again, without its
// facts, as they may be the answers to other questions.
func (d *driver) takeUp() error {
	c, err := d.compile(d.record.Facts)
	unplanned := d.record.Plan == "" && d.record.Protocol == job.Protocol
	same := err == nil && c.fingerprint.Plan == d.record.Plan && d.record.Protocol == job.Protocol
	if !same && !unplanned {
		d.Log.Warn(fmt.Sprintf("job %s was begun by a build of outcore that plans it differently, so it begins again", d.record.ID))
		if err := d.restart(); err != nil {
			return err
		}
		c, err = d.compile(nil)
	}
	if err != nil {
		return err
	}
	return d.adopt(c)
}

// restart takes the job back to its beginning.
func (d *driver) restart() error {
	err := d.save((*job.Record).Restart)
	if err == nil {
		d.resumeAccounts()
	}
	return err
}

// grow follows a partial plan that is complete with the plan that its answers lead to.
func (d *driver) grow() error {
	facts, err := d.answers()
	if err != nil {
		return err
	}
	c, err := d.compile(facts)
	if err != nil {
		return err
	}
	isOutput := func(s *exec.Stage) bool { return s.Role == exec.Outputs }
	if slices.ContainsFunc(d.plan.Stages[d.common(c):], isOutput) { // what it wrote does not fit the longer plan
		d.compiled = compiled{}
		if err := d.restart(); err != nil {
			return err
		}
	}
	return d.adopt(c)
}

// answers returns the job's facts, followed by the answers to all that its complete plan asked besides.
func (d *driver) answers() ([]int64, error) {
	answers := map[int]int64{}
	d.step(func(*machine) {
		for _, planned := range d.plan.Stages {
			if planned.Role == exec.Probes && planned.Index >= len(d.facts) {
				var answer [1]int64
				copy(strided.BytesOf(answer[:]), d.run.stages[planned.ID].elements)
				answers[planned.Index] = answer[0]
			}
		}
	})
	facts := slices.Clone(d.facts)
	for range max(len(answers), 1) {
		answer, asked := answers[len(facts)]
		if !asked {
			return nil, jobError{fmt.Errorf("internal error: a partial plan does not ask for fact %d", len(facts))}
		}
		facts = append(facts, answer)
	}
	return facts, nil
}

// common returns how many stages another plan has in common with the present one, from the first.
func (d *driver) common(c compiled) (count int) {
	ours, theirs := d.fingerprint.Stages, c.fingerprint.Stages
	for count < min(len(ours), len(theirs)) && ours[count] == theirs[count] {
		count++
	}
	return count
}

// Stages that run ahead of their turn may add this share to a plan's scratch disk, or aheadFloor bytes if that is more.
const (
	aheadShare = 1.0 / 8
	aheadFloor = 128 << 20
)

// adopt records a plan as the job's, and gives the run the stages that are new.
func (d *driver) adopt(c compiled) (err error) {
	kept := d.common(c)
	d.nameStages(c.plan, kept)
	if d.record.Plan == "" && d.record.Restarts > 0 {
		err = d.clearAway()
	}
	if err == nil && d.plan == nil {
		err = d.beginOutputs()
	}
	if err == nil && d.record.Plan != c.fingerprint.Plan {
		err = d.save(func(r *job.Record) { r.Plan, r.Facts = c.fingerprint.Plan, c.facts })
	}
	if err != nil {
		return err
	}
	d.compiled, d.asked = c, map[*worker]error{}
	home, err := d.homes()
	if err != nil {
		return err
	}
	var added []*stage
	for _, planned := range d.plan.Stages[kept:] {
		added = append(added, d.newStage(planned))
	}
	aheadLimit := max(d.plan.Scratch()*aheadShare, aheadFloor)
	d.step(func(m *machine) {
		m.suspend(d.run)
		d.run.plan, d.run.stages = c.fingerprint.Plan, append(d.run.stages[:kept], added...)
		d.run.partial, d.run.home, d.run.aheadLimit = d.plan.Partial, home, aheadLimit
	})
	return nil
}

// nameStages tells the profile of a plan that keeps some stages of the present one.
func (d *driver) nameStages(plan *exec.Plan, kept int) {
	names := map[*exec.Stage]string{}
	for _, planned := range plan.Stages[kept:] {
		if planned.Leader() == planned {
			names[planned] = job.StageName(planned)
		}
	}
	d.step(func(*machine) {
		if d.plan != nil {
			d.run.profile.truncate(kept)
		}
		for planned, name := range names {
			s := d.run.profile.stage(planned.ID)
			s.Name, s.Planned = name, planned.Tasks()
		}
	})
}

// clearAway deletes the half-written outputs of a job that begins again. Its record has no plan until that is done,
// so a later driver does it again.
func (d *driver) clearAway() error {
	if err := d.broadcast(d.command(wire.Pause)); err != nil {
		return err
	}
	if err := d.sendForDrafts(wire.Discard); err != nil {
		return err
	}
	d.warn("sweeping", d.sweep())
	return nil
}

func (d *driver) beginOutputs() error {
	for _, o := range d.record.Spec.Outputs {
		if o.Version != "" {
			if err := d.Books.Catalog.Begin(d.ctx, o.Tensor, o.Version); err != nil {
				return err
			}
		}
	}
	return nil
}

// newStage returns the state of a planned stage. Of the stages that share a scan only the leader has tasks, which stand
// for them all.
func (d *driver) newStage(planned *exec.Stage) *stage {
	if planned.Leader() != planned {
		return &stage{id: planned.ID, spill: true}
	}
	s := &stage{
		id: planned.ID, tasks: planned.Tasks(), holders: make([]int32, planned.Tasks()),
		spill: planned.OnlySpills(), inline: planned.Role == exec.Probes || planned.Role == exec.Reports,
	}
	read, written := planned.Traffic()
	s.bytes, s.taskWeight = max(read, written), taskWeight(planned, read)
	s.racing = true
	for _, member := range planned.Together() {
		if member.Role == exec.Outputs && d.record.Spec.Outputs[member.Index].Version == "" {
			s.racing = false // a late writer could spoil a file that has been published
		}
		for _, id := range member.After {
			s.after = append(s.after, d.plan.Stages[id].Leader().ID)
		}
		if member.Role == exec.Spills && s.tasks > 0 {
			s.taskBytes += member.Written() / float64(s.tasks)
		}
	}
	slices.Sort(s.after)
	s.after = slices.Compact(s.after)
	if planned.Role == exec.Probes && planned.Index < len(d.facts) {
		s.finish(0, 1)
	}
	return s
}
