package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"outcore/internal/cluster/job"
)

// bar shows the current stage, its speed and the time left, if standard error is a terminal.
type bar struct {
	mu      sync.Mutex
	title   string
	current *progressbar.ProgressBar
}

func (b *bar) show(p job.Progress) {
	if p.Tasks == 0 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	total := max(min(p.Bytes, 1<<62), 1)
	done := int64(total * float64(p.Done) / float64(p.Tasks))
	if title := fmt.Sprintf("%d/%d %.24s", p.Stage, p.Stages, p.Name); title != b.title {
		b.remove()
		b.title, b.current = title, progressbar.NewOptions64(int64(total),
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(title), progressbar.OptionSetWidth(16),
			progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true), progressbar.OptionSetPredictTime(true),
			progressbar.OptionThrottle(80*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	_ = b.current.Set64(done)
}

func (b *bar) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remove()
}

func (b *bar) remove() {
	if b.current != nil {
		_ = b.current.Clear()
	}
	b.title, b.current = "", nil
}
