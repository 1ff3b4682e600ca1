package rest

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"bergfs/internal/catalog"
	"bergfs/internal/catalog/internal/names"
	"bergfs/internal/fault"
)

// mayBeAlias reports whether some server takes a name for another: by ignoring
// its capitals, or by reading a dot as the end of a level.
func mayBeAlias(name string) bool { return names.HasCapitals(name) || strings.Contains(name, ".") }

// checkSpelling refuses a path that the server found only as an alias.
func (c *Catalog) checkSpelling(ctx context.Context, path []string, kind catalog.Kind) error {
	for i, name := range path {
		kindHere := catalog.Namespace
		if i == len(path)-1 {
			kindHere = kind
		}
		for _, other := range [][]string{{strings.ToLower(name)}, strings.Split(name, ".")} {
			if other[0] == name || !c.addressable(other) {
				continue
			}
			if err := c.checkAgainst(ctx, path[:i], name, other, kindHere); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkAgainst costs one request, unless the other spelling exists too. Then the
// parent's listing says whether the name is real.
func (c *Catalog) checkAgainst(ctx context.Context, parent []string, name string, other []string, kind catalog.Kind) error {
	theirs, err := c.identify(ctx, slices.Concat(parent, other), kind)
	if fault.Is(err, fault.Unavailable) && !hasStatus(err, http.StatusInternalServerError) {
		return err
	}
	if exists := err == nil; !exists {
		return nil
	}
	children, err := c.children(ctx, parent, kind)
	switch {
	case slices.Contains(children, name):
		return nil
	case isForbidden(err):
		ours, err := c.identify(ctx, append(slices.Clone(parent), name), kind)
		if err != nil || ours != theirs {
			return err
		}
	case err != nil:
		return err
	}
	return fault.ErrNoEntry
}

// identify loads a table for its UUID, or a namespace, which has none.
func (c *Catalog) identify(ctx context.Context, path []string, kind catalog.Kind) (string, error) {
	if kind != catalog.Table {
		_, err := c.client.call(ctx, request{url: c.namespaceURL(path), isLookup: true}, &struct{}{})
		return "", err
	}
	var loaded struct {
		Metadata identity `json:"metadata"`
	}
	err := c.peek(ctx, c.tableURL(path[:len(path)-1], path[len(path)-1]), &loaded)
	return loaded.Metadata.UUID, err
}
