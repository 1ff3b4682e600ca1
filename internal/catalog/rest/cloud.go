package rest

import (
	"context"
	"strings"
	"time"
	"unicode"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/azure"
	"bergfs/internal/storage/gcs"
)

// tokenSource fetches a new access token each time it is asked.
type tokenSource interface {
	FetchToken(ctx context.Context) (token string, expires time.Time, err error)
}

// newGoogleLogin reads PyIceberg's auth.google.* and Java's gcp.auth.* properties.
func newGoogleLogin(user storage.Properties) (login, error) {
	source := &gcs.TokenSource{
		File:   user.First("auth.google.credentials_path", "auth.google.credentials-path", "gcp.auth.credentials-path"),
		JSON:   user["gcp.auth.credentials-json"],
		Scopes: splitScopes(user.First("auth.google.scopes", "gcp.auth.scopes")),
	}
	if source.File != "" && source.JSON != "" {
		return nil, fault.Invalid.Errorf("Google credentials were given both as a file and as gcp.auth.credentials-json").
			WithRemedy("leave one of them out")
	}
	return newRenewedLogin(source, "check that the catalog takes Google's tokens, and the scopes in auth.google.scopes"), nil
}

// newEntraLogin reads PyIceberg's auth.entra.* properties.
func newEntraLogin(user storage.Properties) login {
	source := &azure.TokenSource{
		ManagedIdentity: user.First("auth.entra.managed_identity_client_id", "auth.entra.managed-identity-client-id"),
		Scopes:          splitScopes(user["auth.entra.scopes"]),
	}
	return newRenewedLogin(source, "check that the login belongs to the catalog's tenant, and the scopes in auth.entra.scopes")
}

// splitScopes takes Java's commas, and the spaces that join a YAML list.
func splitScopes(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}
