package feeds

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"

	"bergfs/cache"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/rows"
)

// File is one file of rows in a Delivery.
type File struct {
	Name string

	delivery *Delivery
	// split is nil unless the file has one value's rows.
	split     *query.Split
	isDeletes bool
}

func (f *File) encoder() render.Encoder {
	if f.isDeletes {
		return f.delivery.deletes
	}
	return f.delivery.binding.encoder
}

func (f *File) source(ctx context.Context) (rows.Source, error) {
	d := f.delivery
	if d.from != nil {
		return d.changes(f.isDeletes).Source()
	}
	spec := d.spec
	spec.Split = f.split
	plan, err := d.options().Planner.Rows(d.scope(), d.to, spec).Plan(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Source, nil
}

// Rendered returns the file's contents, for a reader who needs their size.
func (f *File) Rendered(ctx context.Context) (render.File, error) {
	source, err := f.source(ctx)
	if err != nil {
		return render.File{}, err
	}
	return f.delivery.options().Renderer.Whole(source, f.encoder()), nil
}

// StoredBytes adds up the data files that the file is made from. It may stop past a limit.
func (f *File) StoredBytes(ctx context.Context, limit int64) (int64, error) {
	if f.delivery.from != nil {
		return f.delivery.changes(f.isDeletes).StoredBytes(ctx, limit)
	}
	source, err := f.source(ctx)
	if err != nil {
		return 0, err
	}
	return source.Estimate().Bytes, nil
}

// Fingerprint covers all that decides the file's bytes, and no more, so it stays the same
// through commits that do not touch the file. It reads no rows.
func (f *File) Fingerprint(ctx context.Context) (string, error) {
	source, err := f.source(ctx)
	if err != nil {
		return "", err
	}
	return f.fingerprintOf(ctx, source)
}

func (f *File) fingerprintOf(ctx context.Context, source rows.Source) (string, error) {
	schema, err := json.Marshal(source.Schema())
	if err != nil {
		return "", err
	}
	keys := make([]any, source.Len())
	err = parallel.Each(ctx, len(keys), source.Workers(), func(ctx context.Context, i int) (err error) {
		keys[i], err = source.Part(i).Key(ctx)
		return err
	})
	return rows.Digest(rows.RendererVersion, f.encoder().Key(), string(schema), rows.Digest(keys...)), err
}

// totals are what the control files say of a file.
type totals struct {
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// totalsKey is a fingerprint.
type totalsKey string

func (k totalsKey) onDisk() string { return "feed totals " + string(k) }

// totalsBytes is about what totals take in memory.
const totalsBytes = 128

// Stream writes the file out. It notes the totals on the way, so that the control files need
// no pass of their own.
func (f *File) Stream(ctx context.Context, w io.Writer) error {
	source, key, err := f.prepare(ctx)
	if err != nil {
		return err
	}
	found, err := f.tally(ctx, w, source, key)
	if err != nil {
		return err
	}
	cache.Put(f.delivery.options().Memory, key, found, totalsBytes)
	return nil
}

func (f *File) prepare(ctx context.Context) (rows.Source, totalsKey, error) {
	source, err := f.source(ctx)
	if err != nil {
		return nil, "", err
	}
	fingerprint, err := f.fingerprintOf(ctx, source)
	return source, totalsKey(fingerprint), err
}

func (f *File) tally(ctx context.Context, w io.Writer, source rows.Source, key totalsKey) (*totals, error) {
	options := f.delivery.options()
	hash := sha256.New()
	counted, err := options.Renderer.Tally(ctx, io.MultiWriter(w, hash), source, f.encoder())
	if err != nil {
		return nil, err
	}
	found := &totals{Rows: counted.Rows, Bytes: counted.Bytes, SHA256: hex.EncodeToString(hash.Sum(nil))}
	// Numbers and strings always encode, and totals that cannot be kept only cost work later.
	stored, _ := json.Marshal(found)
	_ = options.Disk.Put(key.onDisk(), stored)
	return found, nil
}

// totals renders the file, unless this run or an earlier one has.
func (f *File) totals(ctx context.Context) (*totals, error) {
	source, key, err := f.prepare(ctx)
	if err != nil {
		return nil, err
	}
	options := f.delivery.options()
	return cache.Load(ctx, options.Memory, key, func(ctx context.Context) (*totals, int64, error) {
		var earlier totals
		stored, isStored := options.Disk.Get(key.onDisk())
		if isStored && json.Unmarshal(stored, &earlier) == nil {
			return &earlier, totalsBytes, nil
		}
		found, err := f.tally(memory.Untracked(ctx), io.Discard, source, key)
		return found, totalsBytes, err
	})
}
