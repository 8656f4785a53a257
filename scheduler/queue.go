package scheduler

import (
	"slices"
	"time"
)

// queue is tasks in order, as runs of a first and one past the last.
type queue struct {
	runs  [][2]int64
	count int64
	pace  time.Duration // the stage's, on this queue's worker
}

func (q *queue) push(from, to int64) {
	if last := len(q.runs) - 1; last >= 0 && q.runs[last][1] == from {
		q.runs[last][1] = to
	} else {
		q.runs = append(q.runs, [2]int64{from, to})
	}
	q.count += to - from
}

func (q *queue) pop() int64 {
	task := q.runs[0][0]
	if q.runs[0][0]++; q.runs[0][0] == q.runs[0][1] {
		q.runs = q.runs[1:]
	}
	q.count--
	return task
}

// giveTail moves the last n tasks to the end of another queue.
func (q *queue) giveTail(to *queue, n int64) {
	var tail [][2]int64
	for q.count -= n; n > 0; {
		last := &q.runs[len(q.runs)-1]
		taken := min(n, last[1]-last[0])
		tail = append(tail, [2]int64{last[1] - taken, last[1]})
		if last[1], n = last[1]-taken, n-taken; last[0] == last[1] {
			q.runs = q.runs[:len(q.runs)-1]
		}
	}
	for _, run := range slices.Backward(tail) {
		to.push(run[0], run[1])
	}
}
