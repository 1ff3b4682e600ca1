package rows

import (
	"cmp"
	"context"
	"crypto/sha256"
	"path"
	"regexp"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/storage"
)

const (
	// maxStemBytes leaves room in a file name for the hash and an extension.
	maxStemBytes   = 120
	nameHashDigits = 16
)

// Engines skip names that start with "_" or ".", and take other marks for patterns.
var unsafeInStem = regexp.MustCompile(`^[^0-9A-Za-z]+|[^0-9A-Za-z_.-]+`)

// Tasks are what a scan reads, in order. They need not all be in memory.
type Tasks interface {
	Len() int
	At(i int) (*iceberg.Task, error)
}

// Scan is the Source of a snapshot's rows, with a part for each data file.
type Scan struct {
	reader         *Reader
	tasks          Tasks
	estimate       Estimate
	account        *memory.Account
	key            string
	workers        int
	mayHaveDeletes bool
}

var _ Source = (*Scan)(nil)

// Scan returns the rows of some tasks, and reads no data. The context's account becomes
// the scan's, so it should be the one to which the tasks were charged.
func (r *Reader) Scan(ctx context.Context, tasks Tasks) (*Scan, error) {
	scan := &Scan{reader: r, tasks: tasks, estimate: Estimate{Accuracy: Exact}, account: memory.AccountOf(ctx), workers: 1}
	digests := sha256.New()
	var digest iceberg.Digest
	for i := range tasks.Len() {
		task, err := tasks.At(i)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if i == 0 {
			scan.workers = r.Workers(task.Data)
		}
		scan.estimate = scan.estimate.Add(r.estimate(task))
		scan.mayHaveDeletes = scan.mayHaveDeletes || task.MayHaveDeletes()
		digest = r.dataDigest(task)
		digests.Write(digest[:])
		digest = task.DeletesDigest()
		digests.Write(digest[:])
	}
	scan.key = Digest(r.files.dataset.Identity, r.digest, string(digests.Sum(nil)))
	return scan, nil
}

// Schema implements Source.
func (s *Scan) Schema() *iceberg.Type { return s.reader.Schema() }

// Key implements Source.
func (s *Scan) Key() string { return s.key }

// Len implements Source.
func (s *Scan) Len() int { return max(s.tasks.Len(), 1) }

// Part implements Source.
func (s *Scan) Part(i int) Part {
	if s.tasks.Len() == 0 {
		return EmptyPart{}
	}
	task, err := s.tasks.At(i)
	if err != nil {
		return failedPart{err: err}
	}
	return s.reader.Part(task)
}

// failedPart stands for a part whose task could not be read back.
type failedPart struct{ err error }

func (p failedPart) Key(context.Context) (string, error)  { return "", p.err }
func (p failedPart) Estimate() Estimate                   { return Estimate{} }
func (p failedPart) Read(context.Context, Consumer) error { return p.err }

// PartName has a hash of all that decides the part's bytes, so that rsync copies
// just what changed. Repeat tells apart the tasks of a file that is listed twice.
func (s *Scan) PartName(i, repeat int) (string, error) {
	if s.tasks.Len() == 0 {
		return "empty-" + s.reader.digest[:nameHashDigits], nil
	}
	task, err := s.tasks.At(i)
	if err != nil {
		return "", err
	}
	name := storage.Base(task.Data.Path)
	stem := strings.TrimSuffix(name, path.Ext(name))
	if !isSafeStem(stem) {
		stem = unsafeInStem.ReplaceAllString(stem, "-")
	}
	stem = strings.Trim(stem, "-")
	stem = stem[:min(len(stem), maxStemBytes)]
	hash := Digest(s.reader.digest, s.reader.dataDigest(task), task.DeletesDigest(), repeat)[:nameHashDigits]
	return strings.TrimPrefix(stem+"-"+hash, "-"), nil
}

// isSafeStem reports whether unsafeInStem finds nothing, without the cost of matching.
func isSafeStem(stem string) bool {
	for i, c := range []byte(stem) {
		isAlphanumeric := (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')
		isMark := c == '_' || c == '.' || c == '-'
		if !isAlphanumeric && (i == 0 || !isMark) {
			return false
		}
	}
	return true
}

// Estimate implements Source.
func (s *Scan) Estimate() Estimate { return s.estimate }

// Workers implements Source.
func (s *Scan) Workers() int { return s.workers }

// Account implements Source.
func (s *Scan) Account() *memory.Account { return s.account }

// MayHaveDeletes reports whether delete files apply to any of the data files.
func (s *Scan) MayHaveDeletes() bool { return s.mayHaveDeletes }

// EachDataFile visits the entries that the scan reads.
func (s *Scan) EachDataFile(visit func(*iceberg.Entry)) error {
	for i := range s.tasks.Len() {
		task, err := s.tasks.At(i)
		if err != nil {
			return err
		}
		visit(task.Data)
	}
	return nil
}
