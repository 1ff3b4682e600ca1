package iceberg

import (
	"slices"

	"bergfs/internal/fault"
)

// unknownScopes finds the deletes of data files where a manifest leaves out partition
// values, so that equal keys no longer mean equal partitions.
type unknownScopes struct {
	// positions holds all the shared position deletes of each spec. They name their data
	// files, so those of other partitions do no harm.
	positions map[int]*DeleteGroup
	// vaguePositions marks the specs in which some of them have unknown values.
	vaguePositions map[int]bool
	// The equality deletes, by whether all their partition values are known.
	exactEquality, vagueEquality []equalityScope
}

// equalityScope describes the equality deletes that have one partition key.
type equalityScope struct {
	newest *Entry
	// newestUnsafe is the last whose columns do not decide the unknown values, or nil.
	// The others can only match rows of their own partition.
	newestUnsafe *Entry
}

func newUnknownScopes(position, equality map[string]*DeleteGroup) *unknownScopes {
	s := &unknownScopes{positions: map[int]*DeleteGroup{}, vaguePositions: map[int]bool{}}
	for _, group := range position {
		partition := group.Files[0].Partition
		id := partition.Spec.ID
		if s.positions[id] == nil {
			s.positions[id] = new(DeleteGroup)
		}
		s.positions[id].Files = append(s.positions[id].Files, group.Files...)
		s.vaguePositions[id] = s.vaguePositions[id] || !partition.IsComplete()
	}
	for _, group := range s.positions {
		slices.SortFunc(group.Files, CompareEntries)
		group.setDigests()
	}
	for _, group := range equality {
		scope := equalityScope{newest: group.Files[len(group.Files)-1]}
		for _, entry := range group.Files {
			if !entry.Partition.isDecidedBy(entry.Deletes.EqualityIDs) {
				scope.newestUnsafe = entry
			}
		}
		switch {
		case scope.newest.IsGlobal():
		case scope.newest.Partition.IsComplete():
			s.exactEquality = append(s.exactEquality, scope)
		default:
			s.vagueEquality = append(s.vagueEquality, scope)
		}
	}
	return s
}

// adjust widens a task's position deletes, and fails if it cannot be told whether an
// equality delete applies.
func (s *unknownScopes) adjust(task *Task) error {
	data := task.Data
	if id := data.Partition.Spec.ID; s.vaguePositions[id] || !data.Partition.IsComplete() {
		task.Position = s.positions[id].since(data.Sequence)
	}
	if err := checkEquality(data, s.vagueEquality); err != nil || data.Partition.IsComplete() {
		return err
	}
	return checkEquality(data, s.exactEquality)
}

func checkEquality(data *Entry, scopes []equalityScope) error {
	for _, scope := range scopes {
		doubtful := scope.newest
		if doubtful.Partition.Key == data.Partition.Key {
			doubtful = scope.newestUnsafe
		}
		if doubtful != nil && doubtful.Sequence > data.Sequence && doubtful.Partition.mayEqual(data.Partition) {
			return fault.Damaged.Errorf("a manifest leaves out partition values, so nothing tells whether equality delete file %s applies to data file %s",
				doubtful.Path, data.Path).WithRemedy("rewrite the table with the engine that wrote it, or read a snapshot from before the delete")
		}
	}
	return nil
}

// isDecidedBy reports whether some columns decide all of the unknown values.
func (p *Partition) isDecidedBy(columns []int) bool {
	for i, field := range p.Spec.Fields {
		if !p.IsKnown(i) && !slices.Contains(columns, field.SourceID) {
			return false
		}
	}
	return true
}

// mayEqual reports whether two partitions can be the same one.
func (p *Partition) mayEqual(other *Partition) bool {
	if p.Spec.ID != other.Spec.ID || p.IsComplete() && other.IsComplete() {
		return p.Key == other.Key
	}
	for i, value := range p.Values {
		if !p.IsKnown(i) || !other.IsKnown(i) {
			continue
		}
		if value.Valid != other.Values[i].Valid || value.Compare(other.Values[i]) != 0 {
			return false
		}
	}
	return true
}
