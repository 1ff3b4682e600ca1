package report

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// partitionChanges are the texts for changes of the partition spec. A snapshot does not
// record its spec, so a change is shown where files were first written with the new one.
type partitionChanges struct {
	// before has the changes that came before a commit, by its id.
	before map[int64][]string
	// latest is a change that main has no files of yet.
	latest []string
}

// specFinder reads as few manifest lists as it can: where two commits of one line use the
// same specs, it takes it that those between them do too.
type specFinder struct {
	table *resolver.Table
	// used has the specs of the snapshots that were read, or nil where that failed.
	used map[int64]map[int]bool
}

func findPartitionChanges(ctx context.Context, table *resolver.Table) (*partitionChanges, error) {
	changes := &partitionChanges{before: map[int64][]string{}}
	if len(table.Specs) < 2 {
		return changes, nil
	}
	finder := &specFinder{table: table, used: map[int64]map[int]bool{}}
	for _, line := range linesOfDescent(table.Metadata) {
		if err := finder.search(ctx, line); err != nil {
			return nil, err
		}
		last := finder.describe(line, changes)
		if line[len(line)-1] == table.Current {
			changes.latest = describeDefaultSpec(table, last)
		}
	}
	return changes, nil
}

// linesOfDescent splits the history into lines, each oldest first. Main's is the first, and
// each other begins with the commit from which it forks.
func linesOfDescent(metadata *iceberg.Metadata) [][]*iceberg.Snapshot {
	var lines [][]*iceberg.Snapshot
	isTaken := map[int64]bool{}
	heads := append(slices.Clone(metadata.Snapshots), metadata.Current)
	for _, head := range slices.Backward(heads) {
		if head == nil || isTaken[head.ID] {
			continue
		}
		var line []*iceberg.Snapshot
		for snapshot := range metadata.Ancestry(head) {
			line = append(line, snapshot)
			if isTaken[snapshot.ID] {
				break
			}
			isTaken[snapshot.ID] = true
		}
		slices.Reverse(line)
		lines = append(lines, line)
	}
	return lines
}

// search reads the ends of a line, and halves it until it has the commits where they part.
func (f *specFinder) search(ctx context.Context, line []*iceberg.Snapshot) error {
	first, err := f.specsOf(ctx, line[0])
	if err != nil {
		return err
	}
	last, err := f.specsOf(ctx, line[len(line)-1])
	if err != nil || len(line) <= 2 || isSettled(first, last) {
		return err
	}
	// A power of two stays the same as commits are added, so its list is likely in the cache.
	middle := 1 << (bits.Len(uint(len(line)-2)) - 1)
	if err := f.search(ctx, line[:middle+1]); err != nil {
		return err
	}
	return f.search(ctx, line[middle:])
}

// isSettled is false between two empty snapshots, as an overwrite passes through one.
func isSettled(first, last map[int]bool) bool {
	if first == nil || last == nil {
		return first == nil && last == nil
	}
	return len(first) > 0 && maps.Equal(first, last)
}

// specsOf returns nil if the snapshot is damaged, as the log is what shows the way back.
func (f *specFinder) specsOf(ctx context.Context, snapshot *iceberg.Snapshot) (map[int]bool, error) {
	used, isKnown := f.used[snapshot.ID]
	if isKnown {
		return used, nil
	}
	used, err := usedSpecs(ctx, f.table.Version(snapshot))
	if err != nil && (ctx.Err() != nil || fault.Is(err, fault.Unavailable)) {
		return nil, err
	}
	f.used[snapshot.ID] = used
	return used, nil
}

// describe adds the changes along a line. It returns the last specs that were in use.
func (f *specFinder) describe(line []*iceberg.Snapshot, changes *partitionChanges) map[int]bool {
	var last map[int]bool
	followsDamage := false
	for _, snapshot := range line {
		used, wasRead := f.used[snapshot.ID]
		if len(used) == 0 {
			followsDamage = followsDamage || wasRead && used == nil
			continue
		}
		title := "partitioning"
		if followsDamage {
			title = "partitioning, here or at a commit that cannot be read"
		}
		for _, spec := range f.table.Specs {
			if last != nil && used[spec.ID] && !last[spec.ID] {
				changes.before[snapshot.ID] = append(changes.before[snapshot.ID], title+": "+describeSpec(f.table.Metadata, spec))
			}
		}
		last = used
		followsDamage = false
	}
	return last
}

func describeDefaultSpec(table *resolver.Table, used map[int]bool) []string {
	var stored struct {
		ID *int `json:"default-spec-id"`
	}
	if json.Unmarshal(table.Text, &stored) != nil || stored.ID == nil {
		return nil
	}
	spec := table.Spec(*stored.ID)
	if spec == nil || used == nil || used[spec.ID] {
		return nil
	}
	return []string{"partitioning, for new files: " + describeSpec(table.Metadata, spec)}
}

// describeSpec returns a text such as "day(ordered_at), region".
func describeSpec(metadata *iceberg.Metadata, spec *iceberg.Spec) string {
	var fields []string
	for _, field := range spec.Fields {
		source := field.Name
		if column, exists := metadata.CurrentSchema.Column(field.SourceID); exists {
			source = column.Path
		}
		switch transform := field.Transform.String(); transform {
		case "void":
		case "identity":
			fields = append(fields, source)
		default:
			fields = append(fields, fmt.Sprintf("%s(%s)", transform, source))
		}
	}
	if len(fields) == 0 {
		return "none"
	}
	return strings.Join(fields, ", ")
}
