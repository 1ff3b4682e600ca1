package nodes

import (
	"cmp"
	"context"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/render"
)

// partsDir has a file for each part of a view. It is flat, because readers take a=b
// directories for columns.
type partsDir struct {
	Place
	view    *rowsView
	encoder render.Encoder
}

func (v *rowsView) partsMember(dir Place, name string, encoder render.Encoder) member {
	return member{name: name, node: &partsDir{Place: dir.child(name), view: v, encoder: encoder}}
}

// placeOf is the same in every snapshot that has the part, so rsync knows it again.
// Its time is fixed, as any commit's would be forgotten when that expires.
func (d *partsDir) placeOf(part string) Place {
	return Place{ID: hashID(0, d.view.version.Files.Identity, part, d.encoder.Key()), ModTime: unknownTime, Life: Forever}
}

// IsInventory implements Inventory.
func (d *partsDir) IsInventory() {}

func (d *partsDir) List(ctx context.Context) (Listing, error) {
	parts, err := d.view.query.Parts(ctx)
	if err != nil {
		return Listing{}, err
	}
	names := parts.Reader()
	entryAt := func(i int) Entry {
		name, err := names.At(i)
		if err != nil {
			return Entry{Err: err}
		}
		return Entry{Name: name + "." + d.encoder.Extension(), Type: TypeFile, ID: d.placeOf(name).ID}
	}
	return Listing{Len: parts.Len(), At: entryAt}, nil
}

func (d *partsDir) Lookup(ctx context.Context, name string) (Node, error) {
	stem, hasExtension := strings.CutSuffix(name, "."+d.encoder.Extension())
	if !hasExtension {
		return nil, fault.ErrNoEntry
	}
	part := onePart{dir: d, name: stem}
	if _, err := part.file(ctx); err != nil {
		return nil, err
	}
	return &renderedFile{Place: d.placeOf(stem), recipe: part, sharedBy: d.view.ID}, nil
}

// onePart is the recipe for a file of a partsDir.
type onePart struct {
	dir  *partsDir
	name string
}

func (p onePart) file(ctx context.Context) (render.File, error) {
	view := p.dir.view
	parts, err := view.query.Parts(ctx)
	if err != nil {
		return render.File{}, err
	}
	names := parts.Reader()
	place, found, err := names.Find(p.name)
	if !found {
		return render.File{}, cmp.Or(err, fault.ErrNoEntry)
	}
	plan, err := view.query.Plan(ctx)
	if err != nil {
		return render.File{}, err
	}
	return view.tree.Renderer.Listed(render.Listing{Source: plan.Source, IndexAt: names.IndexAt}, place, p.dir.encoder)
}

// checkLimit allows any part of one data file, since parts are the way to read what is over
// the limit. The one part of a sorted or limited view is the whole.
func (p onePart) checkLimit(ctx context.Context) error {
	view := p.dir.view
	if !view.isOnePart() {
		return nil
	}
	return view.checkEncodingLimit(ctx, p.name+"."+p.dir.encoder.Extension(), p.dir.encoder, narrowRemedy)
}
