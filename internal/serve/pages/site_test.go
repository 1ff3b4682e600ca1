package pages_test

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/cascadia"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"bergfs/internal/serve/pages"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtable"
)

// endless has a page wait for all that it tries, however slow the machine is.
const endless = time.Hour

// site is the pages of one source, as one user gets them.
type site struct {
	*testserve.Server
	t         *testing.T
	url, user string
}

// openSite is public unless the options have users.
func openSite(t *testing.T, source string, options testserve.Options, patience time.Duration) *site {
	options.IsPublic = options.Users == ""
	server := testserve.Open(t, source, options)
	return &site{Server: server, t: t, url: server.Web(pages.New(pages.Options{IsPublic: options.IsPublic, Patience: patience}))}
}

func publicSite(t *testing.T, source string) *site {
	return openSite(t, source, testserve.Options{}, endless)
}

// newTable makes shop/orders in a warehouse of its own.
func newTable(t *testing.T, options testtable.Options) (warehouse string, table *testtable.Table) {
	warehouse = t.TempDir()
	return warehouse, testtable.New(t, filepath.Join(warehouse, "shop", "orders"), options)
}

// answer is a response, after any redirects.
type answer struct {
	site       *site
	status     int
	path, body string
	isPage     bool
	root       *html.Node
}

func (s *site) try(address string) *answer {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+address, nil)
	require.NoError(s.t, err)
	if s.user != "" {
		request.SetBasicAuth(s.user, testserve.Password)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	root, err := html.Parse(strings.NewReader(string(body)))
	require.NoError(s.t, err)
	return &answer{
		site:   s,
		status: response.StatusCode,
		path:   response.Request.URL.Path,
		body:   string(body),
		isPage: strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"),
		root:   root,
	}
}

// get is for what must succeed in all its parts.
func (s *site) get(address string) *answer {
	s.t.Helper()
	a := s.try(address)
	require.Empty(s.t, a.problems(), address)
	require.Equal(s.t, http.StatusOK, a.status, "%s: %.300s", address, a.body)
	return a
}

// problems leaves out the empty one that the script fills in.
func (a *answer) problems() []string {
	return a.texts("main .problem, body > .problem")
}

func (a *answer) all(selector string) []*html.Node {
	return cascadia.QueryAll(a.root, cascadia.MustCompile(selector))
}

func (a *answer) texts(selector string) []string {
	var texts []string
	for _, node := range a.all(selector) {
		texts = append(texts, textOf(node))
	}
	return texts
}

func (a *answer) text(selector string) string { return strings.Join(a.texts(selector), " ") }

func (a *answer) attributes(selector, name string) []string {
	var values []string
	for _, node := range a.all(selector) {
		for _, attribute := range node.Attr {
			if attribute.Key == name {
				values = append(values, attribute.Val)
			}
		}
	}
	return values
}

// follow gets the first link that a selector finds.
func (a *answer) follow(selector string) *answer {
	a.site.t.Helper()
	links := a.attributes(selector, "href")
	require.NotEmpty(a.site.t, links, selector)
	return a.site.get(links[0])
}

// cells returns the rows of a sheet, each with bars between its cells.
func (a *answer) cells() []string {
	var rows []string
	for _, row := range a.all(".sheet tbody tr:not(.commit)") {
		var cells []string
		for _, cell := range cascadia.QueryAll(row, cascadia.MustCompile("td:not(.blame)")) {
			cells = append(cells, textOf(cell))
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

func textOf(node *html.Node) string {
	var text strings.Builder
	for below := range node.Descendants() {
		if below.Type == html.TextNode {
			text.WriteString(below.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

// crawl gets all that the links lead to from the top, and its parts. It follows only so many
// links with a query, as those multiply.
func (s *site) crawl(withQuery int, visit func(address string, a *answer)) {
	s.t.Helper()
	queue := []string{"/"}
	seen := map[string]bool{"/": true}
	for ; len(queue) > 0; queue = queue[1:] {
		a := s.get(queue[0])
		visit(queue[0], a)
		if !a.isPage {
			continue
		}
		for _, address := range append(a.attributes("a", "href"), a.attributes(".part", "data-source")...) {
			if seen[address] || !strings.HasPrefix(address, "/") || strings.Contains(address, "/as/") && !strings.Contains(address, "/as/csv") {
				continue
			}
			seen[address] = true
			if strings.Contains(address, "?") && !strings.Contains(address, "part=") {
				withQuery--
				if withQuery < 0 {
					continue
				}
			}
			queue = append(queue, address)
		}
	}
}
