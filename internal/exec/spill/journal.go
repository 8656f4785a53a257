package spill

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"outcore/internal/base/host"
	"outcore/internal/base/paged"
)

// The journal is the line "boot ID", and then lines of two kinds, each ending in its checksum:
//
//	stage STAGE FINGERPRINT   the stage begins anew, as the one with that fingerprint
//	task STAGE TASK           a task of it is finished

// stage is what the journal says of one stage.
type stage struct {
	fingerprint string
	finished    map[int64]bool
}

func line(kind string, stage int, value any) string {
	text := fmt.Sprint(kind, " ", stage, " ", value)
	return fmt.Sprintln(text, paged.Checksum(0, []byte(text)))
}

// Open opens a job's folder, and takes up what an earlier process left in it.
func Open(folder string) (*Scratch, error) {
	s := &Scratch{folder: folder, stages: map[int]*stage{}, open: map[pieceKey]*piece{}}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	path, header := filepath.Join(folder, "journal"), "boot "+host.BootID()+"\n"
	text, _ := os.ReadFile(path)
	if lines, sameBoot := strings.CutPrefix(string(text), header); sameBoot {
		s.replay(lines)
	}
	if err := s.removeUnknown(); err != nil {
		return nil, err
	}
	text = []byte(header)
	for id, stage := range s.stages {
		text = append(text, line("stage", id, stage.fingerprint)...)
		for task := range stage.finished {
			text = append(text, line("task", id, task)...)
		}
	}
	var err error
	if s.journal, err = os.Create(path + ".new"); err != nil {
		return nil, err
	}
	if _, err = s.journal.Write(text); err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		return nil, errors.Join(err, s.journal.Close())
	}
	return s, nil
}

// replay reads a journal. It gives up all that came before a damaged line, which may have been one that begins anew.
func (s *Scratch) replay(lines string) {
	for text := range strings.Lines(lines) {
		var (
			kind, value string
			id          int
		)
		_, err := fmt.Sscan(text, &kind, &id, &value)
		whole := err == nil && text == line(kind, id, value)
		task, err := strconv.ParseInt(value, 10, 64)
		switch {
		case !whole && strings.HasSuffix(text, "\n"):
			clear(s.stages)
		case whole && kind == "stage":
			s.stages[id] = &stage{value, map[int64]bool{}}
		case whole && kind == "task" && err == nil && s.stages[id] != nil:
			s.stages[id].finished[task] = true
		}
	}
}

// removeUnknown deletes the pieces of the stages that the journal does not know.
func (s *Scratch) removeUnknown() error {
	names, err := host.List(s.folder)
	for _, name := range names {
		if id, malformed := strconv.Atoi(name); malformed == nil && s.stages[id] == nil {
			err = errors.Join(err, s.removePieces(id))
		}
	}
	return err
}

// Adopt says which stages the job has, by their fingerprints, which hold no white space. A finished task counts only
// if its stage had the same one then; the pieces of the others are deleted. No task may be running meanwhile.
func (s *Scratch) Adopt(fingerprints []string) error {
	var (
		lines   []byte
		changed []int
	)
	s.mu.Lock()
	for id, fingerprint := range fingerprints {
		old := s.stages[id]
		if old != nil && old.fingerprint == fingerprint {
			continue
		} else if old != nil {
			changed = append(changed, id)
		}
		s.stages[id], lines = &stage{fingerprint, map[int64]bool{}}, append(lines, line("stage", id, fingerprint)...)
	}
	for id := range s.stages {
		if id < 0 || id >= len(fingerprints) {
			delete(s.stages, id)
			changed, lines = append(changed, id), append(lines, line("stage", id, "none")...)
		}
	}
	_, err := s.journal.Write(lines)
	s.mu.Unlock()
	for _, id := range changed {
		err = errors.Join(err, s.removePieces(id))
	}
	return err
}

// Finish records that the result of a task of an adopted stage has been written.
func (s *Scratch) Finish(stage int, task int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stages[stage] == nil {
		return fmt.Errorf("internal error: a task of stage %d has finished, which is not in the journal", stage)
	}
	s.stages[stage].finished[task] = true
	_, err := s.journal.WriteString(line("task", stage, task))
	return err
}

// Finished returns the finished tasks of a stage, in order.
func (s *Scratch) Finished(stage int) []int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stages[stage] == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.stages[stage].finished))
}

// HasFinished reports whether any stage has a finished task.
func (s *Scratch) HasFinished() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(s.stages)), func(s *stage) bool { return len(s.finished) > 0 })
}

// Forget deletes a stage's pieces, and its finished tasks from the journal.
func (s *Scratch) Forget(stage int) (err error) {
	s.mu.Lock()
	if known := s.stages[stage]; known != nil {
		clear(known.finished)
		_, err = s.journal.WriteString(line("stage", stage, known.fingerprint))
	}
	s.mu.Unlock()
	return errors.Join(err, s.removePieces(stage))
}
