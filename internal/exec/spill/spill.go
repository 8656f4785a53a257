// Package spill keeps what one worker holds of one job in a scratch folder: a file for each piece of a spill, and a
// journal of the tasks that it has finished.
//
// Nothing here is synced. A killed process loses no write, and the journal does not outlive a restart of the machine.
package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"outcore/internal/base/host"
	"outcore/internal/base/paged"
)

// openPieces is how many pieces of a job stay open between reads.
const openPieces = 512

// Scratch is one job's folder. It is safe for concurrent use.
type Scratch struct {
	folder  string
	mu      sync.Mutex
	journal *os.File
	stages  map[int]*stage
	open    map[pieceKey]*piece
}

type pieceKey struct {
	stage int
	task  int64
}

type piece struct {
	file   *os.File
	reader *paged.Reader
	users  int // readers, and one more while it is in Scratch.open
}

func (s *Scratch) path(key pieceKey) string {
	return filepath.Join(s.folder, strconv.Itoa(key.stage), strconv.FormatInt(key.task, 10))
}

// Write writes a piece. One that is being read keeps its old contents for those readers.
func (s *Scratch) Write(stage int, task int64, elements []byte) error {
	key := pieceKey{stage, task}
	path := s.path(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	if err = errors.Join(paged.Write(file, elements, task), file.Close()); err != nil {
		_ = os.Remove(file.Name()) // on a full disk, this is the room in which the job's failure is recorded
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.evict(key)
	return os.Rename(path+".new", path)
}

// Read calls do with a reader of a piece, which checks what it reads.
func (s *Scratch) Read(stage int, task int64, do func(*paged.Reader) error) error {
	p, err := s.acquire(pieceKey{stage, task})
	if err != nil {
		return err
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		p.release()
	}()
	return do(p.reader)
}

func (s *Scratch) acquire(key pieceKey) (*piece, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[key] == nil {
		file, err := os.Open(s.path(key))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w: %w", paged.ErrDamaged, err)
		} else if err != nil {
			return nil, err
		}
		p := &piece{file: file, users: 1}
		info, err := file.Stat()
		if err == nil {
			p.reader, err = paged.Open(file, info.Size(), key.task)
		}
		if err != nil {
			p.release()
			return nil, err
		}
		for other := range s.open { // at random: a sort reads its pieces in a cycle, which defeats any order by age
			if len(s.open) < openPieces {
				break
			}
			s.evict(other)
		}
		s.open[key] = p
	}
	s.open[key].users++
	return s.open[key], nil
}

func (p *piece) release() {
	if p.users--; p.users == 0 {
		_ = p.file.Close()
	}
}

func (s *Scratch) evict(key pieceKey) {
	if p := s.open[key]; p != nil {
		delete(s.open, key)
		p.release()
	}
}

// removePieces deletes a stage's files.
func (s *Scratch) removePieces(stage int) error {
	s.mu.Lock()
	for key := range s.open {
		if key.stage == stage {
			s.evict(key)
		}
	}
	s.mu.Unlock()
	return host.RemoveAll(filepath.Dir(s.path(pieceKey{stage: stage})))
}

// Close closes the files and leaves them.
func (s *Scratch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.open {
		s.evict(key)
	}
	_ = s.journal.Close()
}
