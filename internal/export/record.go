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
	// recordName starts with a dot, so that globs, Spark and pyarrow pass over it.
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
	Entries map[string]recordedEntry `json:"entries"`
}

// recordedEntry is empty for all but files.
type recordedEntry struct {
	Fingerprint string `json:"fingerprint,omitempty"`
	// Bytes and ModifiedNs show whether somebody has changed the file since.
	Bytes      int64 `json:"bytes,omitempty"`
	ModifiedNs int64 `json:"modified-ns,omitempty"`
}

func describeFile(info fs.FileInfo, fingerprint string) recordedEntry {
	return recordedEntry{Fingerprint: fingerprint, Bytes: info.Size(), ModifiedNs: info.ModTime().UnixNano()}
}

// readRecord returns a record without entries if there is none.
func readRecord(dir string) (*record, error) {
	path := filepath.Join(dir, recordName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return new(record), nil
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

func (r *record) write(dir string) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, recordName), append(text, '\n'), 0o666, renameio.WithTempDir(dir))
}

// checkCovers refuses a directory that holds anything which the record does not name.
func (r *record) checkCovers(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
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
		if _, isRecorded := r.Entries[name]; isRecorded || name == recordName {
			return nil
		}
		return fault.Invalid.Errorf("%s holds %s, which bergfs cp did not put there", dir, name).
			WithRemedy("DEST is replaced as a whole, so name a new or empty directory, or move that away")
	})
}
