package iceberg

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Op is what a Filter does.
type Op uint8

// Each Op is next to its negation.
const (
	And Op = iota
	Or
	IsNull
	NotNull
	In
	NotIn
	Less
	GreaterOrEqual
	Greater
	LessOrEqual
	Like
	NotLike
)

// Filter is a row filter bound to a schema. NOT has been pushed into the
// predicates, so SQL's null logic comes down to one rule: a predicate other than
// IsNull is false for a null. An And of nothing is true, and an Or false.
type Filter struct {
	Op Op
	// Children belong to And and Or; the other fields to predicates.
	Children []*Filter
	Column   Column
	// Values are the sorted set of In and NotIn, a comparison's operand, or the
	// text before the first wildcard of Like and NotLike.
	Values []Value
	// Pattern is nil for a Like whose only wildcard is a final %.
	Pattern *regexp.Regexp
	// Field is set if the predicate tests a partition field that is made from Column.
	// Values then have the field's type.
	Field *Dimension

	// implied are predicates on Column that follow from one on a Field. They prune the
	// partitions of other specs.
	implied []*Filter
}

// Columns returns the ids of the columns that the filter reads.
func (f *Filter) Columns() []int {
	if f.Op > Or {
		return []int{f.Column.ID}
	}
	var ids []int
	for _, child := range f.Children {
		ids = append(ids, child.Columns()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// String is the same for filters that differ only in how they were typed.
func (f *Filter) String() string {
	if f == nil {
		return "no filter"
	} else if f.Op <= Or {
		return fmt.Sprintf("%d%v", f.Op, f.Children)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d(#%d", f.Op, f.Column.ID)
	valueType := f.Column.Type
	if f.Field != nil {
		valueType = f.Field.Type()
		fmt.Fprintf(&text, " %s", f.Field)
	}
	for _, value := range f.Values {
		fmt.Fprintf(&text, ",%q", value.AppendText(nil, valueType))
	}
	if f.Pattern != nil {
		fmt.Fprintf(&text, ",%q", f.Pattern)
	}
	return text.String() + ")"
}

// Holds reports whether a comparison's Op accepts the result of comparing a
// value with the operand.
func (op Op) Holds(order int) bool {
	switch op {
	case Less:
		return order < 0
	case LessOrEqual:
		return order <= 0
	case Greater:
		return order > 0
	}
	return order >= 0
}

// evaluate combines the answers for the predicates.
func (f *Filter) evaluate(predicate func(*Filter) bool) bool {
	switch f.Op {
	case And:
		return !slices.ContainsFunc(f.Children, func(child *Filter) bool { return !child.evaluate(predicate) })
	case Or:
		return slices.ContainsFunc(f.Children, func(child *Filter) bool { return child.evaluate(predicate) })
	}
	return predicate(f)
}
