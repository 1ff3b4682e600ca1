package export

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"bergfs/internal/fault"
)

const (
	// recordName is the record's file on a filesystem without extended attributes. It starts
	// with a dot, so that globs, Spark and pyarrow pass over it.
	recordName = ".bergfs-cp.json"
	// recordFormat rises only if an earlier release would misread the record.
	recordFormat = 1
)

// record says what a run has put in a directory. It lets the next run keep the files that
// have not changed, and proves that the directory holds nothing of anybody else's.
type record struct {
	Format  int    `json:"format"`
	Release string `json:"release"`
	// Path is what was copied, without its links.
	Path string `json:"path"`
	// Entries are all that is below the directory, by slash-separated path.
	Entries map[string]recordedEntry `json:"entries,omitempty"`
}

func (r *record) has(name string) bool {
	_, isRecorded := r.Entries[name]
	return isRecorded
}

// recordedEntry is empty for all but files.
type recordedEntry struct {
	Fingerprint string `json:"fingerprint,omitempty"`
	// Bytes and ModifiedNs show whether somebody has changed the file since.
	Bytes      int64 `json:"bytes,omitempty"`
	ModifiedNs int64 `json:"modified-ns,omitempty"`

	isLink bool
}

func describeFile(info fs.FileInfo, fingerprint string) recordedEntry {
	return recordedEntry{Fingerprint: fingerprint, Bytes: info.Size(), ModifiedNs: info.ModTime().UnixNano()}
}

// readRecord returns a record without entries if there is none.
func readRecord(dir string) (*record, error) {
	path := filepath.Join(dir, recordName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return readMarks(dir)
	}
	if err != nil {
		return nil, err
	}
	r := new(record)
	if json.Unmarshal(text, r) != nil || r.Format != recordFormat {
		return nil, fault.Invalid.Errorf("%s is damaged, or from a later release", path).
			WithRemedy("remove the directory, or choose another DEST")
	}
	return r, nil
}

// write uses extended attributes where it can, so that a copy holds nothing but the tree's files.
func (r *record) write(dir string) error {
	if r.writeMarks(dir) == nil {
		return nil
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, recordName), append(text, '\n'), 0o666, renameio.WithTempDir(dir))
}

// checkCovers refuses a directory that holds anything which would be lost by replacing it:
// what the record does not name, and the new copy does not overwrite as cp would.
func (r *record) checkCovers(dir string, isOverwritten func(name string) bool) error {
	return walkBelow(dir, func(name string, _ fs.DirEntry) error {
		if r.has(name) || name == recordName || isOverwritten(name) {
			return nil
		}
		return fault.Invalid.Errorf("%s holds %s, which bergfs cp did not put there", dir, name).
			WithRemedy("DEST is replaced as a whole, so name a new or empty directory, or move that away")
	})
}

// walkBelow visits all that is in a directory, which may be missing, by its relative path.
func walkBelow(dir string, visit func(name string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if path == dir && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || path == dir {
			return err
		}
		name, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		return visit(name, entry)
	})
}
