package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
)

// bar shows how much of a job is done, its current stage and speed, and the time left, if standard error is a terminal.
type bar struct {
	mu      sync.Mutex
	current *progressbar.ProgressBar
	pace    pace
}

// barSteps is the length of a whole bar. It stays one step short of that, as a full bar shows nothing more.
const barSteps = 1000

func (b *bar) show(p job.Progress) {
	if p.Tasks == 0 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current == nil {
		b.current = progressbar.NewOptions64(barSteps,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(16), progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionThrottle(80*time.Millisecond))
	}
	b.current.Describe(b.pace.describe(p, time.Now()))
	_ = b.current.Set64(int64(p.Share() * (barSteps - 1)))
}

func (b *bar) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current != nil {
		_ = b.current.Clear()
	}
	b.current = nil
}

// pace measures the speed of the current stage.
type pace struct {
	first job.Progress // that was seen of the stage
	seen  time.Time
}

// describe returns the text beside the bar. A transfer has no scheduler to estimate its end, so its speed does.
func (c *pace) describe(p job.Progress, now time.Time) string {
	if p.Stage != c.first.Stage || p.Name != c.first.Name {
		c.first, c.seen = p, now
	}
	text, left := fmt.Sprintf("%d/%d %.24s", p.Stage, p.Stages, p.Name), p.Left
	if tasks, seconds := float64(p.Done-c.first.Done), now.Sub(c.seen).Seconds(); tasks > 0 && seconds > 0 {
		if speed := p.Bytes * tasks / float64(p.Tasks) / seconds; speed >= 1<<20 {
			text += fmt.Sprintf(", %s/s", client.Bytes(speed))
		}
		if p.Fraction == 0 {
			left = (1 - p.Share()) * float64(int64(p.Stages)*p.Tasks) * seconds / tasks
		}
	}
	if left > 0 {
		text += ", " + timeLeft(left)
	}
	return text
}

func timeLeft(seconds float64) string {
	const longest = 1e9 // that fits a Duration
	return fmt.Sprint(time.Duration(min(seconds+0.999, longest))*time.Second, " left")
}
