package iceberg

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"bergfs/internal/fault"
)

// maxFilterDepth bounds recursion over parentheses and NOT.
const maxFilterDepth = 100

// ParseFilter reads a SQL-like row filter. Its errors are fault.Invalid, and name
// the position or the column.
func ParseFilter(text string, schema *Schema) (*Filter, error) {
	return ParseTableFilter(text, schema, new(Definitions))
}

// ParseTableFilter is ParseFilter for a filter that may name partition fields too.
func ParseTableFilter(text string, schema *Schema, table *Definitions) (*Filter, error) {
	if !utf8.ValidString(text) {
		return nil, fault.Invalid.Errorf("filter %q is not UTF-8", text).WithRemedy("in a path, write %% as %%25")
	}
	p := &filterParser{text: text, tokens: tokenize(text), schema: schema, specs: table.Specs}
	filter, err := p.junction(Or, false, 0)
	if err == nil && p.peek().kind != endToken {
		return nil, p.expected("AND, OR or the end")
	}
	return filter, err
}

// filterParser passes "negated" down instead of building NOT nodes.
type filterParser struct {
	text   string
	tokens []token
	schema *Schema
	specs  []*Spec
	// tested belongs to the predicate that is being read.
	tested *Dimension
}

func (p *filterParser) peek() token { return p.tokens[0] }

func (p *filterParser) next() token {
	t := p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *filterParser) accept(spelling string) bool {
	if !p.peek().is(spelling) {
		return false
	}
	p.next()
	return true
}

func (p *filterParser) errorAt(t token, format string, args ...any) *fault.Error {
	position := 1 + utf8.RuneCountInString(p.text[:max(0, min(t.offset, len(p.text)))])
	return fault.Invalid.Errorf("filter %q, position %d: %s", p.text, position, fmt.Sprintf(format, args...)).
		WithRemedy("write it like ts>='2026-03-04' and country in ('DE','FR'), inside double quotes in a shell")
}

func (p *filterParser) expected(what string) error {
	if p.peek().kind == endToken {
		return p.errorAt(p.peek(), "expected %s, found the end", what)
	}
	return p.errorAt(p.peek(), "expected %s, found %q", what, p.peek().text)
}

func (op Op) negatedIf(negated bool) Op {
	if negated {
		return op ^ 1
	}
	return op
}

// junction reads terms joined by OR, or factors joined by AND.
func (p *filterParser) junction(op Op, negated bool, depth int) (*Filter, error) {
	joined := &Filter{Op: op.negatedIf(negated)}
	for more := true; more; {
		var child *Filter
		var err error
		if op == Or {
			child, err = p.junction(And, negated, depth)
			more = p.accept("or")
		} else {
			child, err = p.factor(negated, depth)
			more = p.accept("and")
		}
		if err != nil {
			return nil, err
		}
		joined.Children = append(joined.Children, child)
	}
	if len(joined.Children) == 1 {
		return joined.Children[0], nil
	}
	return joined, nil
}

func (p *filterParser) factor(negated bool, depth int) (*Filter, error) {
	switch {
	case depth > maxFilterDepth:
		return nil, p.errorAt(p.peek(), "it is nested more than %d deep", maxFilterDepth)
	case p.accept("not"):
		return p.factor(!negated, depth+1)
	case p.accept("("):
		inner, err := p.junction(Or, negated, depth+1)
		if err == nil && !p.accept(")") {
			return nil, p.expected(`")"`)
		}
		return inner, err
	}
	tested, err := p.dimension()
	if err != nil {
		return nil, err
	}
	p.tested = tested
	// Operands are read as for a column with the dimension's name and type.
	predicate, err := p.predicate(Column{Field: &Field{Type: tested.Type()}, Path: tested.Name}, negated)
	if err != nil {
		return nil, err
	}
	return tested.bind(predicate), nil
}

func (p *filterParser) dimension() (*Dimension, error) {
	first := p.peek()
	var names []string
	for more := true; more; more = p.accept(".") {
		if kind := p.peek().kind; kind != wordToken && kind != quotedNameToken {
			return nil, p.expected("a column")
		}
		names = append(names, p.next().text)
	}
	dimension, err := FindDimension(strings.Join(names, "."), p.schema, p.specs)
	if err != nil {
		return nil, p.errorAt(first, "%v", err).WithRemedy("%s", fault.Remedy(err))
	}
	return dimension, nil
}

var comparisons = map[string]Op{
	"=": In, "==": In, "!=": NotIn, "<>": NotIn, "<": Less, "<=": LessOrEqual, ">": Greater, ">=": GreaterOrEqual,
}

func (p *filterParser) predicate(column Column, negated bool) (*Filter, error) {
	if p.accept("is") {
		op := IsNull.negatedIf(p.accept("not") != negated)
		if !p.accept("null") {
			return nil, p.expected("NULL")
		}
		return &Filter{Op: op, Column: column}, nil
	}
	if op, ok := comparisons[p.peek().text]; ok && p.peek().kind == symbolToken {
		p.next()
		return p.comparison(column, op.negatedIf(negated))
	}
	not := p.accept("not")
	switch negated = negated != not; {
	case p.accept("in"):
		return p.membership(column, In.negatedIf(negated))
	case p.accept("like"):
		return p.like(column, Like.negatedIf(negated))
	case p.accept("between"):
		return p.between(column, negated)
	case column.Type.Kind == Boolean && !not:
		return &Filter{Op: In.negatedIf(negated), Column: column, Values: []Value{IntValue(1)}}, nil
	}
	return nil, p.expected("a comparison, IN, IS, LIKE or BETWEEN")
}

func (p *filterParser) comparison(column Column, op Op) (*Filter, error) {
	operand, err := p.literal(column)
	return compare(column, op, operand), err
}

func (p *filterParser) between(column Column, negated bool) (*Filter, error) {
	low, err := p.comparison(column, GreaterOrEqual.negatedIf(negated))
	if err != nil {
		return nil, err
	}
	if !p.accept("and") {
		return nil, p.expected("AND")
	}
	high, err := p.comparison(column, LessOrEqual.negatedIf(negated))
	return &Filter{Op: And.negatedIf(negated), Children: []*Filter{low, high}}, err
}

func (p *filterParser) membership(column Column, op Op) (*Filter, error) {
	if !p.accept("(") {
		return nil, p.expected(`"("`)
	}
	var operands []literal
	for more := true; more; more = p.accept(",") {
		operand, err := p.literal(column)
		if err != nil {
			return nil, err
		}
		operands = append(operands, operand)
	}
	if !p.accept(")") {
		return nil, p.expected(`"," or ")"`)
	}
	return compare(column, op, operands...), nil
}

func (p *filterParser) like(column Column, op Op) (*Filter, error) {
	if column.Type.Kind != String {
		return nil, p.errorAt(p.peek(), "LIKE needs a string, and %s has the type %s", column.Path, column.Type)
	}
	if p.peek().kind != stringToken {
		return nil, p.expected("a pattern in single quotes")
	}
	at := p.next()
	filter, err := likeFilter(column, op, at.text)
	if err != nil {
		return nil, p.errorAt(at, "%v", err)
	}
	return filter, nil
}
