package nodes

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/plaintext"
	"bergfs/internal/query"
	"bergfs/resolver"
)

const warningName = "WARNING.txt"

const deletesWarning = `This snapshot has delete files, so the files under data/ still hold rows that
have been deleted or updated. A tool that reads them directly gets those rows back.
Mount with --strict-data to make such data files refuse to open.

`

const renamesWarning = `Files under data/ store columns under other names than the schema gives them.
A tool that reads them directly goes by name, and so gets nulls or the wrong column.
`

const possibleRenamesWarning = `Columns of this table have been renamed or replaced, and files under data/ may
store them under their old names. A tool that reads those directly goes by name,
and so gets nulls or the wrong column.

`

// shownRenames is how many columns a warning names.
const shownRenames = 20

// rawDataWarning is WARNING.txt, which stands beside a data/ directory whose files do
// not read as the table does.
type rawDataWarning struct {
	tree    *Tree
	place   Place
	version *resolver.Version
	// hasDeletes reports whether delete files apply to the files.
	hasDeletes func(context.Context) (bool, error)
	// sample chooses the files whose column names are checked.
	sample func(context.Context) (resolver.Sample, error)
}

func (w *rawDataWarning) member() member {
	return member{name: warningName, node: w.tree.newGeneratedFile(w.place, w.write), listedIf: w.isNeeded}
}

func (w *rawDataWarning) isNeeded(ctx context.Context) (bool, error) {
	hasDeletes, err := w.hasDeletes(ctx)
	if hasDeletes || err != nil {
		return hasDeletes, err
	}
	renames, err := w.renames(ctx)
	return renames != "", err
}

func (w *rawDataWarning) write(ctx context.Context, out io.Writer) error {
	hasDeletes, err := w.hasDeletes(ctx)
	if err != nil {
		return err
	}
	text, err := w.renames(ctx)
	if err != nil {
		return err
	}
	if hasDeletes {
		text = deletesWarning + text
	}
	_, err = fmt.Fprintf(out, "%sFor the rows that a query would return, read the table's rows/%s/.\n", text, w.version.Name())
	return err
}

type renamesKey uint64

// renames returns the paragraph about column names, or "" if they are the schema's.
// It opens files only if the table's metadata gives a reason to doubt their names.
func (w *rawDataWarning) renames(ctx context.Context) (string, error) {
	doubt := w.version.DoubtAboutNames()
	if doubt == resolver.NamesAgree {
		return "", nil
	}
	text, err := cache.Load(ctx, w.tree.Memory, renamesKey(w.place.ID), func(ctx context.Context) (*string, int64, error) {
		renames, isCertain := w.findRenames(ctx)
		text := describeRenames(renames)
		if text == "" && !isCertain && doubt == resolver.NamesChanged {
			text = possibleRenamesWarning
		}
		return &text, int64(len(text)), ctx.Err()
	})
	if err != nil {
		return "", err
	}
	return *text, nil
}

// findRenames stops at the first file that has any. A file that cannot be read only
// leaves the answer uncertain, because it must not fail the directory's listing.
func (w *rawDataWarning) findRenames(ctx context.Context) (renames []string, isCertain bool) {
	sample, err := w.sample(ctx)
	if err != nil {
		return nil, false
	}
	isCertain = sample.CoversAllCommits
	for _, entry := range sample.Files {
		renames, err := w.tree.Rows.RenamedColumns(ctx, query.DatasetOf(w.version), entry)
		if len(renames) > 0 {
			return renames, true
		}
		isCertain = isCertain && err == nil
	}
	return nil, isCertain
}

func describeRenames(renames []string) string {
	if len(renames) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString(renamesWarning)
	for _, rename := range renames[:min(len(renames), shownRenames)] {
		fmt.Fprintf(&text, "  %s\n", plaintext.Escape(rename))
	}
	if len(renames) > shownRenames {
		fmt.Fprintf(&text, "  and %d more\n", len(renames)-shownRenames)
	}
	return text.String() + "\n"
}

// hasDeleteFiles believes a count that says yes, and checks one that says no.
func hasDeleteFiles(ctx context.Context, version *resolver.Version) (bool, error) {
	manifests, err := version.Manifests(ctx)
	if err != nil {
		return false, err
	}
	countsDeletes := slices.ContainsFunc(manifests, func(m iceberg.ManifestFile) bool {
		return m.HoldsDeletes && (m.Files[iceberg.Added] > 0 || m.Files[iceberg.Existing] > 0)
	})
	if countsDeletes {
		return true, nil
	}
	loaded, err := version.Load(ctx, func(m *iceberg.ManifestFile) bool { return m.HoldsDeletes })
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(loaded, func(m *iceberg.Manifest) bool { return len(m.Entries) > 0 }), nil
}
