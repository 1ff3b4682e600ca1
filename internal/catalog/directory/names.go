package directory

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bergfs/internal/storage"
)

var suffixes = []string{".metadata.json", ".gz.metadata.json", ".metadata.json.gz", ".gzip.metadata.json"}

var (
	fileName = regexp.MustCompile(`^(?:v(\d+)|v?(\d+)-[^.]+)(?:(?:\.gz|\.gzip)?\.metadata\.json|\.metadata\.json\.gz)$`)
	// A Hadoop commit is first written as <uuid>.metadata.json, and that UUID may
	// begin with eight digits.
	bareUUID = regexp.MustCompile(`^\d{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\.`)
)

// bigQueryStub is written beside the real files, and is no table metadata.
const bigQueryStub = "v0.metadata.json"

type metadataFile struct {
	name   string
	number int64
}

func parseFileName(name string) (metadataFile, bool) {
	if !strings.Contains(name, ".metadata.json") {
		return metadataFile{}, false
	}
	m := fileName.FindStringSubmatch(name)
	if m == nil || bareUUID.MatchString(name) {
		return metadataFile{}, false
	}
	number, err := strconv.ParseInt(m[1]+m[2], 10, 64)
	return metadataFile{name, number}, err == nil
}

// metadataFiles picks them from a listing, highest number first.
func metadataFiles(entries []storage.Entry) []metadataFile {
	var files []metadataFile
	for _, entry := range entries {
		if file, ok := parseFileName(entry.Name); ok && !entry.IsDir {
			files = append(files, file)
		}
	}
	if len(files) > 1 {
		files = slices.DeleteFunc(files, func(file metadataFile) bool { return file.name == bigQueryStub })
	}
	slices.SortFunc(files, func(a, b metadataFile) int {
		return cmp.Or(cmp.Compare(b.number, a.number), strings.Compare(a.name, b.name))
	})
	return files
}

func (c *Catalog) listFiles(ctx context.Context, dir string) ([]metadataFile, error) {
	entries, err := c.store.List(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, c.checkWarehouse(ctx)
	}
	return metadataFiles(entries), err
}

// stemOf removes the longest suffix that fits.
func stemOf(name string) string {
	stem := name
	for _, suffix := range suffixes {
		if cut := strings.TrimSuffix(name, suffix); len(cut) < len(stem) {
			stem = cut
		}
	}
	return stem
}
