package query

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rows"
)

// quoted matches a name in double quotes or backticks, in which that mark is doubled.
const quoted = `"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`"

// gap also matches the no-break spaces of pasted text.
const gap = `[\s\p{Zs}]+`

var (
	quotedName = regexp.MustCompile(quoted)
	listItem   = regexp.MustCompile(`^(?:` + quoted + `|[^,])*`)
	// aliased has the column, and its new name.
	aliased = regexp.MustCompile(`(?is)^((?:` + quoted + "|[^\"`])+?)" + gap + `as` + gap + `(.+)$`)
	// sortKey has the column, the direction and the place of nulls.
	sortKey = regexp.MustCompile(`(?is)^(.+?)(?:` + gap + `(asc|desc))?(?:` + gap + `nulls` + gap + `(first|last))?$`)
)

// splitList divides text at the commas outside quotes and columns' names, and trims each item.
func (x nameIndex) splitList(text string) ([]string, error) {
	var items []string
	for more := true; more; {
		name := x.leadingCommaName(text)
		item := name + listItem.FindString(text[len(name):])
		text, more = strings.CutPrefix(text[len(item):], ",")
		item = strings.TrimSpace(item)
		if item == "" {
			return nil, fault.Invalid.Errorf("column number %d is missing", len(items)+1).WithRemedy("put one comma between two columns")
		}
		items = append(items, item)
	}
	return items, nil
}

// leadingCommaName returns the start of text up to the end of a column's name that has a
// comma in it, or "". A column that ends at the first comma wins.
func (x nameIndex) leadingCommaName(text string) string {
	rest := strings.TrimLeft(text, " -")
	first, _, _ := strings.Cut(rest, ",")
	if x.matches(strings.TrimSpace(first)) != nil {
		return ""
	}
	longest := ""
	for _, column := range x {
		if strings.Contains(column.Path, ",") && strings.HasPrefix(rest, column.Path) && len(column.Path) > len(longest) {
			longest = column.Path
		}
	}
	if longest == "" {
		return ""
	}
	return text[:len(text)-len(rest)] + longest
}

// unquote takes the quotes off a name, or off the parts of a dotted one.
func unquote(text string) (string, error) {
	if strings.ContainsAny(quotedName.ReplaceAllString(text, ""), "\"`") {
		return "", fault.Invalid.Errorf("a quote in %s is not closed", text).WithRemedy(`write a name as "a b", and a quote in it as ""`)
	}
	return quotedName.ReplaceAllStringFunc(text, func(name string) string {
		mark := name[:1]
		return strings.ReplaceAll(name[1:len(name)-1], mark+mark, mark)
	}), nil
}

// ParseSelection reads text such as `id as ID, address.city` or `*, -secret`. Its errors are
// fault.Invalid.
func ParseSelection(text string, names Names) (*rows.Selection, error) {
	parser := &selectionParser{all: names.Types[0], index: names.index()}
	if err := parser.parse(text); err != nil {
		return nil, fault.Invalid.Errorf("select %q: %w", text, err)
	}
	return &parser.selection, nil
}

type selectionParser struct {
	all       *iceberg.Type
	index     nameIndex
	selection rows.Selection
}

func (p *selectionParser) parse(text string) error {
	items, err := p.index.splitList(text)
	if err != nil {
		return err
	}
	// With nothing but removals, they are from all columns.
	if !slices.ContainsFunc(items, func(item string) bool { return !p.isRemoval(item) }) {
		items = append(items, "*")
	}
	for _, item := range items {
		if err := p.add(item); err != nil {
			return err
		}
	}
	p.applyRemovals()
	if len(p.selection.Picks) == 0 {
		return fault.Invalid.Errorf("no column is left").WithRemedy("keep at least one")
	}
	return checkDistinct(p.selection.Picks)
}

func (p *selectionParser) isRemoval(item string) bool {
	return strings.HasPrefix(item, "-") && p.index.matches(item) == nil
}

