package resolver

import (
	"regexp"
	"strings"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

// The revisions that every table has.
const (
	Current = "current"
	Empty   = "empty"
)

var (
	snapshotID = regexp.MustCompile(`^-?\d+$`)
	pinned     = regexp.MustCompile(`^(empty|-?\d+)(?:\+schema(\d{1,9}))?$`)
	ancestor   = regexp.MustCompile(`^(.+)~(\d{0,9})$`)
)

// IsPinned reports whether a revision is an id form, whose meaning cannot change.
func IsPinned(revision string) bool { return pinned.MatchString(revision) }

// RefName spells a ref so that it cannot be taken for another kind of revision.
func RefName(name string) string {
	reserved := name == Current || name == Empty || snapshotID.MatchString(name)
	return Fit(Escape(name, func(i int) bool {
		switch name[i] {
		case '~', '+':
			return true
		case '.':
			return i == 0 || i == len(name)-1 || name[i-1] == '.' || name[i+1] == '.'
		}
		return i == 0 && (reserved || name[0] == '@')
	}))
}

// Resolve reads a revision: a snapshot id, a ref, current, empty or @<time>,
// followed by any number of ~N; or an id form with +schema<N>.
func (t *Table) Resolve(revision string) (*Version, error) {
	if m := pinned.FindStringSubmatch(revision); m != nil {
		return t.resolvePinned(m[1], m[2])
	}
	// A ref that was too long ends in a hash, which may look like ~N.
	if ref, ok := t.findRef(revision); ok {
		return t.resolveRef(revision, ref)
	}
	if m := ancestor.FindStringSubmatch(revision); m != nil {
		return t.resolveAncestor(m[1], m[2])
	}
	if moment, ok := strings.CutPrefix(revision, "@"); ok {
		return t.At(moment)
	}
	if revision == Current {
		return t.version(t.Current, t.CurrentSchema), nil
	}
	return nil, fault.NotFound.Errorf("unknown revision %q", revision).
		WithRemedy("use a name from snapshots/ or refs/, current, empty or @<time>, optionally followed by ~N")
}

// At returns the version that was current at a time.
func (t *Table) At(text string) (*Version, error) {
	moment, err := parseTime(Unescape(text), t.resolver.options.Zone, time.Now())
	if err != nil {
		return nil, err
	}
	snapshot, err := t.AsOf(moment)
	if err != nil {
		return nil, err
	}
	return t.Version(snapshot), nil
}

func (t *Table) resolvePinned(id, schemaID string) (*Version, error) {
	var snapshot *iceberg.Snapshot
	if id != Empty {
		snapshot = t.SnapshotNamed(id)
		if snapshot == nil {
			return nil, fault.NotFound.Errorf("unknown snapshot %s", id).WithRemedy("it may have expired; snapshots/ lists those that remain")
		}
	}
	if schemaID == "" {
		return t.Version(snapshot), nil
	}
	schema := t.Schema(number(schemaID))
	if schema == nil {
		return nil, fault.NotFound.Errorf("unknown schema %s", schemaID).WithRemedy("metadata.json lists the schemas")
	}
	version := t.version(snapshot, schema)
	// A snapshot that records no schema follows the current one, unless pinned so.
	version.ownSchema = version.ownSchema && snapshot != nil && snapshot.SchemaID != nil
	return version, nil
}

func (t *Table) findRef(spelling string) (iceberg.Ref, bool) {
	if name := Unescape(spelling); RefName(name) == spelling {
		if ref, ok := t.Refs[name]; ok {
			return ref, true
		}
	}
	// The name is too long to be whole, or is escaped in another way.
	for name, ref := range t.Refs {
		if MayBeCut(spelling) && RefName(name) == spelling || strings.Contains(spelling, "%") && name == Unescape(spelling) {
			return ref, true
		}
	}
	return iceberg.Ref{}, false
}

// Ref resolves only the name of a branch or a tag, which may be followed by ~N.
func (t *Table) Ref(spelling string) (*Version, error) {
	if ref, ok := t.findRef(spelling); ok {
		return t.resolveRef(spelling, ref)
	}
	// refs/ holds nothing else, so a name needs no escape to be told from an id.
	if ref, ok := t.Refs[spelling]; ok {
		return t.resolveRef(spelling, ref)
	}
	if m := ancestor.FindStringSubmatch(spelling); m != nil {
		if _, ok := t.findRef(m[1]); ok {
			return t.resolveAncestor(m[1], m[2])
		}
	}
	return nil, fault.ErrNoEntry
}

func (t *Table) resolveRef(spelling string, ref iceberg.Ref) (*Version, error) {
	snapshot := t.Snapshot(ref.SnapshotID)
	switch {
	case snapshot == nil:
		return nil, fault.Damaged.Errorf("the ref %s names snapshot %d, which is not in %s", spelling, ref.SnapshotID, t.Location).
			WithRemedy("drop the ref, or set it again, with the engine that writes the table")
	case ref.IsBranch():
		return t.version(snapshot, t.CurrentSchema), nil
	}
	return t.Version(snapshot), nil
}

func (t *Table) resolveAncestor(base, generations string) (*Version, error) {
	version, err := t.Resolve(base)
	if err != nil {
		return nil, err
	}
	count := 1
	if generations != "" {
		count = number(generations)
	}
	snapshot := version.Snapshot
	// Past the table's own length, the parents go round in a circle.
	for step := 0; step < count; step++ {
		switch {
		case snapshot == nil || step > len(t.Snapshots):
			return nil, fault.NotFound.Errorf("%s~%d is before the first commit", base, count).WithRemedy("log.txt shows the history")
		case snapshot.ParentID != nil && t.Parent(snapshot) == nil:
			return nil, fault.NotFound.Errorf("the parent of snapshot %d, %d, has expired", snapshot.ID, *snapshot.ParentID).
				WithRemedy("use a snapshot that remains, or empty")
		}
		snapshot = t.Parent(snapshot)
	}
	return t.Version(snapshot), nil
}
