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

// FindNamespace loads a namespace. One that the account may not describe is
// taken to exist, like a directory that can be entered but not read, so that the
// tables in it can be reached.
func (c *Catalog) FindNamespace(ctx context.Context, namespace []string) error {
	if len(namespace) == 0 {
		return nil
	}
	if !c.addressable(namespace) {
		return fault.ErrNoEntry
	}
	var loaded struct {
		Namespace []string `json:"namespace"`
	}
	_, err := c.lookUp(ctx, request{url: c.namespaceURL(namespace)}, &loaded, namespace, catalog.Namespace)
	switch {
	case isForbidden(err):
		// It may be the credentials that are refused, whatever they ask for.
		if _, err := c.client.get(ctx, request{url: c.configURL}, &serverConfig{}); err != nil {
			return err
		}
		return nil
	case err != nil:
		return err
	case loaded.Namespace == nil:
		return fault.Damaged.Errorf("%s does not describe namespace %q as an Iceberg REST catalog does", c.uri, namespace)
	case !slices.Equal(loaded.Namespace, namespace) && slices.EqualFunc(loaded.Namespace, namespace, strings.EqualFold):
		return fault.ErrNoEntry
	}
	return c.checkSpelling(ctx, namespace, catalog.Namespace)
}

// lookUp loads what a path names: a namespace, or a namespace and a table.
// Servers answer a name that they dislike with all sorts of errors, and then
// only the parent's listing can make the miss definite.
func (c *Catalog) lookUp(ctx context.Context, r request, result any, path []string, kind catalog.Kind) (*response, error) {
	r.isLookup = true
	answer, err := c.client.get(ctx, r, result)
	if mayBeAboutName(err, path...) {
		if listed := c.listed(ctx, path, kind); listed == absent || listed == forbidden && isAboutName(err, path, kind) {
			return nil, fault.ErrNoEntry
		}
		if fault.Is(err, fault.Unavailable) {
			r.isLookup = false
			answer, err = c.client.get(ctx, r, result)
		}
	}
	if isMiss(err) {
		return nil, fault.ErrNoEntry
	}
	return answer, err
}

func mayBeAboutName(err error, path ...string) bool {
	return !isMiss(err) && hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusNotAcceptable,
		http.StatusRequestURITooLong, http.StatusUnprocessableEntity, http.StatusInternalServerError) ||
		isForbidden(err) && !names.Plain(path...)
}

// isAboutName judges an error for an account that may not list.
func isAboutName(err error, path []string, kind catalog.Kind) bool {
	isNested := len(path) > 2 || kind == catalog.Namespace && len(path) > 1
	return names.Probed(path...) ||
		hasStatus(err, http.StatusBadRequest) && (isNested || !names.Plain(path...) || names.HasCapitals(path...))
}

// presence is what a listing says about a name.
type presence uint8

const (
	unknown presence = iota
	forbidden
	absent
	present
)

func (c *Catalog) listed(ctx context.Context, path []string, kind catalog.Kind) presence {
	parent, name := path[:len(path)-1], path[len(path)-1]
	children, err := c.children(ctx, parent, kind)
	switch {
	case err == nil && slices.Contains(children, name):
		return present
	case err == nil, len(parent) > 0 && isMiss(err):
		return absent
	case len(parent) > 0 && mayBeAboutName(err, parent...) && c.listed(ctx, parent, catalog.Namespace) == absent:
		return absent
	case isForbidden(err):
		return forbidden
	}
	return unknown
}
