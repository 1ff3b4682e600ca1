package iceberg

import (
	"strings"
	"unicode/utf8"
)

// FilterOutline is a filter whose names are not yet bound to columns. It serves where a
// name may stand for several columns, or for none. As in a Filter, NOT is in the predicates.
type FilterOutline struct {
	// Op is And or Or, if there are Children. Otherwise this is a predicate on Name.
	Op       Op
	Children []*FilterOutline
	Name     string

	text    string
	negated bool
	// tokens start after the name, and the predicate ends where left of them remain.
	tokens []token
	left   int
}

// OutlineFilter reads all of a filter but the insides of its predicates.
func OutlineFilter(text string) (*FilterOutline, error) {
	if !utf8.ValidString(text) {
		_, err := ParseFilter(text, new(Schema))
		return nil, err
	}
	p := &filterParser{text: text, tokens: tokenize(text)}
	outline, err := p.outlineJunction(Or, false, 0)
	if err == nil && p.peek().kind != endToken {
		return nil, p.expected("AND, OR or the end")
	}
	return outline, err
}

func (p *filterParser) outlineJunction(op Op, negated bool, depth int) (*FilterOutline, error) {
	joined := &FilterOutline{Op: op.negatedIf(negated)}
	for more := true; more; {
		var child *FilterOutline
		var err error
		if op == Or {
			child, err = p.outlineJunction(And, negated, depth)
			more = p.accept("or")
		} else {
			child, err = p.outlineFactor(negated, depth)
			more = p.accept("and")
		}
		if err != nil {
			return nil, err
		}
		joined.Children = append(joined.Children, child)
	}
	return joined, nil
}

func (p *filterParser) outlineFactor(negated bool, depth int) (*FilterOutline, error) {
	switch {
	case depth > maxFilterDepth:
		return nil, p.errorAt(p.peek(), "it is nested more than %d deep", maxFilterDepth)
	case p.accept("not"):
		return p.outlineFactor(!negated, depth+1)
	case p.accept("("):
		inner, err := p.outlineJunction(Or, negated, depth+1)
		if err == nil && !p.accept(")") {
			return nil, p.expected(`")"`)
		}
		return inner, err
	}
	var names []string
	for more := true; more; more = p.accept(".") {
		if kind := p.peek().kind; kind != wordToken && kind != quotedNameToken {
			return nil, p.expected("a column")
		}
		names = append(names, p.next().text)
	}
	outline := &FilterOutline{Name: strings.Join(names, "."), text: p.text, negated: negated, tokens: p.tokens}
	p.skipPredicate()
	outline.left = len(p.tokens)
	return outline, nil
}

// skipPredicate stops at what joins or closes, but for the AND of a BETWEEN and the
// parenthesis of an IN.
func (p *filterParser) skipPredicate() {
	inList := false
	inBetween := false
	for ; len(p.tokens) > 1; p.next() {
		switch t := p.peek(); {
		case t.is("between"):
			inBetween = true
		case t.is("and") && inBetween:
			inBetween = false
		case t.is("("):
			inList = true
		case t.is(")") && inList:
			inList = false
		case t.is("and") || t.is("or") || t.is(")"):
			return
		}
	}
}

// Bind returns a predicate as it applies to a column, or to a partition field.
func (o *FilterOutline) Bind(tested *Dimension) (*Filter, error) {
	p := &filterParser{text: o.text, tokens: o.tokens, tested: tested}
	filter, err := p.predicate(Column{Field: &Field{Type: tested.Type()}, Path: tested.Name}, o.negated)
	if err != nil {
		return nil, err
	}
	if len(p.tokens) != o.left {
		return nil, p.expected("AND, OR or the end")
	}
	return tested.bind(filter), nil
}
