package watch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"bergfs/internal/fault"
	"bergfs/internal/lockfile"
	"bergfs/internal/plaintext"
)

const (
	// stateFormat rises only if an earlier release would misread the file.
	stateFormat = 1
	// maxStateBytes is far more than a state has, and keeps a wrong path from being read whole.
	maxStateBytes = 64 << 10
)

// storedState is the contents of a state file.
type storedState struct {
	Format int `json:"format"`
	subjectName
	position
}

// stateFile keeps the position of one watch. A nil one keeps nothing.
type stateFile struct {
	path    string
	subject subjectName
	lock    *lockfile.Lock
}

// openState locks a file beside the state, since the state itself is replaced at each version.
func openState(path string, subject subjectName) (*stateFile, error) {
	if path == "" {
		return nil, nil
	}
	lock, err := lockfile.Take(path + ".lock")
	if errors.Is(err, lockfile.ErrTaken) {
		return nil, fault.Invalid.Errorf("another bergfs watch is using %s", path).WithRemedy("end that one, or choose another --state")
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("the state cannot be kept: %w", err).WithRemedy("choose a --state in a directory that you can write to")
	}
	return &stateFile{path: path, subject: subject, lock: lock}, nil
}

func (f *stateFile) close() error {
	if f == nil {
		return nil
	}
	return f.lock.Release()
}

// read returns nil for a file that is missing or empty.
func (f *stateFile) read() (*position, error) {
	if f == nil {
		return nil, nil
	}
	notAState := fault.Invalid.Errorf("%s is not the state of a watch", f.path).
		WithRemedy("choose another --state, or remove the file to start from the current version")
	info, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxStateBytes:
		return nil, notAState
	case info.Size() == 0:
		return nil, nil
	}
	text, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	var stored storedState
	err = json.Unmarshal(plaintext.Decode(text), &stored)
	switch {
	case stored.Format > stateFormat:
		return nil, fault.Unsupported.Errorf("%s has the format %d, of a later release", f.path, stored.Format).WithRemedy("upgrade bergfs")
	case err != nil || stored.Format != stateFormat || stored.SnapshotID == "":
		return nil, notAState
	case stored.subjectName != f.subject:
		return nil, fault.Invalid.Errorf("%s is the state of %s", f.path, stored.subjectName).WithRemedy("give each watch a --state of its own")
	}
	return &stored.position, nil
}

// write leaves the old state or the new one, whenever the process dies.
func (f *stateFile) write(p *position) error {
	if f == nil {
		return nil
	}
	text, err := json.MarshalIndent(storedState{Format: stateFormat, subjectName: f.subject, position: *p}, "", "  ")
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(f.path, append(text, '\n'), 0o666, renameio.WithTempDir(filepath.Dir(f.path))); err != nil {
		return fmt.Errorf("the state cannot be kept: %w", err)
	}
	return nil
}
