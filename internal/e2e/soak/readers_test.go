//go:build soak

package soak

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bergfs/internal/testing/testtable"
)

const (
	// readPause leaves the writer its share of a small machine.
	readPause    = 50 * time.Millisecond
	timesPerRead = 200
)

// A reader checks something of one snapshot, in the table's directory in the mount.
type reader func(table string, s *testtable.Snapshot) error

// keepReading forgives an error only if the snapshot, or the parent that its diff needs,
// expired under the reader.
func keepReading(t *testing.T, ctx context.Context, w *writer, table string, read reader, count *atomic.Int64) {
	for ; ctx.Err() == nil; time.Sleep(readPause) {
		s := w.recent()
		err := read(table, s)
		if _, isSystem := errors.AsType[*fs.PathError](err); err == nil {
			count.Add(1)
		} else if !isSystem || !w.hasExpired(cmp.Or(s.Parent, s)) {
			t.Error(err)
			return
		}
	}
}

var readers = map[string]reader{
	"all.csv": func(table string, s *testtable.Snapshot) error {
		return checkCSV(table+"/rows/"+s.Name()+"/all.csv", s.Rows())
	},
	"a filter": func(table string, s *testtable.Snapshot) error {
		least := (s.Sequence-liveCommits)*rowsPerCommit + rand.Int64N(liveCommits*rowsPerCommit)
		want := slices.DeleteFunc(s.Rows(), func(row testtable.Row) bool { return row["id"].(int64) < least })
		return checkCSV(fmt.Sprintf("%s/rows/%s/where/id>=%d/all.csv", table, s.Name(), least), want)
	},
	"JSON Lines parts": func(table string, s *testtable.Snapshot) error {
		lines := 0
		err := eachFile(table+"/rows/"+s.Name()+"/jsonl", func(_ string, data []byte) error {
			lines += bytes.Count(data, []byte("\n"))
			return nil
		})
		return orElse(err, lines == len(s.Rows()), "the parts of %s hold %d rows", s.Name(), lines)
	},
	"Parquet parts": func(table string, s *testtable.Snapshot) error {
		return eachFile(table+"/rows/"+s.Name()+"/parquet", func(path string, data []byte) error {
			return orElse(nil, bytes.HasSuffix(data, []byte("PAR1")), "%s is cut short", path)
		})
	},
	"all.xlsx": func(table string, s *testtable.Snapshot) error {
		data, err := os.ReadFile(table + "/rows/" + s.Name() + "/all.xlsx")
		if err == nil {
			_, err = zip.NewReader(bytes.NewReader(data), int64(len(data)))
		}
		return err
	},
	"a diff": func(table string, s *testtable.Snapshot) error {
		data, err := os.ReadFile(table + "/diff/" + s.Name() + "/by/id/changes.csv")
		inserts := bytes.Count(data, []byte("\nINSERT,"))
		return orElse(err, inserts == rowsPerCommit, "%s inserts %d rows", s.Name(), inserts)
	},
	"data files": func(table string, s *testtable.Snapshot) error {
		for _, file := range s.Data {
			path := fmt.Sprintf("%s/snapshots/%s/data/shard=%d/%s", table, s.Name(), file.Partition[0], filepath.Base(file.Path))
			got, err := os.ReadFile(path)
			want, otherErr := os.ReadFile(file.Path)
			if err := orElse(errors.Join(err, otherErr), bytes.Equal(got, want), "%s has other bytes", path); err != nil {
				return err
			}
		}
		return nil
	},
	"a whole snapshot": func(table string, s *testtable.Snapshot) error {
		return eachFile(table+"/snapshots/"+s.Name(), func(path string, data []byte) error {
			return orElse(nil, !strings.HasSuffix(path, ".json") || json.Valid(data), "%s is not JSON", path)
		})
	},
	"moving names": func(table string, _ *testtable.Snapshot) error {
		for _, name := range []string{"metadata.json", "log.txt", "snapshots.jsonl", "current/snapshot.json", "rows/main/preview.txt", "../.bergfs/status.json"} {
			if _, err := os.ReadFile(table + "/" + name); err != nil {
				return err
			}
		}
		_, err := os.Stat(fmt.Sprint(table, "/../missing-", rand.Uint64()))
		return orElse(nil, errors.Is(err, fs.ErrNotExist), "a missing name gives %v", err)
	},
	// Each time is a new inode, so these soon reach the limit that --memory implies.
	"times": func(table string, s *testtable.Snapshot) error {
		// Asking for a snapshot makes bergfs learn of it at once.
		_, err := os.Stat(table + "/snapshots/" + s.Name())
		for i := 0; i < timesPerRead && err == nil; i++ {
			var target string
			target, err = os.Readlink(fmt.Sprint(table, "/at/", s.Time.UnixMilli()+rand.Int64N(time.Minute.Milliseconds())))
			err = orElse(err, filepath.Base(target) == s.Name(), "the time of %s leads to %s", s.Name(), target)
		}
		return err
	},
}

// orElse returns an error if there is one, or else makes one unless a condition holds.
func orElse(err error, holds bool, format string, args ...any) error {
	if err != nil || holds {
		return err
	}
	return fmt.Errorf(format, args...)
}

func eachFile(dir string, check func(path string, data []byte) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return check(path, data)
	})
}

func checkCSV(path string, rows []testtable.Row) error {
	want := []string{"id,name,shard", ""}
	for _, row := range rows {
		want = append(want, fmt.Sprintf("%d,%s,%d", row["id"], row["name"], row["shard"]))
	}
	data, err := os.ReadFile(path)
	got := strings.Split(string(data), "\n")
	slices.Sort(got)
	slices.Sort(want)
	return orElse(err, slices.Equal(got, want), "%s has other rows", path)
}
