package exec

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// IO is where a task's leaves read from.
type IO interface {
	ReadInput(name string, r chunk.Region, dst strided.Array) error
	ReadSpill(stage int, parts []Part) error
}

// Arena hands out parts of one buffer, last in, first out.
type Arena struct {
	buf  []byte
	used int64
}

// Align is the alignment of an arena's buffers, and so the most that each wastes.
const Align = 64

// Take returns n bytes with whatever they last held. Running out is a fault in the planner.
func (a *Arena) Take(n int64) []byte {
	if n > a.Free() {
		panic(fmt.Sprintf("a task wants %d bytes, and its plan leaves %d", n, a.Free()))
	}
	taken := a.buf[a.used : a.used+n : a.used+n]
	a.used += (n + Align - 1) &^ (Align - 1)
	return taken
}

// Words takes room for n words.
func (a *Arena) Words(n, width int64) kernel.Words {
	return kernel.Words{Data: a.Take(n * width), Width: width}
}

// Free returns the bytes left.
func (a *Arena) Free() int64 { return int64(len(a.buf)) - a.used }

// Mark returns a point to release to, as in "defer a.Release(a.Mark())".
func (a *Arena) Mark() int64 { return a.used }

// Release gives back all that was taken since a mark.
func (a *Arena) Release(mark int64) { a.used = mark }

// Task is the state of one running task. It is used by one goroutine.
type Task struct {
	IO          IO
	Offload     *Offload
	Work, Light Arena
	ctx         context.Context
	stage       *Stage
	memo        map[any]any
	windows     []window
	registers   []byte
	tileBytes   int64 // if not 0, all that is kept of the tile
}

// Run computes a task's tile in memory, which holds the plan's budget, and returns it.
func (p *Plan) Run(ctx context.Context, s *Stage, task int64, memory []byte, io IO, offload *Offload) (strided.Array, error) {
	t, room := p.newTask(ctx, s, memory, io, offload)
	return t.compute(s, task, room)
}

