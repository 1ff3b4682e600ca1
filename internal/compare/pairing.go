package compare

import (
	"fmt"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

// firstUnstoredID starts the ids of the columns that no data file holds as they are shown,
// such as _pos, and the copies that select/ makes.
const firstUnstoredID = 1 << 30

// pairing is the columns that two views share by name, under the right side's names and
// in its order.
type pairing struct {
	rowType     iceberg.Type
	left, right *conversion
	// isByID is set if each pair is one stored column, should the views be of one table.
	isByID            bool
	unpaired, widened []string
	lastID            int
}

// pair is a type that holds the values of both sides, and how each gets there.
type pair struct {
	common      iceberg.Type
	left, right *conversion
}

func pairColumns(left, right *iceberg.Type) (*pairing, error) {
	p := &pairing{isByID: true}
	columns, isPaired := p.pairTypes(left, right, "")
	if !isPaired {
		return nil, fault.Invalid.Errorf("the two views have no column in common: %s", strings.Join(p.unpaired, "; ")).
			WithRemedy("give columns the same name with a step such as select/a as b/")
	}
	p.rowType = columns.common
	p.left = columns.left
	p.right = columns.right
	return p, nil
}

func (p *pairing) pairTypes(left, right *iceberg.Type, path string) (pair, bool) {
	switch {
	case left.Kind == iceberg.Struct && right.Kind == iceberg.Struct:
		return p.pairStructs(left, right, path)
	case left.Kind.IsNested() && left.Kind == right.Kind:
		return p.pairCollections(left, right, path)
	}
	common, isWidened := widen(*left, *right)
	if !isWidened {
		p.unpaired = append(p.unpaired, fmt.Sprintf("column %q is not compared: it is %s on the left and %s on the right", path, left, right))
		return pair{}, false
	}
	if left.Kind != iceberg.Variant && left.String() != right.String() {
		p.widened = append(p.widened, fmt.Sprintf("column %q is compared as %s: it is %s on the left and %s on the right", path, common, left, right))
	}
	return pair{common: common, left: newConversion(*left, common, path), right: newConversion(*right, common, path)}, true
}

func (p *pairing) pairStructs(left, right *iceberg.Type, path string) (pair, bool) {
	result := newNestedPair(iceberg.Struct)
	partners := findPartners(left.Fields, right.Fields)
	for i, field := range left.Fields {
		if !slices.Contains(partners, i) {
			p.unpaired = append(p.unpaired, fmt.Sprintf("column %q is only on the left", join(path, field.Name)))
		}
	}
	for i, field := range right.Fields {
		if partners[i] < 0 {
			p.unpaired = append(p.unpaired, fmt.Sprintf("column %q is only on the right", join(path, field.Name)))
			continue
		}
		p.addField(&result, left, partners[i], right, i, path)
	}
	return result.finish(), len(result.common.Fields) > 0
}

// pairCollections pairs the elements of lists, or the keys and the values of maps.
func (p *pairing) pairCollections(left, right *iceberg.Type, path string) (pair, bool) {
	result := newNestedPair(right.Kind)
	for i := range right.Fields {
		p.addField(&result, left, i, right, i, path)
	}
	return result.finish(), len(result.common.Fields) == len(right.Fields)
}

func newNestedPair(kind iceberg.Kind) pair {
	return pair{common: iceberg.Type{Kind: kind}, left: &conversion{}, right: &conversion{}}
}

func (p pair) finish() pair {
	p.left.to = p.common
	p.right.to = p.common
	return p
}

// addField adds a field of each side to a nested pair, if their types can be paired.
func (p *pairing) addField(parent *pair, left *iceberg.Type, leftIndex int, right *iceberg.Type, rightIndex int, path string) {
	leftField := &left.Fields[leftIndex]
	rightField := &right.Fields[rightIndex]
	child, isPaired := p.pairTypes(&leftField.Type, &rightField.Type, join(path, rightField.Name))
	if !isPaired {
		return
	}
	p.isByID = p.isByID && leftField.ID == rightField.ID && rightField.ID < firstUnstoredID
	p.lastID++
	parent.common.Fields = append(parent.common.Fields, iceberg.Field{ID: p.lastID, Name: rightField.Name, Type: child.common})
	parent.left.fields = append(parent.left.fields, fieldConversion{index: leftIndex, conversion: child.left})
	parent.right.fields = append(parent.right.fields, fieldConversion{index: rightIndex, conversion: child.right})
}

// findPartners returns the index on the left of each field on the right, or -1. Case counts
// only where it tells names apart, as some engines write all names in capitals.
func findPartners(left, right []iceberg.Field) []int {
	leftNames := namesOf(left)
	rightNames := namesOf(right)
	partners := make([]int, len(right))
	for i, field := range right {
		alike := leftNames[strings.ToLower(field.Name)]
		partners[i] = -1
		for _, candidate := range alike {
			isOnlyChoice := len(alike) == 1 && len(rightNames[strings.ToLower(field.Name)]) == 1
			if isOnlyChoice || left[candidate].Name == field.Name {
				partners[i] = candidate
			}
		}
	}
	return partners
}

// namesOf returns the indexes of fields by their names in lower case.
func namesOf(fields []iceberg.Field) map[string][]int {
	names := map[string][]int{}
	for i, field := range fields {
		name := strings.ToLower(field.Name)
		names[name] = append(names[name], i)
	}
	return names
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}