func (p *selectionParser) add(item string) error {
	switch {
	case item == "*":
		p.selection.Picks = append(p.selection.Picks, rows.PicksOf(p.all.Fields)...)
		return nil
	case p.isRemoval(item):
		columns, err := p.index.findAll(strings.TrimSpace(item[1:]))
		for _, column := range columns {
			p.selection.Removed = append(p.selection.Removed, column.ID)
		}
		return err
	}
	pick, err := p.parsePick(item)
	p.selection.Picks = append(p.selection.Picks, pick)
	return err
}

func (p *selectionParser) parsePick(item string) (rows.Pick, error) {
	// A column's own name may have "as" in it.
	parts := aliased.FindStringSubmatch(item)
	if parts == nil || p.index.matches(item) != nil {
		column, err := p.index.find(item)
		if err != nil {
			return rows.Pick{}, err
		}
		return rows.Pick{Ref: rows.RefOf(column), Name: column.Name}, nil
	}
	column, err := p.index.find(parts[1])
	if err != nil {
		return rows.Pick{}, err
	}
	name, err := unquote(parts[2])
	if err == nil && name == "" {
		err = fault.Invalid.Errorf("the new name of %s is empty", column.Path).WithRemedy("give it a name after as")
	}
	return rows.Pick{Ref: rows.RefOf(column), Name: name}, err
}

// applyRemovals drops the picks that are removed, and has structs leave out the fields that are.
// A pick under a new name stays, so that `*, -a, a as b` moves a column.
func (p *selectionParser) applyRemovals() {
	slices.Sort(p.selection.Removed)
	removed := slices.Compact(p.selection.Removed)
	var kept []rows.Pick
	for _, pick := range p.selection.Picks {
		column := p.index[slices.IndexFunc(p.index, func(c iceberg.Column) bool { return rows.RefOf(c) == pick.Ref })]
		if pick.Name == column.Name && slices.Contains(removed, pick.ID) {
			continue
		}
		if column.Type.Kind == iceberg.Struct {
			pick.Without = removed
		}
		kept = append(kept, pick)
	}
	p.selection = rows.Selection{Picks: kept, Removed: removed}
}

func checkDistinct(picks []rows.Pick) error {
	taken := map[string]bool{}
	for _, pick := range picks {
		if taken[pick.Name] {
			return fault.Invalid.Errorf("two columns would be named %q", pick.Name).WithRemedy("rename one, as in %s as other", pick.Path)
		}
		taken[pick.Name] = true
	}
	return nil
}

// ParseOrder reads text such as `price desc, id`. Its errors are fault.Invalid.
func ParseOrder(text string, names Names) (rows.Order, error) {
	index := names.index()
	items, err := index.splitList(text)
	if err != nil {
		return nil, fault.Invalid.Errorf("order %q: %w", text, err)
	}
	order := make(rows.Order, len(items))
	for i, item := range items {
		order[i], err = parseSortKey(item, index)
		if err != nil {
			return nil, fault.Invalid.Errorf("order %q: %w", text, err)
		}
	}
	return order, nil
}

func parseSortKey(item string, index nameIndex) (rows.SortKey, error) {
	// A column's own name may end in "desc".
	if found := index.matches(item); found != nil {
		return rows.SortKey{Ref: rows.RefOf(found[0])}, nil
	}
	parts := sortKey.FindStringSubmatch(item)
	column, err := index.find(parts[1])
	if err == nil {
		return rows.SortKey{
			Ref:        rows.RefOf(column),
			Descending: strings.EqualFold(parts[2], "desc"),
			NullsLast:  strings.EqualFold(parts[3], "last"),
		}, nil
	}
	first, rest, _ := strings.Cut(item, " ")
	if index.matches(first) != nil {
		err = fault.Invalid.Errorf("%q is no direction", rest).WithRemedy("write %s desc, or %s alone", first, first)
	}
	return rows.SortKey{}, err
}

// ParseLimit reads a number of rows. Its errors are fault.Invalid.
func ParseLimit(text string) (int64, error) {
	const signlessBits = 63
	limit, err := strconv.ParseUint(strings.TrimSpace(text), 10, signlessBits)
	if err != nil {
		return 0, fault.Invalid.Errorf("limit %q is not a number of rows", text).WithRemedy("write digits only, as in limit/1000")
	}
	return int64(limit), nil
}
