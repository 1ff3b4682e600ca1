// Package pages shows the tree to people: a namespace, a table, a version's rows and a
// diff. A page's URL is /browse/ and a path of the tree, and all that it shows comes
// through its user's access.View.
package pages

import (
	"net/http"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
	"bergfs/internal/serve/web"
	"bergfs/nodes"
)

const (
	browsePrefix = "/browse/"
	// DefaultPatience is short enough for a page to feel immediate.
	DefaultPatience = 300 * time.Millisecond
)

var errNoPage error = fault.NotFound.Errorf("there is no such page").WithRemedy("start from the top, and follow the links")

// Options configure the pages.
type Options struct {
	// IsPublic leaves the login out of the commands that the pages show.
	IsPublic bool
	// Patience is how long a page waits for its slow parts. The browser fetches the rest.
	Patience time.Duration
}

// Pages implements web.Pages.
type Pages struct{ options Options }

// New returns the pages.
func New(options Options) *Pages { return &Pages{options: options} }

// page is what one template shows.
type page interface {
	// base returns what the page has in common with all others.
	base() *frame
}

// ServePage implements web.Pages. It answers each failure with a page.
func (p *Pages) ServePage(w *httpserver.Response, r *http.Request, view *access.View) error {
	path := httpserver.EscapedPath(r)
	if serveAsset(w, r, path) {
		return nil
	}
	v := &visit{options: p.options, view: view, query: r.URL.Query(), origin: originOf(w, r), path: "."}
	err := v.serve(w, r, path)
	if err == nil || r.Context().Err() != nil {
		return err
	}
	return v.sendFailure(w, err)
}

func originOf(w *httpserver.Response, r *http.Request) string {
	if w.IsSecure(r) {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func (v *visit) serve(w *httpserver.Response, r *http.Request, path string) error {
	ctx := r.Context()
	escaped, isBrowsing := strings.CutPrefix(path+"/", browsePrefix)
	if !isBrowsing && path != "/" {
		return errNoPage
	}
	asked, err := web.UnescapePath(escaped)
	if err != nil {
		return err
	}
	v.path = asked
	v.dir, err = v.view.Walk(ctx, asked, true)
	if err != nil {
		return err
	}
	if v.dir.Type() != nodes.TypeDir {
		return redirect(w, web.FileURL(v.dir.Path()))
	}
	if v.query.Get(partParameter) == factsPart {
		return v.sendPart(ctx, w, v.ownFacts())
	}
	shown, err := v.open(r)
	if err != nil {
		return err
	}
	if shown.base().redirect != "" {
		return redirect(w, shown.base().redirect)
	}
	return v.sendPage(ctx, w, shown)
}

// open chooses the page. A directory of which the user may read only some is a list of that.
func (v *visit) open(r *http.Request) (page, error) {
	ctx := r.Context()
	role, err := v.view.Role(ctx, v.dir)
	if err != nil {
		return nil, err
	}
	switch {
	case role == nodes.RoleTable && v.view.ReadsAll(v.dir):
		return v.openTable(ctx)
	case role == nodes.RoleRows && v.hasRows(ctx, v.dir):
		return v.openRows(ctx)
	case role == nodes.RoleChanges && v.has(ctx, v.dir, netChanges.file):
		return v.openDiff(ctx)
	}
	return v.openFolder(ctx, role)
}

// redirect takes a URL that is escaped already, which http.Redirect would clean.
func redirect(w *httpserver.Response, target string) error {
	w.Header().Set("Location", target)
	w.WriteHeader(http.StatusFound)
	return nil
}
