package compare

import (
	"bufio"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"bergfs/iceberg"
	"bergfs/internal/rows/extsort"
)

// maxPadding is the widest that a column is aligned. A longer cell pushes the rest of its
// line along, as cutting it could hide the very change.
const maxPadding = 40

// In the spill, a line is its sign and then its cells, with tabs between them. Each cell
// starts with one of these.
const changedFlag, sameFlag = "*", " "

// widths ignores the locale, so that every host draws the same.
var widths = &runewidth.Condition{}

// grid aligns any number of lines, which wait on disk until all widths are known.
type grid struct {
	style  style
	fields []iceberg.Field
	widths []int
	spill  extsort.Spill
	writer *bufio.Writer
}

func newGrid(style style, fields []iceberg.Field, spill extsort.Spill) *grid {
	g := &grid{style: style, fields: fields, widths: make([]int, len(fields)), spill: spill, writer: bufio.NewWriter(spill)}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = spellString(field.Name)
	}
	g.add(headerSign, names, nil)
	return g
}

// add is given cells that hold no tab and no line break. Failures show in write.
func (g *grid) add(sign string, cells []string, changed []int) {
	_, _ = g.writer.WriteString(sign)
	for i, cell := range cells {
		isChanged := slices.Contains(changed, i)
		g.widths[i] = max(g.widths[i], min(g.widthOf(cell, isChanged), maxPadding))
		flag := sameFlag
		if isChanged {
			flag = changedFlag
		}
		_, _ = g.writer.WriteString("\t" + flag + cell)
	}
	_ = g.writer.WriteByte('\n')
}

func (g *grid) widthOf(cell string, isChanged bool) int {
	if isChanged {
		return widths.StringWidth(cell) + g.style.markWidth
	}
	return widths.StringWidth(cell)
}

func (g *grid) write(w io.Writer) error {
	if err := g.writer.Flush(); err != nil {
		return err
	}
	lines := bufio.NewReader(io.NewSectionReader(g.spill, 0, math.MaxInt64))
	for {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, g.draw(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
}

func (g *grid) draw(line string) string {
	sign, rest, _ := strings.Cut(line, "\t")
	look := g.style.looks[sign]
	cells := strings.Split(rest, "\t")
	for i, flagged := range cells {
		cell, isChanged := strings.CutPrefix(flagged, changedFlag)
		if !isChanged {
			cell = strings.TrimPrefix(flagged, sameFlag)
		}
		padding := strings.Repeat(" ", max(g.widths[i]-g.widthOf(cell, isChanged), 0))
		if isChanged {
			cell = look.changed.around(cell)
		}
		if kind := g.fields[i].Type.Kind; kind >= iceberg.Int && kind <= iceberg.Decimal {
			cells[i] = padding + cell
		} else {
			cells[i] = cell + padding
		}
	}
	return look.line.around(strings.TrimRight(sign+" "+strings.Join(cells, "  "), " ")) + "\n"
}
