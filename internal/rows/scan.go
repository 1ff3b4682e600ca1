package rows

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/storage"
)

const (
	// taskBytes is about what a task and the name of its part take.
	taskBytes = 240
	// maxStemBytes leaves room in a file name for the hash and an extension.
	maxStemBytes   = 120
	nameHashDigits = 16
)

// Engines skip names that start with "_" or ".", and take other marks for patterns.
var unsafeInStem = regexp.MustCompile(`^[^0-9A-Za-z]+|[^0-9A-Za-z_.-]+`)

// Scan is the Source of a snapshot's rows, with a part for each data file.
type Scan struct {
	reader   *Reader
	tasks    []*iceberg.Task
	estimate Estimate
	account  *memory.Account
	key      func() string
}

var _ Source = (*Scan)(nil)

// Scan returns the rows of some tasks, and reads nothing. The context's account becomes
// the scan's, so it should be the one to which the tasks' manifests are pinned.
func (r *Reader) Scan(ctx context.Context, tasks []*iceberg.Task) *Scan {
	memory.Charge(ctx, int64(taskBytes*len(tasks)))
	scan := &Scan{reader: r, tasks: tasks, estimate: Estimate{Accuracy: Exact}, account: memory.AccountOf(ctx)}
	for _, task := range tasks {
		scan.estimate = scan.estimate.Add(r.estimate(task))
	}
	scan.key = sync.OnceValue(scan.computeKey)
	return scan
}

func (s *Scan) computeKey() string {
	var digests []byte
	for _, task := range s.tasks {
		data := task.DataDigest()
		deletes := task.DeletesDigest()
		digests = append(digests, data[:]...)
		digests = append(digests, deletes[:]...)
	}
	return Digest(s.reader.files.dataset.Identity, s.reader.digest, string(digests))
}

// Schema implements Source.
func (s *Scan) Schema() *iceberg.Type { return s.reader.rowType }

// Key implements Source.
func (s *Scan) Key() string { return s.key() }

// Len implements Source.
func (s *Scan) Len() int { return max(len(s.tasks), 1) }

// Part implements Source.
func (s *Scan) Part(i int) Part {
	if len(s.tasks) == 0 {
		return EmptyPart{}
	}
	return s.reader.Part(s.tasks[i])
}

// PartNames implements Source.
func (s *Scan) PartNames() []string {
	if len(s.tasks) == 0 {
		return []string{"empty-" + s.reader.digest[:nameHashDigits]}
	}
	names := make([]string, len(s.tasks))
	repeats := make(map[string]int, len(s.tasks))
	for i, task := range s.tasks {
		name := s.partName(task, 0)
		names[i] = name
		if repeats[name] > 0 {
			names[i] = s.partName(task, repeats[name])
		}
		repeats[name]++
	}
	return names
}

// partName has a hash of all that decides the part's bytes, so that rsync copies
// just what changed. Repeat tells apart the tasks of a file that is listed twice.
func (s *Scan) partName(task *iceberg.Task, repeat int) string {
	name := storage.Base(task.Data.Path)
	stem := strings.TrimSuffix(name, path.Ext(name))
	stem = strings.Trim(unsafeInStem.ReplaceAllString(stem, "-"), "-")
	stem = stem[:min(len(stem), maxStemBytes)]
	hash := Digest(s.reader.digest, task.DataDigest(), task.DeletesDigest(), repeat)[:nameHashDigits]
	return strings.TrimPrefix(stem+"-"+hash, "-")
}

// Estimate implements Source.
func (s *Scan) Estimate() Estimate { return s.estimate }

// Workers implements Source.
func (s *Scan) Workers() int {
	if len(s.tasks) == 0 {
		return 1
	}
	return s.reader.Workers(s.tasks[0].Data)
}

// Account implements Source.
func (s *Scan) Account() *memory.Account { return s.account }

// MayHaveDeletes reports whether delete files apply to any of the data files.
func (s *Scan) MayHaveDeletes() bool {
	return slices.ContainsFunc(s.tasks, (*iceberg.Task).MayHaveDeletes)
}

// DataFiles returns the entries that the scan reads.
func (s *Scan) DataFiles() []*iceberg.Entry {
	entries := make([]*iceberg.Entry, len(s.tasks))
	for i, task := range s.tasks {
		entries[i] = task.Data
	}
	return entries
}
