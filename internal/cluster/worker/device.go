package worker

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"outcore/internal/base/host"
	"outcore/internal/cluster/execute"
	"outcore/internal/exec"
	"outcore/internal/exec/budget"
	"outcore/internal/exec/cuda"
)

// AllCards stands for every card of the machine.
const AllCards = -1

// Choice is the flags that pick a worker's device.
type Choice struct {
	Mode   string // auto, cpu or gpu
	Cards  []int  // their numbers, or AllCards; nil for the first
	Memory int64  // of each card; 0 for the default
	// Warn, if not nil, is told why a card is no longer used.
	Warn func(string)
}

// Device is a worker's cards. They are looked for, tested, measured and given memory only as far as stages need them.
// The zero value is the CPU alone. Copies share their state, and are safe for concurrent use.
type Device struct {
	// Always says that the worker was told to use the cards, and so sends them every kernel.
	Always bool
	*cards
}

type cards struct {
	Choice
	find  func() error
	found atomic.Pointer[[]*cuda.Card]
	warn  sync.Once

	mu       sync.Mutex
	failure  error           // of reserving memory
	sessions []*cuda.Session // that no slot has yet
	opened   []*cuda.Session
	rates    map[exec.CardWork]cuda.Rates
}

// Open returns the device. In the mode gpu, that must have cards which pass their self-test.
func (c Choice) Open() (Device, error) {
	if c.Mode == "cpu" {
		return Device{}, nil
	}
	d := Device{c.Mode == "gpu", &cards{Choice: c, rates: map[exec.CardWork]cuda.Rates{}}}
	d.find = sync.OnceValue(d.openCards)
	if !d.Always {
		return d, nil
	}
	err := d.find()
	for _, card := range d.all() {
		err = errors.Join(err, card.SelfTest())
	}
	if err != nil {
		return Device{}, fmt.Errorf("--device gpu: %w", err)
	}
	return d, nil
}

func (c *cards) openCards() error {
	numbers := c.Cards
	if len(numbers) == 0 || numbers[0] == AllCards {
		numbers = []int{0}
	}
	var all []*cuda.Card
	for i := 0; i < len(numbers); i++ {
		card, err := cuda.Open(numbers[i])
		if err != nil {
			return err
		} else if card.Host && c.Mode != "gpu" && os.Getenv("OUTCORE_GPU_HOST_AUTO") == "" {
			return errors.New("the GPU library is the host build")
		}
		if all = append(all, card); slices.Contains(c.Cards, AllCards) && i+1 < card.Cards {
			numbers = append(numbers, i+1)
		}
	}
	c.found.Store(&all)
	return nil
}

// Find looks for the cards, which takes none of their memory. Having none is no error.
func (d Device) Find() {
	if d.cards != nil {
		_ = d.find()
	}
}

// all returns the cards that have been found, or none if any has failed.
func (c *cards) all() []*cuda.Card {
	if c == nil || c.found.Load() == nil || slices.ContainsFunc(*c.found.Load(), (*cuda.Card).Faulted) {
		return nil
	}
	return *c.found.Load()
}

// Kind returns what runs the worker's kernels, as far as is known by now.
func (d Device) Kind() string {
	if all := d.all(); all != nil {
		return all[0].Kind()
	}
	return "cpu"
}

// sharers returns how many of some slots share a card.
func (c *cards) sharers(slots int) int { return (slots-1)/max(len(c.all()), 1) + 1 }

// Sizes returns what a plan may count on. Half of a card's share is for tasks, and half for a whole lane.
func (d Device) Sizes(slots int) (sizes exec.Card) {
	for i, card := range d.all() {
		half := cmp.Or(d.Memory, card.Bytes/2) / 2
		if i == 0 || cuda.LaneBytes(half) < sizes.Lane {
			sizes = exec.Card{Task: half / int64(d.sharers(slots)), Lane: cuda.LaneBytes(half)}
		}
	}
	return sizes
}

// taskPools is how many times a task's memory its session has use for.
const taskPools = 8

// reserve opens a session for each of some slots, on the cards in turn, unless that has been tried. The caller holds mu.
func (c *cards) reserve(slots int, budget exec.Budget) error {
	if c.failure != nil || c.opened != nil {
		return c.failure
	}
	all, count := c.all(), c.sharers(slots)
	ofCards := make([][]*cuda.Session, len(all))
	for i, card := range all {
		free, err := card.Free()
		half := cmp.Or(c.Memory, min(card.Bytes, free*3/2)/2) / 2
		if err == nil {
			ofCards[i], err = card.Sessions(count, min(half, taskPools*int64(budget)*int64(count)))
		}
		if c.opened = append(c.opened, ofCards[i]...); err != nil {
			c.failure = err
			return err
		}
		card.AllowLane(half)
	}
	for i := range count * len(all) {
		c.sessions = append(c.sessions, ofCards[i%len(all)][i/len(all)])
	}
	return nil
}

