package pages

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/commits"
	"bergfs/internal/fault"
	"bergfs/internal/vfs"
	"bergfs/resolver"
)

const (
	revisionParameter = "rev"
	// timeParameter is in UTC, as a datetime-local field sends it.
	timeParameter = "at"
	// suggested is how many refs, and how many of the latest snapshots, a field offers.
	suggested = 50
)

// version describes one side of a page.
type version struct {
	// Name is the version's name under rows/.
	Name, RowsURL string
	// The rest is known only to a user who may read the whole table.
	Time           time.Time
	Operation, Who string
	Labels         []label
	// IsIntermediate is set inside a transaction.
	IsIntermediate bool

	snapshot *iceberg.Snapshot
}

// PickerTime is the first whole second at which the snapshot had been made.
func (v version) PickerTime() string {
	if v.Time.IsZero() {
		return ""
	}
	return v.Time.Add(time.Second - 1).Format("2006-01-02T15:04:05")
}

func snapshotName(snapshot *iceberg.Snapshot) string {
	if snapshot == nil {
		return resolver.Empty
	}
	return strconv.FormatInt(snapshot.ID, 10)
}

func (h tableHome) describe(name string) version {
	described := version{Name: name}
	if h.table == nil {
		return described
	}
	described.RowsURL = h.rowsURL(name)
	resolved, err := h.table.Resolve(name)
	if err != nil || resolved.Snapshot == nil {
		return described
	}
	snapshot := resolved.Snapshot
	author := commits.AuthorOf(snapshot)
	described.snapshot = snapshot
	described.Time = snapshot.Time()
	described.Operation = shorten(snapshot.Summary().Operation(), labelBytes)
	described.Who = shorten(strings.TrimSpace(author.User+" "+author.Engine), labelBytes)
	described.IsIntermediate = h.table.Transactions().IsIntermediate(snapshot)
	if snapshot == h.table.Current {
		described.Labels = append(described.Labels, labelOf(resolver.Current))
	}
	for _, name := range h.refNames(len(h.table.Refs)) {
		ref := h.table.Refs[name]
		if ref.SnapshotID == snapshot.ID && len(described.Labels) < shownRefs {
			described.Labels = append(described.Labels, labelOf(ref.Type+" "+name))
		}
	}
	return described
}

// older returns the version that readers saw before a snapshot, or nil.
func (h tableHome) older(snapshot *iceberg.Snapshot) *iceberg.Snapshot {
	return h.table.Parent(h.table.Transactions().Of(snapshot).First())
}

// newer returns the version that readers saw after a snapshot, on main if there is one.
func (h tableHome) newer(snapshot *iceberg.Snapshot) *iceberg.Snapshot {
	isChild := func(other *iceberg.Snapshot) bool { return h.table.Parent(other) == snapshot }
	candidates := slices.AppendSeq([]*iceberg.Snapshot{}, h.table.Ancestry(h.table.Current))
	if snapshot != h.table.Current {
		candidates = append(candidates, h.table.Snapshots...)
	}
	i := slices.IndexFunc(candidates, isChild)
	if i < 0 {
		return nil
	}
	return h.table.Transactions().Of(candidates[i]).Last()
}

// suggestions returns revisions, each with a few words about it.
func (h tableHome) suggestions() []field {
	if h.table == nil {
		return nil
	}
	offered := []field{{Name: resolver.Current}, {Name: resolver.Empty, Value: "before the first commit"}}
	for _, name := range h.refNames(suggested) {
		offered = append(offered, field{Name: resolver.RefName(name), Value: h.table.Refs[name].Type})
	}
	snapshots := h.table.Snapshots
	for _, snapshot := range slices.Backward(snapshots[max(0, len(snapshots)-suggested):]) {
		words := spellMoment(snapshot.Time()) + " " + shorten(snapshot.Summary().Operation(), labelBytes)
		offered = append(offered, field{Name: snapshotName(snapshot), Value: words})
	}
	return offered
}

// hasVersions reports whether the user can go from this version to others.
func (v *visit) hasVersions(ctx context.Context, home tableHome) bool {
	if v.view.ReadsAll(home.dir) {
		return home.table != nil
	}
	versions := v.dir.Version().Parent()
	return v.has(ctx, versions, resolver.Empty) && v.has(ctx, versions, resolver.Current)
}

// askedRevision returns the revision that the version picker has sent, or "".
func (v *visit) askedRevision() string {
	if moment := typedName(v.query.Get(timeParameter)); moment != "" {
		return "@" + strings.TrimSuffix(moment, "Z") + "Z"
	}
	return typedName(v.query.Get(revisionParameter))
}

// moveTo leads the page to another name in rows/ or diff/. If there is none, the page stays
// and says why.
func (v *visit) moveTo(ctx context.Context, f *frame, dir *vfs.Item, name string, query url.Values) {
	target, err := v.descend(ctx, dir, name)
	if err == nil {
		f.redirect = browseURL(target.Path(), query)
		return
	}
	if fault.Is(err, fault.NotFound) && fault.Remedy(err) == "" {
		err = fault.NotFound.Errorf("no version that you may read is named %s", name).
			WithRemedy("give a snapshot id, a branch, a tag, current, empty or @<time>")
	}
	f.Problem = v.explain(err)
}
