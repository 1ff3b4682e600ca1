package export

import (
	"encoding/json"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	// markName is the extended attribute that holds one piece of a record, as JSON. A copy's
	// directory has the record without its entries, and each file and directory its own entry.
	markName = "user.bergfs.cp"
	// maxMarkBytes is the most that ext4 stores.
	maxMarkBytes = 4096
)

func (r *record) writeMarks(dir string) error {
	for name, entry := range r.Entries {
		// Linux lets no user mark a link.
		if entry.isLink {
			continue
		}
		if err := writeMark(filepath.Join(dir, name), entry); err != nil {
			return err
		}
	}
	return writeMark(dir, record{Format: r.Format, Release: r.Release, Path: r.Path})
}

func writeMark(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return unix.Lsetxattr(path, markName, text, 0)
}

// readMarks returns a record without entries for a directory that has no mark.
func readMarks(dir string) (*record, error) {
	r := new(record)
	if !readMark(dir, r) || r.Format != recordFormat {
		return new(record), nil
	}
	r.Entries = map[string]recordedEntry{}
	err := walkBelow(dir, func(name string, found fs.DirEntry) error {
		var entry recordedEntry
		if found.Type() == fs.ModeSymlink || readMark(filepath.Join(dir, name), &entry) {
			r.Entries[name] = entry
		}
		return nil
	})
	return r, err
}

func readMark(path string, into any) bool {
	text := make([]byte, maxMarkBytes)
	length, err := unix.Lgetxattr(path, markName, text)
	return err == nil && json.Unmarshal(text[:length], into) == nil
}
