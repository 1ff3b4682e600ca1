package pages

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/rows"
	"bergfs/internal/vfs"
)

const (
	fromParameter = "from"
	toParameter   = "to"
	showParameter = "show"
)

// diffMode is one way of showing a diff.
type diffMode struct {
	name, title string
	// file has its rows, after so many columns of bergfs's own, not counting _changed_columns.
	file       string
	ownColumns int
}

var (
	netChanges      = diffMode{title: "Changed rows", file: "changes.csv", ownColumns: 1}
	eachTransaction = diffMode{name: "history", title: "Commit by commit", file: "transactions.csv", ownColumns: 3}
	filesAndSchema  = diffMode{name: "files", title: "Files and schema", file: "summary.json"}
)

// diffPage is what changed between two versions.
type diffPage struct {
	*frame
	From, To version
	// Steps are those that the page's own path has taken.
	Steps string
	Modes []link
	// Mode is the name of the one that is shown.
	Mode string

	Action string
	// These say which controls the view has.
	CanMove, CanFilter, CanPair bool
	Suggestions                 []field
	Filter, Key                 string
	Keys                        []string
	SwapURL                     string
	// Warning says where the commits may mislead.
	Warning string

	Downloads *downloads
	Body      *part
}

// diffQuery is what a diffPage shows.
type diffQuery struct {
	home tableHome
	mode diffMode
	// to is the name of the right side.
	to  string
	key string
	// dir has taken the page's steps.
	dir *vfs.Item
}

func (v *visit) openDiff(ctx context.Context) (page, error) {
	fields, err := v.comparedFields(ctx)
	if err != nil {
		return nil, err
	}
	q := &diffQuery{home: v.homeOf(ctx, v.dir), mode: netChanges}
	modes := slices.DeleteFunc([]diffMode{netChanges, eachTransaction, filesAndSchema}, func(mode diffMode) bool {
		return !v.has(ctx, v.dir, mode.file)
	})
	if i := slices.IndexFunc(modes, func(mode diffMode) bool { return mode.name == v.query.Get(showParameter) }); i >= 0 {
		q.mode = modes[i]
	}
	if v.has(ctx, v.dir, "by") && v.has(ctx, v.dir, "select") {
		q.key = v.key(q.home, fields)
	}
	p := v.newDiffPage(ctx, q, modes)
	p.Keys = keyChoices(fields)
	q.to = p.To.Name
	if v.query.Has(fromParameter) || v.query.Has(toParameter) {
		from := cmp.Or(typedName(v.query.Get(fromParameter)), p.From.Name)
		to := cmp.Or(typedName(v.query.Get(toParameter)), p.To.Name)
		v.moveTo(ctx, p.frame, v.dir.Version().Parent(), from+".."+to, v.state(pageParameter, ""))
	}
	if q.mode == filesAndSchema {
		p.Same = v.same(path.Join(v.dir.Path(), q.mode.file))
		p.Body = v.addPart(p.frame, "summary", "Comparing manifests…", func(ctx context.Context) (any, error) {
			return v.loadSummary(ctx, q.home)
		})
		p.Body.isMain = true
		return p, nil
	}

	q.dir, err = v.take(ctx, v.dir, step{kind: "by", name: q.key}, step{kind: "where", name: stepName(p.Filter)})
	if err != nil {
		p.Problem = v.explain(err)
		return p, nil
	}
	p.Same = v.same(path.Join(q.dir.Path(), q.mode.file))
	p.Downloads = v.offerDownloads(ctx, p.frame, q.dir, strings.TrimSuffix(q.mode.file, ".csv"))
	p.Body = v.addPart(p.frame, "changes", "Comparing rows. A filter makes this quicker.", func(ctx context.Context) (any, error) {
		return v.loadChanges(ctx, q)
	})
	p.Body.isMain = true
	return p, nil
}

// comparedFields returns the columns that the page's own path compares. It reads no file.
func (v *visit) comparedFields(ctx context.Context) (fields []iceberg.Field, err error) {
	file, err := v.view.Find(ctx, v.dir, netChanges.file)
	if err != nil {
		return nil, err
	}
	err = v.view.ReadRows(ctx, file, func(source rows.Source) error {
		fields = source.Schema().Fields
		fields = fields[netChanges.countOwn(fields):]
		return nil
	})
	return fields, err
}

// countOwn returns how many of a file's columns are bergfs's, which have no field id.
func (m diffMode) countOwn(fields []iceberg.Field) int {
	if len(fields) > m.ownColumns {
		next := fields[m.ownColumns]
		if next.ID == 0 && strings.HasSuffix(next.Name, "_changed_columns") {
			return m.ownColumns + 1
		}
	}
	return m.ownColumns
}

func (v *visit) newDiffPage(ctx context.Context, q *diffQuery, modes []diffMode) *diffPage {
	top := v.dir.Version()
	from, to, _ := strings.Cut(top.Name(), "..")
	p := &diffPage{
		From:        q.home.describe(from),
		To:          q.home.describe(to),
		Steps:       strings.TrimPrefix(v.dir.Path(), top.Path()),
		Mode:        q.mode.name,
		Action:      browseURL(v.dir.Path(), nil),
		CanFilter:   v.has(ctx, v.dir, "where"),
		CanPair:     v.has(ctx, v.dir, "by") && v.has(ctx, v.dir, "select"),
		Suggestions: q.home.suggestions(),
		Filter:      v.query.Get(filterParameter),
		Key:         q.key,
	}
	var tabs []link
	if q.home.table != nil {
		tabs = q.home.tabs(to, p.To.snapshot)
		tabs[2] = link{Text: tabs[2].Text, URL: p.Action, IsCurrent: true}
	}
	p.frame = v.tableFrame("diff", q.home, tabs)
	p.Title += " · diff"
	p.CanMove = p.Steps == "" && v.hasVersions(ctx, q.home)
	if p.CanMove {
		// Only the right side of a pair has a schema in its name.
		swapped, _, _ := strings.Cut(to, "+")
		p.SwapURL = browseURL(q.home.diffPath(swapped, from), v.state(pageParameter, ""))
	}
	for _, mode := range modes {
		p.Modes = append(p.Modes, link{Text: mode.title, URL: v.link(showParameter, mode.name, pageParameter, ""), IsCurrent: mode == q.mode})
	}
	// It is made from the metadata alone, so it fails only where the user has no such file.
	warning, _ := v.readFile(ctx, v.dir, "WARNING.txt")
	p.Warning = strings.Join(strings.Fields(string(warning)), " ")
	return p
}
