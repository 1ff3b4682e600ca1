package web

import (
	"net/http"
	"path"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

func serveTree(w *httpserver.Response, r *http.Request, view *access.View) error {
	escaped := strings.TrimPrefix(httpserver.EscapedPath(r), strings.TrimSuffix(filesPrefix, "/"))
	asked, err := UnescapePath(escaped)
	if err != nil {
		return err
	}
	item, err := view.Walk(r.Context(), asked, true)
	if err != nil {
		return err
	}
	isDir := item.Type() == nodes.TypeDir
	// All requests of one download go to one snapshot id, wherever the link moves.
	if item.Path() != asked {
		redirect(w, urlOf(item.Path(), isDir), r.URL.RawQuery)
		return nil
	}
	if isDir {
		return serveDir(w, r, view, item)
	}
	return serveFile(w, r, view, item)
}

func urlOf(path string, isDir bool) string {
	if isDir && path != "." {
		return FileURL(path) + "/"
	}
	return FileURL(path)
}

func serveFile(w *httpserver.Response, r *http.Request, view *access.View, item *vfs.Item) error {
	if !item.IsCostly() || !item.CanStream() {
		return httpserver.SendFile(w, r, view, item)
	}
	httpserver.DescribeFile(w, view, item)
	if status := httpserver.Precondition(w, r, item); status != 0 {
		w.WriteHeader(status)
		return nil
	}
	if !needsSize(r, view, item) {
		return stream(w, r, view, item)
	}
	err := httpserver.SendFile(w, r, view, item)
	switch {
	case !fault.Is(err, fault.TooLarge):
		return err
	case !r.ProtoAtLeast(1, 1) || wantsPart(r):
		return fault.TooLarge.Errorf("%w", err).WithRemedy("ask for the whole file over HTTP/1.1, which needs no size")
	case r.Method == http.MethodHead:
		// The size is unknown, but a GET would stream the file.
		w.Header().Del("Accept-Ranges")
		return nil
	}
	return stream(w, r, view, item)
}

// needsSize is true for HTTP/1.0, where only a length can show that a body was cut. A
// Parquet part is often a stored file, and of no use before its end.
func needsSize(r *http.Request, view *access.View, item *vfs.Item) bool {
	isParquetPart := item.Parent().Name() == "parquet" && path.Ext(item.Name()) == ".parquet"
	return view.IsSized(item) || r.Method == http.MethodHead || r.Header.Get("Range") != "" || !r.ProtoAtLeast(1, 1) || isParquetPart
}

func wantsPart(r *http.Request) bool {
	wanted := r.Header.Get("Range")
	return wanted != "" && wanted != "bytes=0-"
}

func stream(w *httpserver.Response, r *http.Request, view *access.View, item *vfs.Item) error {
	body := &heldBody{response: w}
	defer body.stop()
	if err := view.Stream(r.Context(), item, body); err != nil {
		return err
	}
	return body.finish()
}
