package web

import (
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

const (
	// heldBytes of a stream are held back, so that a small file gets a length and an early
	// failure a status. Rows that come slowly are sent after heldTime.
	heldBytes = 64 << 10
	heldTime  = time.Second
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
	body := &heldBody{response: w, began: time.Now()}
	if err := view.Stream(r.Context(), item, body); err != nil {
		return err
	}
	return body.finish()
}

// heldBody is a body of unknown length, whose start is held back.
type heldBody struct {
	response *httpserver.Response
	began    time.Time
	held     []byte
	isSent   bool
}

func (b *heldBody) Write(p []byte) (int, error) {
	// The first write is only a header, which comes before any row has been read.
	isEarly := len(b.held) == 0 || time.Since(b.began) < heldTime
	if !b.isSent && isEarly && len(b.held)+len(p) <= heldBytes {
		b.held = append(b.held, p...)
		return len(p), nil
	}
	if err := b.release(); err != nil {
		return 0, err
	}
	count, err := b.response.Write(p)
	b.response.Flush()
	return count, err
}

func (b *heldBody) release() error {
	b.isSent = true
	_, err := b.response.Write(b.held)
	b.held = nil
	return err
}

func (b *heldBody) finish() error {
	if !b.isSent {
		b.response.Header().Set("Content-Length", strconv.Itoa(len(b.held)))
	}
	return b.release()
}
