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
	snapshotIDPattern = regexp.MustCompile(`^-?\d+$`)
	pinnedPattern     = regexp.MustCompile(`^(empty|-?\d+)(?:\+schema(\d{1,9}))?$`)
	ancestorPattern   = regexp.MustCompile(`^(.+)[~^](\d{0,9})$`)
	schemaPattern     = regexp.MustCompile(`^(.+)\+schema(\d{1,9})$`)
)

// IsPinned reports whether a revision is a snapshot id or empty, with or without
// +schema<N>. The meaning of such a revision cannot change, unless a table Abbreviates it.
func IsPinned(revision string) bool { return pinnedPattern.MatchString(revision) }

// RefName spells a ref so that it cannot be taken for another kind of revision.
func RefName(name string) string {
	reserved := name == Current || name == Empty || snapshotIDPattern.MatchString(name)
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

// Resolve reads a revision: a snapshot id or the start of one, a ref, current, empty or
// @<time>, followed by any number of ~N or ^N, and then perhaps by +schema<N>.
func (t *Table) Resolve(revision string) (*Version, error) {
	if revision == Empty {
		return t.Version(nil), nil
	}
	if snapshotIDPattern.MatchString(revision) {
		return t.resolveID(revision)
	}
	// Refs come before ~N, because a name may hold ^, or end in ~ and a hash.
	ref, isRef := t.findRef(revision)
	if isRef {
		return t.resolveRef(revision, ref)
	}
	withSchema := schemaPattern.FindStringSubmatch(revision)
	if withSchema != nil {
		return t.resolveWithSchema(withSchema[1], withSchema[2])
	}
	ancestor := ancestorPattern.FindStringSubmatch(revision)
	if ancestor != nil {
		return t.resolveAncestor(ancestor[1], ancestor[2])
	}
	moment, isTime := strings.CutPrefix(revision, "@")
	if isTime {
		return t.resolveTime(moment)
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

func (t *Table) resolveTime(text string) (*Version, error) {
	version, err := t.At(text)
	if err == nil {
		t.WarnIfUnseen(version)
	}
	return version, err
}

func (t *Table) resolveID(id string) (*Version, error) {
	snapshot, err := t.findSnapshot(id)
	if err != nil {
		return nil, err
	}
	return t.Version(snapshot), nil
}

func (t *Table) resolveWithSchema(base, schemaID string) (*Version, error) {
	resolved, err := t.Resolve(base)
	if err != nil {
		return nil, err
	}
	snapshot := resolved.Snapshot
	schema := t.Schema(number(schemaID))
	if schema == nil {
		return nil, fault.NotFound.Errorf("unknown schema %s", schemaID).WithRemedy("metadata.json lists the schemas")
	}
	version := t.version(snapshot, schema)
	// A snapshot that records no schema follows the current one, so its name must
	// keep the +schema<N> to stay pinned.
	version.ownSchema = version.ownSchema && snapshot != nil && snapshot.SchemaID != nil
	return version, nil
}

// findRef returns the ref that a file name stands for.
func (t *Table) findRef(spelling string) (iceberg.Ref, bool) {
	name := Unescape(spelling)
	ref, exists := t.Refs[name]
	// A name may be escaped further than RefName would. Without any escape, it must not
	// be one that is reserved.
	if exists && (RefName(name) == spelling || strings.Contains(spelling, "%")) {
		return ref, true
	}
	if MayBeCut(spelling) {
		for name, ref := range t.Refs {
			if RefName(name) == spelling {
				return ref, true
			}
		}
	}
	return iceberg.Ref{}, false
}

// Ref resolves only the name of a branch or a tag, which may be followed by ~N or ^N.
func (t *Table) Ref(spelling string) (*Version, error) {
	ref, isRef := t.findRef(spelling)
	if !isRef {
		// refs/ holds nothing else, so a name needs no escape to be told from an id.
		ref, isRef = t.Refs[spelling]
	}
	if isRef {
		return t.resolveRef(spelling, ref)
	}
	ancestor := ancestorPattern.FindStringSubmatch(spelling)
	if ancestor == nil {
		return nil, fault.ErrNoEntry
	}
	version, err := t.Ref(ancestor[1])
	if err != nil {
		return nil, err
	}
	return t.ancestorOf(version, ancestor[1], ancestor[2])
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
	return t.ancestorOf(version, base, generations)
}

// ancestorOf goes back from a version, which base spells.
func (t *Table) ancestorOf(version *Version, base, generations string) (*Version, error) {
	count := 1
	if generations != "" {
		count = number(generations)
	}
	snapshot := version.Snapshot
	for step := range count {
		// More steps than there are snapshots mean that the parents form a cycle.
		isInCycle := step > len(t.Snapshots)
		switch {
		case snapshot == nil || isInCycle:
			return nil, fault.NotFound.Errorf("%s~%d is before the first commit", base, count).WithRemedy("log.txt shows the history")
		case snapshot.ParentID != nil && t.Parent(snapshot) == nil:
			return nil, fault.NotFound.Errorf("the parent of snapshot %d, %d, has expired", snapshot.ID, *snapshot.ParentID).
				WithRemedy("use a snapshot that remains, or empty")
		}
		snapshot = t.Parent(snapshot)
	}
	return t.Version(snapshot), nil
}
