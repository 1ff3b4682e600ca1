package nodes

import (
	"context"

	"bergfs/internal/fault"
	"bergfs/internal/render"
)

// wholeMember is the file of all rows. Parts names the directory to read if it is too large.
func (v *rowsView) wholeMember(dir Place, encoder render.Encoder, parts string) member {
	name := "all." + encoder.Extension()
	file := &renderedFile{Place: dir.child(name), recipe: allRows{view: v, name: name, parts: parts, encoder: encoder}}
	whole := member{name: name, node: file, listedIf: v.isSmall, opensUnlisted: true}
	if _, isWorkbook := encoder.(render.Workbook); isWorkbook {
		whole.listedIf = v.isShort
	}
	return whole
}

// allRows is the recipe for all.csv and its like.
type allRows struct {
	view    *rowsView
	name    string
	parts   string
	encoder render.Encoder
}

func (a allRows) file(ctx context.Context) (render.File, error) {
	plan, err := a.view.query.Plan(ctx)
	if err != nil {
		return render.File{}, err
	}
	return a.view.tree.Renderer.Whole(plan.Source, a.encoder), nil
}

func (a allRows) checkLimit(ctx context.Context) error {
	instead := "read the parts in " + a.parts + "/"
	if a.view.isOnePart() {
		instead = narrowRemedy
	}
	return a.view.checkEncodingLimit(ctx, a.name, a.encoder, instead)
}

const narrowRemedy = "narrow the rows with where/<filter>/"

// isOnePart reports whether a step joins the view's parts.
func (v *rowsView) isOnePart() bool { return v.spec.Order != nil || v.spec.Limit != nil }

// checkEncodingLimit is checkLimit, but allows a file of any size if that follows from a
// count for which no data file is read.
func (v *rowsView) checkEncodingLimit(ctx context.Context, name string, encoder render.Encoder, instead string) error {
	refusal := v.checkLimit(ctx, name, instead)
	if !fault.Is(refusal, fault.TooLarge) || !render.SizedByCount(encoder) {
		return refusal
	}
	isKnown, err := v.query.IsCountKnown(ctx)
	if isKnown || err != nil {
		return err
	}
	return refusal
}

// checkLimit refuses to measure a file of all the view's rows, if they are too many.
func (v *rowsView) checkLimit(ctx context.Context, name, instead string) error {
	plan, err := v.query.Plan(ctx)
	if err != nil {
		return err
	}
	bytes := plan.Source.Estimate().Bytes
	if v.spec.Limit != nil && v.spec.Order == nil {
		// With a filter or deletes any file may have to be read, but few usually are.
		bytes = plan.Scan.Estimate().First(*v.spec.Limit).Bytes
	}
	return v.tree.checkRenderLimit(name, bytes, instead)
}