// start reserves the cards' memory at once if the worker was told to use them.
func (d Device) start(b budget.Budget) error {
	if !d.Always {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reserve(b.Slots, b.Task)
}

// close frees the cards' memory, once no task runs.
func (d Device) close() {
	if d.cards == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.opened {
		s.Card().AllowLane(0)
		s.Close()
	}
	d.opened, d.sessions = nil, nil
}

// giveUp says once why the CPU does the work from now on.
func (c *cards) giveUp(cause error) {
	c.warn.Do(func() {
		if c.Warn != nil {
			c.Warn(fmt.Sprintf("using the CPU until this process restarts: %v", cause))
		}
	})
}

// session returns a slot's session, or nil if there is no card to use.
func (d Device) session(slot *execute.Slot, slots int) *cuda.Session {
	if d.Find(); d.all() == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.reserve(slots, exec.Budget(len(slot.Memory))); err != nil {
		d.giveUp(err)
		return nil
	} else if slot.Device == nil && len(d.sessions) > 0 {
		d.sessions[0].UseArena(slot.Memory)
		slot.Device, d.sessions = d.sessions[0], d.sessions[1:]
	}
	s, _ := slot.Device.(*cuda.Session)
	return s
}

// measure returns the rates of a kind of work, which it measures the first time, in some free memory.
func (d Device) measure(s *cuda.Session, work exec.CardWork, memory []byte, slots int) (r cuda.Rates, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r, known := d.rates[work]
	if !known && work == exec.Products {
		r, err = s.ProductRates(memory, d.sharers(slots))
	} else if !known {
		r, err = s.SortRates(memory, d.sharers(slots))
	}
	if d.rates[work] = r; err != nil {
		d.giveUp(err)
	}
	return r, err
}

// Prefers reports whether the mode auto gives the cards a kind of work, and why, for a process that has some slots. It
// is for a planner, and has a session and memory of its own for a moment.
func (d Device) Prefers(work exec.CardWork, slots int, budget exec.Budget) (prefers bool, reason string) {
	if d.cards == nil {
		return false, "the worker has --device cpu"
	} else if err := d.find(); err != nil {
		return false, err.Error()
	} else if d.all() == nil {
		return false, "the GPU has failed"
	}
	d.mu.Lock()
	r, known := d.rates[work]
	d.mu.Unlock()
	if !known {
		var err error
		if r, err = d.measureApart(work, slots, min(int64(budget), 32<<20)); err != nil {
			d.giveUp(err)
			return false, err.Error()
		}
	}
	rate := func(x float64) string { return humanize.SIWithDigits(x, 1, "B/s") }
	if work == exec.Products {
		rate = func(x float64) string { return humanize.SIWithDigits(x, 1, "FLOP/s") }
	}
	return r.Card > r.CPU, fmt.Sprintf("%s %s at %s with its transfers, and %d threads at %s", d.all()[0].Name, work, rate(r.Card), d.sharers(slots), rate(r.CPU))
}

func (d Device) measureApart(work exec.CardWork, slots int, bytes int64) (cuda.Rates, error) {
	memory, err := host.Allocate(bytes)
	if err != nil {
		return cuda.Rates{}, err
	}
	defer host.Free(memory)
	sessions, err := (*d.found.Load())[0].Sessions(1, min(cmp.Or(d.Memory, taskPools*bytes), taskPools*bytes))
	if err != nil {
		return cuda.Rates{}, err
	}
	defer sessions[0].Close()
	sessions[0].UseArena(memory)
	return d.measure(sessions[0], work, memory, slots)
}

// offload returns how a task of a job that asked for some mode uses the slot, whose memory is still free.
func (w *Worker) offload(slot *execute.Slot, stage *exec.Stage, mode string) exec.Offload {
	always, work := w.Device.Always || mode == "gpu", stage.CardWork()
	if mode == "cpu" || w.Device.cards == nil || !always && work == exec.NoCardWork {
		return exec.Offload{}
	}
	s := w.Device.session(slot, w.Budget.Slots)
	if s == nil {
		return exec.Offload{}
	} else if !always && work != exec.WholeLane {
		if r, err := w.Device.measure(s, work, slot.Memory, w.Budget.Slots); err != nil || r.Card <= r.CPU {
			return exec.Offload{}
		}
	}
	return exec.Offload{Device: s, Always: always}
}

// deviceOf returns what ran a task's kernels.
func (w *Worker) deviceOf(t *execute.Task) string {
	if t.DeviceFault != nil {
		w.Device.giveUp(t.DeviceFault)
	}
	if s, is := t.Offload.Device.(*cuda.Session); is && t.Offload.Used {
		return s.Card().Kind()
	}
	return "cpu"
}
