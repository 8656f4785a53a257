package client

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"outcore/internal/cluster/wire"
	"outcore/internal/cluster/worker"
	"outcore/internal/exec"
)

// device returns that of this process, outside a cluster, for a job that asks for some mode.
func (s *Session) device(mode string) (worker.Device, error) {
	if s.engine != nil {
		return s.service.worker.Device, nil
	} else if known, opened := s.devices.Load(mode); opened {
		return known.(worker.Device), nil
	}
	choice := s.Device
	choice.Mode, choice.Warn = mode, func(cause string) { s.Notice("warning: " + cause) }
	device, err := choice.Open()
	if err == nil {
		s.devices.Store(mode, device)
	}
	return device, err
}

// preference is whether a kind of work goes to a card, and why.
type preference struct {
	kinds  []string // of the devices that get it
	reason string
}

// kindOfWork returns the one by which a stage's device is chosen.
func kindOfWork(stage *exec.Stage) exec.CardWork {
	if work := stage.CardWork(); work != exec.WholeLane {
		return work
	}
	return exec.Sorts
}

// chooseDevices decides where the stages of a plan run that have work for a card, and returns the sizes that the job
// should be planned for. No card is looked at for a job without such stages.
func (s *Session) chooseDevices(p *Planned) (sizes exec.Card) {
	p.preferences = map[exec.CardWork]preference{}
	for _, stage := range p.Plan.Stages {
		work := kindOfWork(stage)
		if p.Spec.Device == "gpu" && stage.Offloads(true) { // even a short lane is then sorted there whole
			work = cmp.Or(work, exec.Sorts)
		}
		if _, chosen := p.preferences[work]; chosen || work == exec.NoCardWork || p.Spec.Device == "cpu" {
			continue
		}
		if s.bus == nil || s.engine != nil {
			p.preferences[work] = p.ownPreference(work)
		} else {
			p.preferences[work] = p.clusterPreference()
		}
	}
	if sorts, has := p.preferences[exec.Sorts]; !has || slices.Contains(sorts.kinds, "cpu") {
		return sizes
	} else if p.workers == nil {
		return p.device.Sizes(p.Slots)
	}
	for i, w := range p.workers {
		if i == 0 {
			sizes = w.Card
		}
		if sizes.Task = min(sizes.Task, w.Card.Task); i > 0 || !w.Always && p.Spec.Device != "gpu" {
			sizes.Lane = 0 // each worker would read all of it; or that one may find its CPU quicker
		}
	}
	return sizes
}

func (p *Planned) ownPreference(work exec.CardWork) preference {
	prefers, reason := true, "it is asked for"
	if !p.device.Always && p.Spec.Device != "gpu" {
		prefers, reason = p.device.Prefers(work, p.Slots, p.Spec.Budget)
	}
	if !prefers {
		return preference{[]string{"cpu"}, reason}
	}
	return preference{[]string{p.device.Kind()}, reason}
}

func (p *Planned) clusterPreference() (chosen preference) {
	withCards := 0
	for _, w := range p.workers {
		if chosen.kinds = append(chosen.kinds, w.Device); w.Device != "cpu" {
			withCards++
		}
	}
	if chosen.reason = fmt.Sprintf("%d of %d workers have a card", withCards, len(p.workers)); withCards > 0 && p.Spec.Device != "gpu" {
		chosen.reason += ", and under auto each uses it if it measures faster than that worker's threads"
	}
	return chosen
}

// Devices returns the kinds of device that would run a stage's kernels, and why if it has work for a card.
func (p *Planned) Devices(stage *exec.Stage) (kinds, reason string) {
	work, workers := kindOfWork(stage), p.workers
	if workers == nil {
		workers = []wire.Worker{{Device: p.device.Kind(), Always: p.device.Always}}
	}
	chosen, decided := p.preferences[work]
	for i := 0; i < len(workers) && !decided; i++ {
		if w := workers[i]; p.Spec.Device != "cpu" && (w.Always || p.Spec.Device == "gpu") && stage.Offloads(true) {
			chosen.kinds = append(chosen.kinds, w.Device)
		} else {
			chosen.kinds = append(chosen.kinds, "cpu")
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(chosen.kinds))), " and "), chosen.reason
}
