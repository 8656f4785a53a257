package cuda

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"outcore/internal/exec"
)

// Card is a card, or the host build that stands in for one. It is safe for concurrent use.
type Card struct {
	// Name is the card's own name.
	Name string
	// Host says that the library is the host build.
	Host bool
	// Bytes is its memory, and Cards how many cards the machine has.
	Bytes int64
	Cards int

	*library
	number   int32
	faulted  atomic.Bool
	selfTest func() error
	// selfTestProducts is apart from that, as loading cuBLAS is slow and takes much memory. It reports whether it is there.
	selfTestProducts func() (bool, error)
	lane             heldLane
}

// Open loads the library and finds a card. It takes none of the card's memory.
func Open(number int) (*Card, error) {
	l, err := load()
	if err != nil {
		return nil, err
	}
	c, t, cards := &Card{library: l, number: int32(number), Host: l.isHost() != 0}, new(text), int32(0)
	if l.describe(c.number, &cards, &c.Bytes, t) != done {
		return nil, fmt.Errorf("there is no usable GPU card %d: %v", number, t)
	}
	c.Name, c.Cards = t.String(), int(cards)
	c.selfTest = sync.OnceValue(func() error { return c.test(testKernels) })
	c.selfTestProducts = sync.OnceValues(func() (there bool, err error) {
		err = c.test(func(s *Session) (err error) {
			there, err = testProducts(s)
			return err
		})
		return there, err
	})
	return c, nil
}

// Kind is what a job's summary calls the card.
func (c *Card) Kind() string {
	if c.Host {
		return "gpu (host build)"
	}
	return "gpu"
}

// Faulted reports whether a kernel has failed or been wrong. A card stays so until the process restarts.
func (c *Card) Faulted() bool { return c.faulted.Load() }

// SelfTest runs the self-test, unless that has been done, and returns its outcome.
func (c *Card) SelfTest() error { return c.selfTest() }

// fault marks the card, and returns the error for that.
func (c *Card) fault(format string, args ...any) error {
	c.faulted.Store(true)
	return fmt.Errorf("%w: %s", exec.ErrDevice, fmt.Sprintf(format, args...))
}

// Free returns the bytes of the card's memory that no process has.
func (c *Card) Free() (free int64, err error) {
	if t := new(text); c.freeBytes(c.number, &free, t) != done {
		return 0, fmt.Errorf("starting GPU card %d: %v", c.number, t)
	}
	return free, nil
}

// Sessions divides some bytes of the card's memory, or with 0 half of what is free, between sessions. It fails if the
// card fails its self-test.
func (c *Card) Sessions(count int, memory int64) (sessions []*Session, err error) {
	if err = c.selfTest(); err == nil && memory == 0 {
		memory, err = c.Free()
		memory /= 2
	}
	for len(sessions) < count && err == nil {
		var s *Session
		if s, err = c.session(memory / int64(count)); err == nil {
			if sessions = append(sessions, s); c.Host {
				s.callsToFault, _ = strconv.Atoi(os.Getenv("OUTCORE_GPU_HOST_FAULT"))
			}
		}
	}
	if err != nil {
		for _, s := range sessions {
			s.Close()
		}
		return nil, err
	}
	return sessions, nil
}

func (c *Card) session(pool int64) (*Session, error) {
	s, t := &Session{card: c}, new(text)
	if c.open(c.number, pool, &s.handle, t) != done {
		return nil, fmt.Errorf("reserving %d MiB on the GPU: %v; lower --gpu-memory", pool>>20, t)
	}
	return s, nil
}
