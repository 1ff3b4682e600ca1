package compare

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"bergfs/cache"
	"bergfs/internal/plaintext"
	"bergfs/internal/rows"
	"bergfs/internal/rows/extsort"
)

const headerSign, leftSign, rightSign = " ", "-", "+"

// marks go before and after a text.
type marks struct{ start, end string }

func (m marks) around(text string) string { return m.start + text + m.end }

// look is how the lines of one sign are drawn, and the cells in them that changed.
type look struct{ line, changed marks }

type style struct {
	looks map[string]look
	// markWidth is what the marks add to the width of a cell.
	markWidth int
}

var (
	bold     = marks{start: "\x1b[1m", end: "\x1b[m"}
	red      = marks{start: "\x1b[31m", end: "\x1b[m"}
	green    = marks{start: "\x1b[32m", end: "\x1b[m"}
	reversed = marks{start: "\x1b[7m", end: "\x1b[27m"}

	colourStyle = style{looks: map[string]look{
		headerSign: {line: bold},
		leftSign:   {line: red, changed: reversed},
		rightSign:  {line: green, changed: reversed},
	}}
	// plainStyle has the marks of git diff --word-diff.
	plainStyle = style{markWidth: len("[--]"), looks: map[string]look{
		leftSign:  {changed: marks{start: "[-", end: "-]"}},
		rightSign: {changed: marks{start: "{+", end: "+}"}},
	}}
)

// TextOptions say how a diff is written for people.
type TextOptions struct {
	Colour bool
	// Disk holds the rows until the summary, which comes first, is known.
	Disk *cache.Disk
}

// WriteText writes a summary and then the rows, or nothing if the views do not differ.
// Nothing is written until all rows have been read.
func (d *Diff) WriteText(ctx context.Context, w io.Writer, options TextOptions) (*Result, error) {
	spill, err := extsort.OrTemporary(func() (extsort.Spill, error) { return options.Disk.Scratch() })()
	if err != nil {
		return nil, err
	}
	defer spill.Close()
	drawn := plainStyle
	if options.Colour {
		drawn = colourStyle
	}
	lines := newGrid(drawn, d.pairing.rowType.Fields, spill)
	result, err := d.fill(ctx, lines)
	if err != nil || !result.Differs() {
		return result, err
	}
	output := bufio.NewWriter(w)
	d.writeSummary(output, result, drawn.looks[headerSign].line)
	if result.Inserted+result.Deleted+result.Updated > 0 {
		fmt.Fprintln(output)
		if err := lines.write(output); err != nil {
			return nil, err
		}
	}
	return result, output.Flush()
}

func (d *Diff) fill(ctx context.Context, lines *grid) (*Result, error) {
	counts := d.newTally()
	speller := newCellSpeller()
	cells := make([]string, len(d.pairing.rowType.Fields))
	var changed []int
	err := rows.Each(ctx, d.changes, func(_ context.Context, batch *rows.Batch) (err error) {
		for _, row := range batch.Selected {
			c := d.changeAt(batch, row)
			counts.add(c)
			for i, values := range c.cells() {
				cells[i], err = speller.spell(values, c.row)
				if err != nil {
					return err
				}
			}
			changed = c.changedCells(changed[:0])
			lines.add(signOf(c), cells, changed)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return counts.result, nil
}

func signOf(c change) string {
	if kind := c.kind(); kind == insert || kind == updateAfter {
		return rightSign
	}
	return leftSign
}

func (d *Diff) writeSummary(w io.Writer, result *Result, heading marks) {
	fmt.Fprintln(w, heading.around("--- "+plaintext.Escape(d.left.Name)))
	fmt.Fprintln(w, heading.around("+++ "+plaintext.Escape(d.right.Name)))
	for _, note := range slices.Concat(result.Unpaired, result.Notes) {
		fmt.Fprintln(w, plaintext.Escape(note))
	}
	counts := fmt.Sprintf("%s inserted, %s deleted", humanize.Comma(result.Inserted), humanize.Comma(result.Deleted))
	if len(d.by) > 0 {
		counts += fmt.Sprintf(", %s updated", humanize.Comma(result.Updated))
	}
	var columns []string
	for i, count := range result.changedCells {
		if count > 0 {
			columns = append(columns, fmt.Sprintf("%s in %s", spellString(d.pairing.rowType.Fields[i].Name), humanize.Comma(count)))
		}
	}
	if len(columns) > 0 {
		counts += " (" + strings.Join(columns, ", ") + ")"
	}
	fmt.Fprintln(w, counts)
}
