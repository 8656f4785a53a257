package worker

import (
	"fmt"

	"outcore/gpu"
	"outcore/internal/cluster/execute"
	"outcore/internal/exec"
)

// Choice is the flags that pick a worker's device.
type Choice struct {
	Mode   string // auto, cpu or gpu
	Card   int
	Memory int64 // of the card; 0 for the default
}

// Device is a worker's card. The zero value is the CPU alone.
type Device struct {
	// Always says that the worker was told to use the card, and so sends it every kernel.
	Always bool
	card   *gpu.Card
	memory int64
}

// Open finds the card. In the mode auto, having none is no error, and the host build does not count as one.
func (c Choice) Open() (Device, error) {
	if c.Mode == "cpu" {
		return Device{}, nil
	}
	card, err := gpu.Open(c.Card)
	if c.Mode != "gpu" && (err != nil || card.Host) {
		return Device{}, nil //nolint:nilerr // having no card is no error here
	} else if err != nil {
		return Device{}, fmt.Errorf("--device gpu: %w", err)
	}
	return Device{c.Mode == "gpu", card, c.Memory}, nil
}

// Kind returns what runs the worker's kernels now.
func (d Device) Kind() string {
	if d.card == nil || d.card.Faulted() {
		return "cpu"
	}
	return d.card.Kind()
}

// equip gives each slot a session on the card.
func (d *Device) equip(slots execute.Slots) (release func(), err error) {
	var sessions []*gpu.Session
	if d.card != nil {
		if sessions, err = d.card.Sessions(cap(slots), d.memory); err != nil && !d.Always {
			d.card, err = nil, nil // another process has the card's memory
		}
	}
	for _, session := range sessions {
		slot := <-slots
		slot.Device = session
		slots <- slot
	}
	return func() {
		for _, session := range sessions {
			session.Close()
		}
	}, err
}

// offload returns how a task of a job that asked for some mode uses the slot's session.
func (w *Worker) offload(slot *execute.Slot, mode string) exec.Offload {
	if mode == "cpu" || w.Device.Kind() == "cpu" {
		return exec.Offload{}
	}
	return exec.Offload{Device: slot.Device, Always: w.Device.Always || mode == "gpu"}
}

// deviceOf returns what ran a task's kernels.
func (w *Worker) deviceOf(t *execute.Task) string {
	if t.DeviceFault != nil {
		w.Log.Warn("using the CPU until this worker restarts", "error", t.DeviceFault)
	}
	if t.Offload.Used {
		return w.Device.card.Kind()
	}
	return "cpu"
}
