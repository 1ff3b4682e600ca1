package web

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

const (
	stylePath = "/listing.css"
	// pageEntries is how many entries are held at once, and make a page for a browser.
	pageEntries = access.MaxDescribed
	// fromParameter is the number of entries before a page.
	fromParameter = "from"
)

var (
	//go:embed listing.css
	style string
	//go:embed listing.html
	listingText string
	listingPage = template.Must(template.New("listing").Funcs(template.FuncMap{"plain": plaintext.Escape}).Parse(listingText))

	typeNames = map[nodes.Type]string{nodes.TypeFile: "file", nodes.TypeDir: "directory", nodes.TypeLink: "link"}
)

// entry is one name in a listing, as a client sees it.
type entry struct {
	Name string `json:"name"`
	Type string `json:"type"`
	URL  string `json:"url"`
	// Size is left out where it is not known.
	Size       *int64 `json:"size,omitempty"`
	ModifiedAt string `json:"modified-at,omitempty"`
	Target     string `json:"target,omitempty"`
	Error      string `json:"error,omitempty"`
}

// ShortSize is the size for people.
func (e entry) ShortSize() string { return humanize.IBytes(uint64(*e.Size)) }

// directory is a listing that is being sent.
type directory struct {
	view    *access.View
	item    *vfs.Item
	listing nodes.Listing
}

func serveDir(w *httpserver.Response, r *http.Request, view *access.View, item *vfs.Item) error {
	listing, err := view.List(r.Context(), item)
	if err != nil {
		return err
	}
	dir := &directory{view: view, item: item, listing: listing}
	w.Header().Set("Vary", "Accept")
	if accepts(r, "text/html") {
		return dir.sendPage(w, r)
	}
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodHead {
		return nil
	}
	return dir.sendJSON(r.Context(), w)
}

// entries returns a page's worth.
func (d *directory) entries(ctx context.Context, from int) ([]entry, error) {
	listed := make([]nodes.Entry, min(pageEntries, d.listing.Len-from))
	for i := range listed {
		listed[i] = d.listing.At(from + i)
	}
	described, err := d.view.Describe(ctx, d.item, listed, access.CheapSizes)
	if err != nil {
		return nil, err
	}
	dirURL := urlOf(d.item.Path(), true)
	entries := make([]entry, len(described))
	for i, one := range described {
		entries[i] = d.entryOf(dirURL, one)
	}
	return entries, nil
}

func (d *directory) entryOf(dirURL string, described access.Described) entry {
	e := entry{Name: described.Name, Type: typeNames[described.Type], URL: dirURL + EscapePath(described.Name), Target: described.Target}
	if described.Type == nodes.TypeDir {
		e.URL += "/"
	}
	if described.Failure != nil {
		e.Error, _ = d.view.Explain(described.Failure)
	} else if described.Item != nil {
		e.ModifiedAt = described.Item.Attributes().ModTime.UTC().Format(iceberg.TimeLayout)
	}
	if described.HasSize {
		e.Size = new(described.Item.Attributes().Size)
	}
	return e
}

// sendJSON sends the whole listing, so that no commit can fall between two pages of it.
func (d *directory) sendJSON(ctx context.Context, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, heldBytes)
	// The buffer keeps a write's error for Flush, and these values always encode.
	name, _ := json.Marshal(d.item.Path())
	_, _ = buffered.WriteString(`{"path":` + string(name) + `,"entries":[`)
	separator := "\n"
	for from := 0; from < d.listing.Len; from += pageEntries {
		entries, err := d.entries(ctx, from)
		if err != nil {
			return err
		}
		for _, e := range entries {
			line, _ := json.Marshal(e)
			_, _ = buffered.WriteString(separator)
			_, _ = buffered.Write(line)
			separator = ",\n"
		}
	}
	_, _ = buffered.WriteString("\n]}\n")
	return buffered.Flush()
}

// page is what listing.html shows.
type page struct {
	Path    string
	Trail   []entry
	Entries []entry
	// First and Last count from 1. Previous and Next are URLs, or "".
	First, Last, Total int
	Previous, Next     string
}

func (d *directory) sendPage(w *httpserver.Response, r *http.Request) error {
	from, err := d.startOf(r)
	if err != nil {
		return err
	}
	entries, err := d.entries(r.Context(), from)
	if err != nil {
		return err
	}
	shown := page{Path: d.item.Path(), Trail: trailTo(d.item.Path()), Entries: entries, First: from + 1, Last: from + len(entries), Total: d.listing.Len}
	if from > 0 {
		shown.Previous = "?" + fromParameter + "=" + strconv.Itoa(max(0, from-pageEntries))
	}
	if shown.Last < shown.Total {
		shown.Next = "?" + fromParameter + "=" + strconv.Itoa(shown.Last)
	}
	var text bytes.Buffer
	if err := listingPage.Execute(&text, shown); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(text.Len()))
	_, err = text.WriteTo(w)
	return err
}

func (d *directory) startOf(r *http.Request) (int, error) {
	text := r.URL.Query().Get(fromParameter)
	if text == "" {
		return 0, nil
	}
	from, err := strconv.Atoi(text)
	if err != nil || from < 0 || from > d.listing.Len {
		return 0, fault.Invalid.Errorf("%s=%q is not a place in this listing", fromParameter, text).WithRemedy("give a number from 0 to %d", d.listing.Len)
	}
	return from, nil
}

// trailTo returns the directories from the top down to a path.
func trailTo(dir string) []entry {
	trail := []entry{{Name: "files", URL: filesPrefix}}
	if dir == "." {
		return trail
	}
	walked := ""
	for name := range strings.SplitSeq(dir, "/") {
		walked = path.Join(walked, name)
		trail = append(trail, entry{Name: name, URL: urlOf(walked, true)})
	}
	return trail
}

func serveStyle(w *httpserver.Response) error {
	w.Header().Set("Content-Type", "text/css; charset=utf-8")
	_, err := io.WriteString(w, style)
	return err
}
