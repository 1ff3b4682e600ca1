package feeds

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/memory"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// Delivery is the files of one version of a feed, or of the changes between two. It holds
// little of its table, so an inode may keep it.
type Delivery struct {
	feed    *Feed
	binding *binding
	// from is nil unless the delivery is of changes.
	from, to *resolver.Version
	spec     query.Spec
	// deletes is the format of deletes.<ext>.
	deletes render.Encoder
	// upsertsFrom is from, or the empty table if a new column has changed every row.
	upsertsFrom *resolver.Version
}

// Snapshot returns the files of a version. It reads nothing.
func (s *State) Snapshot(version Version) (*Delivery, error) {
	to, err := s.readAs(version)
	if err != nil {
		return nil, err
	}
	spec, err := s.specFor(to)
	return &Delivery{feed: s.feed, binding: s.binding, to: to, spec: spec}, err
}

// Changes returns the files that turn one version into another. It reads nothing.
func (s *State) Changes(from, to Version) (*Delivery, error) {
	left, err := s.readAs(from)
	if err != nil {
		return nil, err
	}
	right, err := s.readAs(to)
	if err != nil {
		return nil, err
	}
	return s.changesBetween(left, right)
}

func (s *State) changesBetween(from, to *resolver.Version) (*Delivery, error) {
	spec, err := s.specFor(to)
	if err != nil {
		return nil, err
	}
	spec = query.Spec{Filter: spec.Filter, Select: spec.Select, By: s.binding.keyIn(to.Schema)}
	d := &Delivery{feed: s.feed, binding: s.binding, from: from, upsertsFrom: from, to: to, spec: spec}
	upserts, err := d.changes(false).Source()
	if err != nil {
		return nil, err
	}
	if changesOldRows(upserts.Schema(), from.Schema, to.Schema) {
		d.upsertsFrom = s.table.Version(nil)
	}
	d.deletes, err = s.binding.deletesEncoder(upserts.Schema())
	return d, err
}

func (d *Delivery) options() *Options { return &d.feed.set.options }

// scope keeps the plans of a feed to itself.
func (d *Delivery) scope() query.Scope { return query.Scope(xxhash.Sum64String(d.feed.identity)) }

func (d *Delivery) changes(isDeletes bool) *query.Changes {
	if isDeletes {
		return d.options().Planner.Deletes(d.scope(), resolver.NewDiff(d.from, d.to), d.spec)
	}
	return d.options().Planner.Upserts(d.scope(), resolver.NewDiff(d.upsertsFrom, d.to), d.spec)
}

// Key covers all that decides the delivery's names and bytes.
func (d *Delivery) Key() string {
	values := []any{d.feed.identity, d.to.Key(), d.spec.Select.Key(), d.spec.Order.Key(), d.spec.Filter.String()}
	for _, n := range d.binding.needs {
		values = append(values, n.ID)
	}
	if d.from != nil {
		values = append(values, d.from.Key())
	}
	return rows.Digest(values...)
}

// Version returns the version that the delivery leads to.
func (d *Delivery) Version() *resolver.Version { return d.to }

// Check fails if the feed no longer shows the delivery, as when its history has passed. A
// client can hold on to a directory for as long as it likes.
func (d *Delivery) Check(ctx context.Context) error {
	_, err := Find(ctx, d.feed, true, func(state *State) (Version, error) {
		if d.from != nil {
			if _, err := state.Named(d.from.SnapshotName()); err != nil {
				return Version{}, err
			}
		}
		return state.Named(d.to.SnapshotName())
	})
	if _, isPublic := errors.AsType[public](err); isPublic && fault.Is(err, fault.NotFound) {
		// A name that was listed must not turn into a plain miss, which tools would skip.
		return Public(fault.Stale.Errorf("%w", err))
	}
	return err
}

// Files returns the delivery's files, sorted by name, without the control files. The result
// must not be modified.
func (d *Delivery) Files(ctx context.Context) ([]*File, error) {
	switch {
	case d.from != nil:
		extension := d.binding.encoder.Extension()
		return []*File{{Name: "deletes." + extension, delivery: d, isDeletes: true}, {Name: "upserts." + extension, delivery: d}}, nil
	case d.binding.splitter == nil:
		return []*File{{Name: d.binding.fileName.name(d.nameValues()), delivery: d}}, nil
	}
	files, err := cache.Load(ctx, d.options().Memory, filesKey(d.Key()), func(ctx context.Context) (*[]*File, int64, error) {
		const fileBytes = 700
		files, err := d.splitFiles(memory.Untracked(ctx))
		return &files, int64(fileBytes * len(files)), err
	})
	if err != nil {
		return nil, err
	}
	return *files, nil
}

type filesKey string

// File returns one of Files.
func (d *Delivery) File(ctx context.Context, name string) (*File, error) {
	files, err := d.Files(ctx)
	if err != nil {
		return nil, err
	}
	i, exists := slices.BinarySearchFunc(files, name, func(file *File, name string) int { return strings.Compare(file.Name, name) })
	if !exists {
		return nil, fault.ErrNoEntry
	}
	return files[i], nil
}

func (d *Delivery) nameValues() nameValues {
	values := nameValues{snapshot: d.to.SnapshotName(), committed: time.Unix(0, 0).UTC()}
	if d.to.Snapshot != nil {
		values.committed = d.to.Snapshot.Time()
	}
	return values
}

func (d *Delivery) splitFiles(ctx context.Context) ([]*File, error) {
	splitter, err := d.binding.splitter.splitter(ctx, d.to)
	if err != nil {
		return nil, err
	}
	values, err := d.options().Planner.Rows(d.scope(), d.to, query.Spec{Filter: d.spec.Filter}).SplitValues(ctx, splitter)
	if err != nil {
		return nil, err
	}
	files := make([]*File, len(values.Values))
	for i, value := range values.Values {
		files[i] = d.splitFile(splitter, value.Value)
	}
	slices.SortFunc(files, func(a, b *File) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(files); i++ {
		if files[i].Name == files[i-1].Name {
			return nil, Public(fault.Damaged.Errorf("two values of the feed's split would both be named %s", files[i].Name).
				WithRemedy("give the feed's file: a layout that tells the values apart, or split by a coarser field"))
		}
	}
	return files, nil
}

func (d *Delivery) splitFile(splitter *query.Splitter, value iceberg.Value) *File {
	values := d.nameValues()
	values.isSplitNull = !value.Valid
	if value.Valid {
		values.splitText = splitter.Text(value)
		values.splitTime, _ = splitter.Time(value)
	}
	return &File{Name: d.binding.fileName.name(values), delivery: d, split: splitter.Split(value)}
}
