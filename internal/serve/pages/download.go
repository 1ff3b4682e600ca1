package pages

import (
	"context"
	"path"
	"strings"

	"bergfs/internal/render"
	"bergfs/internal/serve/web"
	"bergfs/internal/vfs"
)

const (
	formatParameter  = "format"
	optionsParameter = "options"
)

// formatNotes are the formats that need no options, in the order of the menu.
var formatNotes = []field{
	{Name: "csv", Value: "for most tools"},
	{Name: "parquet", Value: "typed and compact"},
	{Name: "jsonl", Value: "an object a line"},
	{Name: "xlsx", Value: "an Excel workbook"},
	{Name: "excel", Value: "CSV for a double click"},
	{Name: "excel-eu", Value: "the same, with ; and decimal commas"},
	{Name: "tsv", Value: "tabs and backslashes"},
	{Name: "postgres", Value: "for COPY … FROM"},
	{Name: "mysql", Value: "for LOAD DATA"},
}

// downloads is the menu of formats.
type downloads struct {
	Links []download
	// Formats are for the form, which takes options.
	Formats []string
	Action  string
	Fields  []field
}

type download struct{ Format, Note, URL, FileName string }

// offerDownloads returns the menu for a view's file, such as all or changes, or nil if the
// user may not choose a format. It leads the page to the file if its form was sent.
func (v *visit) offerDownloads(ctx context.Context, f *frame, dir *vfs.Item, stem string) *downloads {
	if !v.has(ctx, dir, "as") {
		return nil
	}
	if format := v.query.Get(formatParameter); format != "" {
		var err error
		f.redirect, err = v.formattedURL(ctx, dir, stem, format)
		if err != nil {
			f.Problem = v.explain(err)
		}
	}
	menu := &downloads{Formats: render.Formats(), Action: browseURL(v.dir.Path(), nil), Fields: fieldsOf(v.state())}
	for _, note := range formatNotes {
		encoder, err := render.NewFormat(note.Name, nil)
		if err != nil {
			continue
		}
		extension := "." + encoder.Extension()
		menu.Links = append(menu.Links, download{
			Format:   note.Name,
			Note:     note.Value,
			URL:      web.FileURL(path.Join(dir.Path(), "as", note.Name, stem+extension)),
			FileName: f.Name + "-" + dir.Version().Name() + extension,
		})
	}
	return menu
}

func (v *visit) formattedURL(ctx context.Context, dir *vfs.Item, stem, format string) (string, error) {
	name := typedName(strings.TrimSuffix(format+","+strings.TrimSpace(v.query.Get(optionsParameter)), ","))
	encoder, err := render.ParseFormat(name)
	if err != nil {
		return "", err
	}
	formatted, err := v.take(ctx, dir, step{kind: "as", name: name})
	if err != nil {
		return "", err
	}
	return web.FileURL(path.Join(formatted.Path(), stem+"."+encoder.Extension())), nil
}
