package s3

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// pathHeader gives a key without its links, from which a client learns the snapshot id.
const pathHeader = "X-Amz-Meta-Bergfs-Path"

var (
	oneRange = regexp.MustCompile(`^bytes=(\d{0,18})-(\d{0,18})$`)

	errCondition = refuse(http.StatusPreconditionFailed, "PreconditionFailed", "the key no longer has the contents that were asked for",
		"read it again; a path through a snapshot id never changes")
	errRange   = refuse(http.StatusRequestedRangeNotSatisfiable, "InvalidRange", "the range has none of the key's bytes", "ask for its size first")
	errPart    = refuse(http.StatusRequestedRangeNotSatisfiable, "InvalidPartNumber", "each key has only one part", "read it by ranges")
	errVersion = refuse(http.StatusBadRequest, "InvalidArgument", "keys have no version ids", "name a snapshot in the path")
)

// walk finds what a key names. To S3, an empty name and dots are names like any other,
// and the tree has none of those.
func walk(ctx context.Context, view *access.View, key string, follow bool) (*vfs.Item, error) {
	// ValidPath would also refuse a name that is not UTF-8.
	path := strings.ToValidUTF8(strings.TrimSuffix(key, "/"), "?")
	if key != "" && (path == "." || !fs.ValidPath(path)) {
		return nil, fault.ErrNoEntry
	}
	return view.Walk(ctx, key, follow)
}

func (h *Handler) serveObject(r *request, key string) error {
	switch {
	case r.query.Has("versionId") && r.query.Get("versionId") != "null":
		return errVersion
	case r.query.Has("partNumber") && r.query.Get("partNumber") != "1":
		return errPart
	case strings.HasSuffix(key, "/"):
		return serveDirectory(r, key)
	}
	if !isValidRange(r.Header.Get("Range")) {
		r.Header.Del("Range")
	}
	download := h.downloads.of(r, key)
	item, err := download.find(r)
	if err != nil {
		return err
	}
	httpserver.DescribeFile(r.response, r.view, item)
	switch httpserver.Precondition(r.response, r.Request, item) {
	case http.StatusPreconditionFailed:
		return errCondition
	case http.StatusNotModified:
		r.response.WriteHeader(http.StatusNotModified)
		return nil
	}
	if err := checkRange(r, item); err != nil {
		return err
	}
	r.response.Header().Set(pathHeader, escapeKey(item.Path()))
	if disposition := r.query.Get("response-content-disposition"); disposition != "" {
		r.response.Header().Set("Content-Disposition", disposition)
	}
	download.note(r, item)
	err = httpserver.SendFile(r.response, r.Request, r.view, item)
	download.finish(r, err)
	return err
}

// findFile returns an item that has its ETag, without counting any rows.
func findFile(r *request, key string) (*vfs.Item, error) {
	item, err := walk(r.Context(), r.view, key, true)
	switch {
	case err != nil:
		return nil, err
	case item.Type() != nodes.TypeFile:
		return nil, fault.ErrNoEntry
	case item.IsCostly():
		return item, nil
	}
	return statFile(r, item)
}

func statFile(r *request, item *vfs.Item) (*vfs.Item, error) {
	item, err := r.view.Stat(r.Context(), item)
	if err != nil {
		return nil, err
	}
	return item, r.view.Failure(r.Context(), item)
}

// serveDirectory answers with the empty object by which S3's clients mark a directory.
// Only that tells an empty directory from a missing one.
func serveDirectory(r *request, key string) error {
	dir, err := walk(r.Context(), r.view, key, true)
	if err != nil {
		return err
	}
	header := r.response.Header()
	header.Set("Content-Type", "application/x-directory")
	header.Set("Content-Length", "0")
	header.Set("Last-Modified", dir.Attributes().ModTime.UTC().Format(http.TimeFormat))
	// This is the MD5 sum of no bytes.
	header.Set("Etag", `"d41d8cd98f00b204e9800998ecf8427e"`)
	header.Set(pathHeader, escapeKey(dir.Path())+"/")
	return nil
}

// parseRange returns -1 for a side that is left open, and for both if it is no range.
func parseRange(text string) (first, last int64) {
	sides := []int64{-1, -1}
	match := oneRange.FindStringSubmatch(text)
	for i := range sides {
		if match != nil && match[i+1] != "" {
			sides[i], _ = strconv.ParseInt(match[i+1], 10, 64) // Eighteen digits fit.
		}
	}
	return sides[0], sides[1]
}

// isValidRange is false for the headers that S3 ignores.
func isValidRange(text string) bool {
	first, last := parseRange(text)
	return first >= 0 && last < 0 || last >= max(first, 0)
}

// checkRange refuses in XML what the library would refuse in plain text.
func checkRange(r *request, item *vfs.Item) error {
	first, last := parseRange(r.Header.Get("Range"))
	if first < 0 && last == 0 {
		return errRange
	}
	if first <= 0 || r.Header.Get("If-Range") != "" {
		return nil
	}
	item, err := statFile(r, item)
	if err != nil {
		return err
	}
	if size := item.Attributes().Size; first >= size {
		return fmt.Errorf("it has %d bytes, so %w", size, errRange)
	}
	return nil
}
