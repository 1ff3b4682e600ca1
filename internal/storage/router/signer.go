package router

import (
	"context"

	"bergfs/internal/awsconfig"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// signable is a backend whose requests a catalog can sign.
type signable interface {
	SignedBy(storage.Signer) storage.Backend
}

// usesSigner reports whether the catalog signs the requests that no grant covers.
func (r *route) usesSigner() bool {
	if r.store.access.Signer == nil || !r.kind.speaksS3 {
		return false
	}
	user := r.store.router.options.Properties
	isAllowed, _ := wire.Bool(user, true, "s3.remote-signing-enabled") // the client reports a bad value
	return isAllowed && !awsconfig.NamesCredentials(user, "s3")
}

// chooseSigner treats the signer as a grant without a secret: its requests go to the
// catalog's endpoint, and the client looks for no credentials on this host.
func (r *route) chooseSigner(ctx context.Context) (choice, error) {
	router := r.store.router
	properties, err := r.kind.merge(router.options.Properties, r.store.access.Properties, &storage.Grant{}, true)
	if err != nil {
		return choice{}, err
	}
	properties["s3.anonymous"] = "true"
	backend, err := router.backend(ctx, r.kind, properties)
	if err != nil {
		return choice{}, err
	}
	return choice{properties: properties, backend: backend.(signable).SignedBy(r.store.access.Signer)}, nil
}
