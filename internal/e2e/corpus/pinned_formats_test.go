package corpus

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"bergfs/internal/testing/testtree"
)

// pinnedFormats are below as/. The compressed ones also tell when a library packs differently.
var pinnedFormats = []string{
	"parquet/all.parquet",
	"tsv/all.tsv",
	"postgres/all.tsv",
	"mysql/all.tsv",
	"excel/all.csv",
	"excel-eu/all.csv",
	"csv,delimiter=|,quote=all,escape=backslash,null=NULL,true=Y,false=N,decimal=%2C,eol=crlf/all.csv",
	"csv,date=%Y%m%d,time=%H%M,timestamp=%c %z,timezone=+05:30,encoding=UTF-16/all.csv",
	"csv,compress=gzip/all.csv.gz",
	"jsonl,timezone=-08:00,compress=zstd/all.jsonl.zst",
}

// pinnedViews have every type. MySQL has no place for the floats of the rows left out.
var pinnedViews = []string{
	"types/primitives_parquet/rows/current/where/id<3 or id>5",
	"types/nested_parquet/rows/current",
	"types/java_parquet/rows/current",
	"shop/orders/rows/current",
}

// hashFormats returns a line for each format, with one hash over all views.
func hashFormats(tree *testtree.Tree) []string {
	var lines []string
	for _, format := range pinnedFormats {
		var files []string
		for _, view := range pinnedViews {
			files = append(files, tree.Read(view, "as", format))
		}
		lines = append(lines, formatLine(format, files...))
	}
	const fixed = "fixed,widths=4:20:12:10:6,encoding=IBM037/all.txt"
	return append(lines, formatLine(fixed, tree.Read("types/primitives_parquet/rows/current/select/id,i64,dec9,d,bool/as", fixed)))
}

func formatLine(format string, files ...string) string {
	hash := sha256.Sum256([]byte(strings.Join(files, "\x00")))
	return fmt.Sprintf("as/%s %x", format, hash[:8])
}
