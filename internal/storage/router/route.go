package router

import (
	"context"
	"errors"
	"io"
	"maps"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// route is the backend of one Access and one kind of store. It chooses the
// credentials anew for each request, so that they renew under open files.
type route struct {
	store *store
	kind  *kind
}

func (r *route) Stat(ctx context.Context, location string) (info storage.Info, err error) {
	err = r.do(ctx, location, func(backend storage.Backend) (err error) {
		info, err = backend.Stat(ctx, location)
		return err
	})
	return info, err
}

func (r *route) List(ctx context.Context, dir, token string) (entries []storage.Entry, next string, err error) {
	// With its slash, a directory falls under a grant for its contents.
	err = r.do(ctx, storage.Join(dir, ""), func(backend storage.Backend) (err error) {
		entries, next, err = backend.List(ctx, dir, token)
		return err
	})
	return entries, next, err
}

func (r *route) Get(ctx context.Context, location string, offset, length int64) (body io.ReadCloser, info storage.Info, err error) {
	err = r.do(ctx, location, func(backend storage.Backend) (err error) {
		body, info, err = backend.Get(ctx, location, offset, length)
		return err
	})
	return body, info, err
}

// do makes a request and, if it is refused and the catalog may have new credentials,
// once more with those.
func (r *route) do(ctx context.Context, location string, request func(storage.Backend) error) error {
	first, err := r.choose(ctx, location, false)
	if err != nil {
		return err
	}
	refusal := request(first.backend)
	if !fault.Is(refusal, fault.Denied) || !first.isVended && !first.isUnasked {
		return refusal
	}
	second, err := r.choose(ctx, location, true)
	if first.isUnasked && fault.Is(err, fault.Denied) {
		return fault.Denied.Errorf("%w, and %s", refusal, errors.Unwrap(err).Error())
	}
	if err != nil {
		return err
	}
	if maps.Equal(first.properties, second.properties) {
		return refusal
	}
	return request(second.backend)
}

// choice is how one request is made.
type choice struct {
	properties storage.Properties
	isVended   bool
	// isUnasked is set if the catalog has yet to be asked for credentials.
	isUnasked bool
	backend   storage.Backend
}

func (r *route) choose(ctx context.Context, location string, renew bool) (c choice, err error) {
	defer wire.Locate(&err, location)
	var grants []storage.Grant
	if r.store.access.Vend != nil {
		if grants, err = r.store.access.Vend(ctx, renew); err != nil {
			// A table that has left its catalog is not a file that does not exist.
			if fault.Is(err, fault.NotFound) {
				err = fault.Denied.Errorf("the catalog gave no credentials: %s", err.Error())
			}
			return c, err
		}
	}
	grant := r.kind.grantFor(location, grants)
	if grant == nil && r.usesSigner() {
		return r.chooseSigner(ctx)
	}
	c.isVended = grant != nil
	c.isUnasked = r.store.access.Vend != nil && len(grants) == 0
	if c.properties, err = r.kind.merge(r.store.router.options.Properties, r.store.access.Properties, grant, vendsAny(grants)); err != nil {
		return c, err
	}
	c.backend, err = r.store.router.backend(ctx, r.kind, c.properties)
	return c, err
}

// identity tells apart the services on which one location could name different
// objects. It leaves credentials out, so that the disk cache outlasts them.
func (r *route) identity() string {
	s := r.kind.settings
	place := storage.Properties{"environment": r.kind.environmentEndpoint()}
	for _, properties := range []storage.Properties{r.store.access.Properties, r.store.router.options.Properties} {
		maps.Copy(place, s.EndpointIn(properties))
		s.Account.Copy(place, properties)
		s.Aliases.Copy(place, properties)
	}
	return fingerprint(place)
}
