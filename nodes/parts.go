package nodes

import (
	"context"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/rows"
)

// partsDir is flat, because readers take a=b directories for columns.
type partsDir struct {
	Place
	view   *rowsView
	format rows.Format
}

// place is the same in every snapshot that has the part, so rsync knows it again.
// Its time is fixed, as any commit's would be forgotten when that expires.
func (d *partsDir) place(part rows.Part) Place {
	return Place{ID: hashID(0, d.view.version.Files.Identity, part.Name, string(d.format)), ModTime: unknownTime, Life: Forever}
}

// IsInventory implements Inventory.
func (d *partsDir) IsInventory() {}

func (d *partsDir) List(ctx context.Context) (Listing, error) {
	scan, err := d.view.scan(ctx)
	if err != nil {
		return Listing{}, err
	}
	parts := scan.Parts()
	return Listing{Len: len(parts), At: func(i int) Entry {
		return Entry{parts[i].Name + "." + string(d.format), TypeFile, d.place(parts[i]).ID}
	}}, nil
}

func (d *partsDir) Lookup(ctx context.Context, name string) (Node, error) {
	stem, ok := strings.CutSuffix(name, "."+string(d.format))
	if !ok {
		return nil, fault.ErrNoEntry
	}
	find := func(ctx context.Context) (*rows.Scan, rows.Part, error) {
		scan, err := d.view.scan(ctx)
		if err != nil {
			return nil, rows.Part{}, err
		}
		part, ok := scan.FindPart(stem)
		if !ok {
			return nil, part, fault.ErrNoEntry
		}
		return scan, part, nil
	}
	_, part, err := find(ctx)
	if err != nil {
		return nil, err
	}
	return &rendered{Place: d.place(part), sharedBy: d.view.ID, output: func(ctx context.Context) (rows.Output, error) {
		scan, part, err := find(ctx)
		if err != nil {
			return rows.Output{}, err
		}
		return scan.Part(part, d.format), nil
	}}, nil
}
