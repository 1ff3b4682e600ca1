package rest

import (
	"context"
	"errors"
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
	if !c.addressable(namespace) || c.holdsOtherFormat(namespace[:len(namespace)-1]) {
		return fault.ErrNoEntry
	}
	if c.holdsOtherFormat(namespace) {
		return c.findOtherFormat(namespace)
	}
	var loaded struct {
		Namespace []string `json:"namespace"`
	}
	load := func(r request) (*response, error) { return c.client.call(ctx, r, &loaded) }
	_, err := c.lookUp(ctx, request{url: c.namespaceURL(namespace)}, load, namespace, catalog.Namespace)
	switch {
	case isForbidden(err):
		// It may be the credentials that are refused, whatever they ask for.
		if _, err := c.client.call(ctx, request{url: c.configURL}, &serverConfig{}); err != nil {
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
func (c *Catalog) lookUp(ctx context.Context, r request, load func(request) (*response, error), path []string, kind catalog.Kind) (*response, error) {
	r.isLookup = true
	answer, err := load(r)
	if isOtherFormat(err) {
		return nil, fault.ErrNoEntry
	}
	if mayBeAboutName(err, path...) {
		if listed := c.listed(ctx, path, kind); listed == absent || listed == forbidden && isAboutName(err, path, kind) {
			return nil, fault.ErrNoEntry
		}
		if fault.Is(err, fault.Unavailable) {
			r.isLookup = false
			answer, err = load(r)
		}
	}
	if kind == catalog.Table && mayBeLostFile(err) {
		return nil, c.explainNotFound(ctx, err, path)
	}
	if isMiss(err) {
		return nil, fault.ErrNoEntry
	}
	return answer, err
}

// explainNotFound tells a table whose metadata file the catalog cannot find from a
// name that does not exist. The listing decides, or else whether a file is named.
func (c *Catalog) explainNotFound(ctx context.Context, err error, path []string) error {
	e, _ := errors.AsType[*statusError](err)
	if e.exception == unknownHostException {
		return fault.Damaged.Errorf("%w", err).WithRemedy("the catalog cannot reach the table's store: check the endpoint that it is set up with")
	}
	listed := c.listed(ctx, path, catalog.Table)
	namesFile := strings.Contains(e.message, ":/") || strings.Contains(e.message, ".metadata.json")
	if listed == absent || listed != present && !namesFile {
		return fault.ErrNoEntry
	}
	return fault.Damaged.Errorf("the catalog cannot find the table's metadata file: %w", err).
		WithRemedy("restore it, or mount an earlier metadata file from the directory that it was in")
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