// RunTogether is Run for all of s.Together(). It hands each tile to emit, which may use the memory beyond Budget.Tile().
func (p *Plan) RunTogether(ctx context.Context, s *Stage, task int64, memory []byte, io IO, offload *Offload, emit func(*Stage, strided.Array) error) error {
	t, room := p.newTask(ctx, s, memory, io, offload)
	if s.scan != nil {
		root, cell := s.reads(task)
		shared := Arena{buf: room[int64(len(room))-cell.Shape().Size()*s.scan.sharing.Bytes&^(Align-1):]}
		room = room[:len(room)-len(shared.buf)]
		if err := t.preload(s.scan.sharing, root, cell, &shared, shared.Free()); err != nil {
			return err
		}
	}
	for _, member := range s.Together() {
		tile, err := t.compute(member, task, room)
		if err == nil {
			err = emit(member, tile)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// newTask divides a task's memory, and returns the room for its tile.
func (p *Plan) newTask(ctx context.Context, s *Stage, memory []byte, io IO, offload *Offload) (*Task, []byte) {
	all := Arena{buf: memory}
	room := all.Take(s.tileRoom())
	t := &Task{IO: io, Offload: offload, ctx: ctx, stage: s, memo: map[any]any{}}
	if !slices.ContainsFunc(s.Together(), func(s *Stage) bool { return s.Node.Heavy || s.wholeTiles }) { // nothing in it uses the workspace
		t.Light.buf = all.Take(p.Budget.Work() + p.Budget.Light())
		return t, room
	}
	spare := p.Budget.Tile() - int64(len(room))
	t.Work.buf, t.Light.buf = all.Take(p.Budget.Work()), all.Take(p.Budget.Light()+spare)
	return t, room
}

// tileRoom returns the bytes that a task sets aside for its tile. Above a Streamer that is no more than the tile takes:
// the rest goes to the buffers between them, since the smaller those are the more of its halo the Streamer repeats.
func (s *Stage) tileRoom() int64 {
	if s.scan != nil || !s.Node.Streams() {
		return s.budget.Tile()
	}
	return min(strided.CeilDiv(s.Grid.Cell.Size()*s.Node.Size(), Align)*Align, s.budget.Tile())
}

func (t *Task) compute(s *Stage, task int64, room []byte) (strided.Array, error) {
	box := s.Box(task)
	bytes := box.Shape().Size() * s.Node.Size()
	tile := strided.Ordered(slices.Clip(room)[:bytes], s.Node.Size(), box.Shape(), s.order)
	t.tileBytes = 0
	err := t.Read(s.Node, box, tile)
	if t.tileBytes > 0 {
		tile = strided.Dense(tile.Data[:t.tileBytes], 1, chunk.Shape{t.tileBytes})
	}
	return tile, err
}

// ShortenTile is for a node given to SpillTiles. It spills only some bytes at the start of the tile, which must be all that
// anything reads of it.
func (t *Task) ShortenTile(bytes int64) { t.tileBytes = bytes }

// Read writes a region of a node to dst, which has the region's shape.
func (t *Task) Read(n *Node, r chunk.Region, dst strided.Array) error {
	if err := t.ctx.Err(); err != nil || dst.Len() == 0 {
		return err
	}
	if elements, ok := t.Borrow(n, r); ok {
		strided.Copy(dst, elements)
		return nil
	}
	return n.Op.Read(t, n, r, dst)
}

// Err returns why the task has been stopped, or nil. A node that computes for long between reads checks it.
func (t *Task) Err() error { return t.ctx.Err() }

// ReadDense writes a region of a node to the start of buf, in C order.
func (t *Task) ReadDense(n *Node, r chunk.Region, buf []byte) (strided.Array, error) {
	dst := strided.Dense(buf[:r.Shape().Size()*n.Size()], n.Size(), r.Shape())
	return dst, t.Read(n, r, dst)
}

// Buffer reads a region of a node into the Light arena.
func (t *Task) Buffer(n *Node, r chunk.Region) (strided.Array, error) {
	return t.ReadDense(n, r, t.Light.Take(r.Shape().Size()*n.Size()))
}

// Registers returns small buffers of count elements each, of some sizes, which last until it is called again.
func (t *Task) Registers(sizes []int64, count int64) [][]byte {
	var total int64
	for _, size := range sizes {
		total += size*count + Align
	}
	if total > int64(len(t.registers)) {
		t.registers = make([]byte, total)
	}
	arena, registers := Arena{buf: t.registers}, make([][]byte, len(sizes))
	for i, size := range sizes {
		registers[i] = arena.Take(size * count)
	}
	return registers
}

// Remember returns what load returned for an equal key in this task. It is for small tables.
func Remember[T any](t *Task, key any, load func() (T, error)) (T, error) {
	if value, ok := t.memo[key]; ok {
		return value.(T), nil
	}
	value, err := load()
	if err == nil {
		t.memo[key] = value
	}
	return value, err
}

// cacheBytes is how much a buffered node works on at a time if its inputs allow, so that it stays in cache.
const cacheBytes = 512 << 10

// Room returns how many elements a buffered node may work on at a time, if each takes bytes in all its buffers.
func (t *Task) Room(n *Node, bytes int64) int64 { return t.RoomFor(n, n.Grain, bytes) }

// RoomFor is Room for a node that works in another grain than its own.
func (t *Task) RoomFor(n *Node, grain chunk.Shape, bytes int64) int64 {
	return roomIn(t.Light.Free(), t.Light.used == 0, n, grain, bytes)
}

// roomIn shares out the free bytes among the buffered nodes from n down. The outermost, if it preloads, holds most of
// what the others would, and so gets half.
func roomIn(free int64, outermost bool, n *Node, grain chunk.Shape, bytes int64) int64 {
	sharers := int64(max(n.depth, 1))
	if outermost && n.Fuses && free > sharers<<16 {
		sharers = min(sharers, 2)
	}
	share := free/sharers - Align*int64(len(n.Inputs)+2)
	return max(min(share/bytes, max(cacheBytes/bytes, 2*grain.Size())), 1)
}

// Buffers returns the bytes that the buffered nodes of a stage share, if its node is heavy or is not.
func (b Budget) Buffers(heavy bool) int64 {
	if heavy {
		return b.Light()
	}
	return b.Light() + b.Work()
}

// Room returns about what Task.Room will for a node at the top of its stage.
func (b Budget) Room(n *Node, bytes int64) int64 {
	return roomIn(b.Buffers(n.Heavy), true, n, n.Grain, bytes)
}

// Pieces cuts a read by a buffered node into pieces that fit its room. It yields each piece's region and its part of
// dst, and then releases the buffers taken for it.
func (t *Task) Pieces(n *Node, r chunk.Region, dst strided.Array, bytes int64) iter.Seq2[chunk.Region, strided.Array] {
	return func(yield func(chunk.Region, strided.Array) bool) {
		shape, room, mark := r.Shape(), t.Room(n, bytes), t.Light.Mark()
		for piece := range strided.Cells(shape, strided.Fit(shape, n.grainWithin(shape, room), room)) {
			more := yield(r.Sub(piece), dst.Box(piece))
			if t.Light.Release(mark); !more {
				return
			}
		}
	}
}

// Produce calls fill with room for dst's elements in C order: dst itself if it has that form, or else a buffer from
// arena that is then copied to it.
func Produce(arena *Arena, dst strided.Array, fill func(elements []byte) error) error {
	if elements, dense := dst.Bytes(); dense {
		return fill(elements)
	}
	defer arena.Release(arena.Mark())
	elements := arena.Take(dst.Len() * dst.Size)
	if err := fill(elements); err != nil {
		return err
	}
	strided.Copy(dst, strided.Dense(elements, dst.Size, dst.Shape()))
	return nil
}
