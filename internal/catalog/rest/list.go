package rest

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
)

const (
	// maxListingBytes and maxPages end a listing that never would.
	maxListingBytes = 256 << 20
	maxPages        = 100_000
)

// page is part of either listing.
type page struct {
	Namespaces  [][]string `json:"namespaces"`
	Identifiers []struct {
		Name string `json:"name"`
	} `json:"identifiers"`
	Next string `json:"next-page-token"`
}

// List returns a namespace's namespaces and Iceberg tables.
func (c *Catalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	if !c.addressable(namespace) {
		return nil, fault.ErrNoEntry
	}
	if c.holdsOtherFormat(namespace) {
		return nil, c.findOtherFormat(namespace)
	}
	entries, err := c.entries(ctx, namespace)
	// Some servers list a namespace that is missing, or one of another spelling.
	if err == nil && (len(entries) == 0 || slices.ContainsFunc(namespace, mayBeAlias)) {
		err = c.FindNamespace(ctx, namespace)
	} else if isMiss(err) || mayBeAboutName(err, namespace...) {
		if fault.Is(c.FindNamespace(ctx, namespace), fault.NotFound) {
			err = fault.ErrNoEntry
		}
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (c *Catalog) entries(ctx context.Context, parent []string) ([]catalog.Entry, error) {
	tables, err := c.children(ctx, parent, catalog.Table)
	if err != nil {
		return nil, err
	}
	namespaces, err := c.children(ctx, parent, catalog.Namespace)
	// In Polaris, the right to read tables brings the right to list them, but not
	// the right to list namespaces.
	listsOnlyTables := len(parent) > 0 && len(namespaces) == 0 && isForbidden(err)
	if err != nil && !listsOnlyTables {
		return nil, err
	}
	var entries []catalog.Entry
	for _, name := range c.withoutOtherFormats(ctx, parent, tables) {
		entries = append(entries, catalog.Entry{Name: name, Kind: catalog.Table})
	}
	for _, name := range namespaces {
		entries = append(entries, catalog.Entry{Name: name, Kind: catalog.Namespace})
		c.formats.nested.Add(c.namespaceURL(append(slices.Clone(parent), name)), struct{}{})
	}
	return entries, nil
}

// children returns the sorted names of one kind.
func (c *Catalog) children(ctx context.Context, parent []string, kind catalog.Kind) ([]string, error) {
	found := map[string]bool{}
	var err error
	switch {
	case kind == catalog.Namespace:
		err = c.eachNamespace(ctx, parent, func(name string) { found[name] = true })
	case len(parent) > 0:
		err = c.eachPage(ctx, c.namespaceURL(parent)+"/tables?", func(p page) {
			for _, identifier := range p.Identifiers {
				found[identifier.Name] = true
			}
		})
	}
	delete(found, "")
	return slices.Sorted(maps.Keys(found)), err
}

func (c *Catalog) eachNamespace(ctx context.Context, parent []string, visit func(name string)) error {
	url := c.root + "/namespaces?"
	if len(parent) > 0 {
		url += "parent=" + escape(strings.Join(parent, c.separator)) + "&"
	}
	pages := 0
	err := c.eachPage(ctx, url, func(p page) {
		pages++
		// A server that ignores the parent sends all namespaces, of any depth.
		for _, levels := range p.Namespaces {
			if len(levels) > len(parent) && slices.Equal(levels[:len(parent)], parent) {
				visit(levels[len(parent)])
			}
		}
	})
	if len(parent) > 0 && pages == 0 && hasStatus(err, http.StatusBadRequest, http.StatusNotAcceptable, http.StatusNotImplemented) {
		return nil // the server has one level only
	}
	return err
}

// eachPage adds the paging parameters to a URL that ends in "?" or "&".
func (c *Catalog) eachPage(ctx context.Context, url string, visit func(page)) error {
	seen, size := map[string]bool{}, 0
	for token := ""; ; {
		var p page
		answer, err := c.client.call(ctx, request{url: url + c.paging + "pageToken=" + escape(token)}, &p)
		if err != nil {
			return err
		}
		visit(p)
		if token = p.Next; token == "" {
			return nil
		}
		if size += len(answer.body); seen[token] || size > maxListingBytes || len(seen) >= maxPages {
			return fault.Damaged.Errorf("a listing of %s does not end: it repeats a page, or is too long", c.uri).
				WithRemedy("try a larger -p rest-page-size=…, or open tables by name")
		}
		seen[token] = true
	}
}
