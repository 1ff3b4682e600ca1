package iceberg

import "slices"

// typeWords may stand before a quoted literal, as in DATE '2026-03-04'.
var typeWords = []string{"date", "time", "timestamp", "timestamptz", "uuid", "decimal", "x"}

func (p *filterParser) literal(column Column) (literal, error) {
	if slices.ContainsFunc(typeWords, p.accept) && p.peek().kind != stringToken {
		return literal{}, p.expected("a value in single quotes")
	}
	t := p.peek()
	switch {
	case p.accept("null"):
		return literal{}, nil
	case t.kind == numberToken && !isNumeric(column.Type.Kind):
		return literal{}, p.errorAt(t, "%s has the type %s, so its value needs single quotes", column.Path, column.Type)
	case t.kind != stringToken && t.kind != numberToken && !t.is("true") && !t.is("false"):
		return literal{}, p.expected("a number, or a value in single quotes")
	}
	if p.tested.Transform.isTemporal() && column.Type.Kind != Date {
		return p.period()
	}
	operand, err := parseLiteral(column.Type, p.next().text)
	if err != nil {
		return literal{}, p.errorAt(t, "column %s: %v", column.Path, err)
	}
	return operand, nil
}

// period reads a year, a month or an hour, as its directory spells it.
func (p *filterParser) period() (literal, error) {
	t := p.next()
	value, ok := p.tested.ParseHuman(t.text)
	if !ok {
		example := p.tested.Human(IntValue(0))
		return literal{}, p.errorAt(t, "%q is not a value of the partition field %s", t.text, p.tested.Name).
			WithRemedy("write it like '%s', or filter on the column %s", example, p.tested.Column.Path)
	}
	return literal{Value: value}, nil
}
