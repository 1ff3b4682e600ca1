package httpserver

import (
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bergfs/internal/serve/access"
	"bergfs/internal/vfs"
	"bergfs/nodes"
	"bergfs/resolver"
)

// sendfileBytes is how much the kernel sends between two looks at the client.
const sendfileBytes = 1 << 20

// contentTypes has nothing that a browser would run. The host's own table is not used.
var contentTypes = map[string]string{
	".csv":     "text/csv",
	".gz":      "application/gzip",
	".json":    "application/json",
	".jsonl":   "application/x-ndjson",
	".log":     "text/plain",
	".parquet": "application/vnd.apache.parquet",
	".tsv":     "text/tab-separated-values",
	".txt":     "text/plain",
	".xlsx":    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	".zst":     "application/zstd",
}

// DescribeFile sets the headers of a file, apart from its size.
func DescribeFile(w *Response, view *access.View, item *vfs.Item) {
	header := w.Header()
	contentType, isKnown := contentTypes[path.Ext(item.Name())]
	if !isKnown {
		contentType = "application/octet-stream"
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": item.Name()}))
	}
	if strings.HasPrefix(contentType, "text/") && isUTF8(item) {
		contentType += "; charset=utf-8"
	}
	header.Set("Content-Type", contentType)
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("Etag", view.ETag(item))
	header.Set("Last-Modified", item.Attributes().ModTime.UTC().Format(http.TimeFormat))
	header.Set("Accept-Ranges", "bytes")
	// A client may keep the file, but must ask each time whether it may still read it.
	header.Set("Cache-Control", "private, no-cache")
}

// isUTF8 is false where an option of as/ or of a feed may have chosen another encoding.
func isUTF8(item *vfs.Item) bool {
	for dir := item.Parent(); dir != dir.Parent(); dir = dir.Parent() {
		if dir.Parent().Name() == "as" && strings.Contains(strings.ToLower(resolver.Unescape(dir.Name())), "encoding") {
			return false
		}
	}
	return !item.IsInFeed()
}

// conditionsOf returns the request and the time by which to judge its conditions. A date
// proves that a file is unchanged only if it is the file's own, since a rollback takes a
// link back in time; and not under a moving name, which can change twice in a second.
func conditionsOf(r *http.Request, item *vfs.Item) (*http.Request, time.Time) {
	attributes := item.Attributes()
	r = r.Clone(r.Context())
	// Several ranges would multiply the work of one request, and may be ignored.
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range")
	}
	// Two versions can have one date, so only an ETag may join parts of a download.
	if ifRange := r.Header.Get("If-Range"); ifRange != "" && !strings.HasPrefix(ifRange, `"`) {
		r.Header.Del("Range")
	}
	isOwnDate := r.Header.Get("If-Modified-Since") == attributes.ModTime.UTC().Format(http.TimeFormat)
	if !isOwnDate || attributes.NameLife != nodes.Forever {
		r.Header.Del("If-Modified-Since")
	}
	return r, attributes.ModTime
}

// Precondition returns 304 or 412 if a request's conditions settle it, or else 0. It
// follows DescribeFile, and needs no size.
func Precondition(w *Response, r *http.Request, item *vfs.Item) int {
	r, modTime := conditionsOf(r, item)
	r.Header.Del("Range")
	probe := &statusProbe{header: w.Header().Clone()}
	http.ServeContent(probe, r, "", modTime, strings.NewReader(""))
	if probe.status == http.StatusOK {
		return 0
	}
	return probe.status
}

// statusProbe is an http.ResponseWriter that keeps only the status.
type statusProbe struct {
	header http.Header
	status int
}

func (p *statusProbe) Header() http.Header          { return p.header }
func (p *statusProbe) WriteHeader(status int)       { p.status = status }
func (*statusProbe) Write(body []byte) (int, error) { return len(body), nil }

// SendFile answers GET or HEAD with a file's size, ranges and conditions. After an error
// the caller must call Reset.
func SendFile(w *Response, r *http.Request, view *access.View, item *vfs.Item) error {
	if r.Method == http.MethodHead && item.IsCostly() {
		return sendSize(w, r, view, item)
	}
	file, err := view.Open(r.Context(), item)
	if err != nil {
		return err
	}
	defer file.Close()
	return send(&fileSender{Response: w, ctx: r.Context(), file: file}, r, view, file.Item)
}

// sendSize counts rows, where opening the file would render them.
func sendSize(w *Response, r *http.Request, view *access.View, item *vfs.Item) error {
	item, err := view.Stat(r.Context(), item)
	if err != nil {
		return err
	}
	if err := view.Failure(r.Context(), item); err != nil {
		return err
	}
	return send(&fileSender{Response: w}, r, view, item)
}

func send(sender *fileSender, r *http.Request, view *access.View, item *vfs.Item) error {
	DescribeFile(sender.Response, view, item)
	r, modTime := conditionsOf(r, item)
	sender.position = io.NewSectionReader(nil, 0, item.Attributes().Size)
	http.ServeContent(sender, r, "", modTime, sender.position)
	return sender.err
}

// fileSender does the copying for http.ServeContent, which would use a small buffer and
// drop a read's error. That function only chooses the range, by seeking in position.
type fileSender struct {
	*Response
	ctx      context.Context
	file     *access.File
	position *io.SectionReader
	err      error
}

// ReadFrom implements io.ReaderFrom for the reader that io.CopyN makes.
func (s *fileSender) ReadFrom(source io.Reader) (int64, error) {
	length := source.(*io.LimitedReader).N
	from, _ := s.position.Seek(0, io.SeekCurrent) // This cannot fail.
	descriptor, isLocal := s.file.Descriptor()
	if isLocal && !s.server.hasTLS() && length > sendfileBytes {
		s.err = s.sendLocal(descriptor, from, from+length)
	} else {
		s.err = s.file.WriteRange(s.ctx, s.Response, from, from+length)
	}
	return length, s.err
}

func (s *Server) hasTLS() bool { return s.options.Certificate != nil }

// sendLocal has the kernel send a stored file.
func (s *fileSender) sendLocal(descriptor uintptr, from, to int64) error {
	duplicate, err := unix.FcntlInt(descriptor, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(duplicate), s.file.Item.Name())
	defer file.Close()
	if _, err := file.Seek(from, io.SeekStart); err != nil {
		return err
	}
	for from < to && s.ctx.Err() == nil {
		s.prepare()
		count, err := io.CopyN(s.writer, file, min(sendfileBytes, to-from))
		s.Record.Bytes += count
		from += count
		if err != nil {
			return fmt.Errorf("sending byte %d: %w", from, err)
		}
	}
	if from < to {
		return context.Cause(s.ctx)
	}
	return nil
}
