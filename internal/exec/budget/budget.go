// Package budget divides a process's memory between its fixed costs and the tasks that it runs at once.
package budget

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"outcore/internal/base/direct"
	"outcore/internal/exec"
)

const (
	// Least is the smallest memory budget.
	Least = 128 << 20
	// code is the program's own pages, and heap the Go heap of NATS, badger, plans and transfers between workers.
	code = 32 << 20
	heap = 28 << 20
	// leastShare is the least memory worth giving to a thread.
	leastShare = 30 << 20
	// slotBytes is what a slot holds whatever its task: the buffers that reads go through.
	slotBytes = 2 << 20
	// mostWrites is enough bytes on their way to keep a disk busy.
	mostWrites = 32 << 20
)

// Budget is how a process spends its memory.
type Budget struct {
	Memory int64
	Slots  int         // tasks that run at once
	Task   exec.Budget // for each
}

// Default returns a quarter of the container's or machine's memory.
func Default() int64 {
	total, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return max(int64(total/4), Least)
}

// Divide gives each of up to threads slots an equal share, large enough for tasks of least bytes. A quarter of a share
// is kept back from its task for what it needs of the Go heap: codecs, and the copies of blocks that go to other machines.
func Divide(memory int64, threads int, least exec.Budget) (Budget, error) {
	if memory < Least {
		return Budget{}, fmt.Errorf("--memory %s is too small: the least is %s", humanize.IBytes(uint64(memory)), humanize.IBytes(Least))
	}
	shared := memory - memory/32 - code - heap
	for slots := min(int64(threads), shared/leastShare); slots > 0; slots-- {
		if task := exec.Budget(min((shared/slots-slotBytes)/4*3, int64(exec.MaxBudget))); task >= least {
			return Budget{memory, int(slots), task}, nil
		}
	}
	return Budget{}, fmt.Errorf("--memory %s is too small for this job's tasks of %s", humanize.IBytes(uint64(memory)), humanize.IBytes(uint64(least)))
}

// Enforce sets memory aside for writes that wait for the disk, and makes the garbage collector keep the Go heap to what
// that and the tasks' own memory leave.
func (b Budget) Enforce() {
	writes := min(b.Memory/32, mostWrites)
	direct.Reserve(writes)
	// Goroutines that only start a read or a write must not wait for a task to give up its processor.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), b.Slots+2))
	limit := b.Memory - b.Memory/32 - code - int64(b.Slots)*int64(b.Task+b.Task/8) // it is soft, so it has a margin
	if debug.SetMemoryLimit(limit - writes); limit >= 3*heap {
		debug.SetGCPercent(300) // the limit bounds the heap, so collecting more often would only take time
	}
}
