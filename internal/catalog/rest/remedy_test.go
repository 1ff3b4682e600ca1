package rest

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

func TestRefusalsHaveTheServersWordsAndItsRemedy(t *testing.T) {
	const forbidden = http.StatusForbidden
	withToken := storage.Properties{"token": "mine"}
	signed := storage.Properties{
		"rest.auth.type": "sigv4", "rest.signing-name": "s3tables", "rest.access-key-id": "AKID", "rest.secret-access-key": "hunter2",
	}
	for _, test := range []struct {
		user          storage.Properties
		route         http.HandlerFunc
		words, remedy string
	}{
		{
			user: withToken, route: refusal(forbidden, "ForbiddenException", "Principal 'a' is not authorized for op LOAD_TABLE"),
			words: "op LOAD_TABLE", remedy: "TABLE_READ_DATA",
		},
		{
			user: withToken, route: refusal(forbidden, "ForbiddenException", "User 'a' is not authorized to perform operation 'loadTable'"),
			words: "loadTable", remedy: "SELECT_TABLE",
		},
		{user: withToken, route: failure(forbidden, "TableActionForbidden"), words: "TableActionForbidden", remedy: "select"},
		{
			user: withToken, route: status(forbidden, object{"error": object{"status": "PERMISSION_DENIED", "message": "denied"}}),
			words: "PERMISSION_DENIED: denied", remedy: "administrator",
		},
		{
			user: withToken, route: status(forbidden, object{"error_code": "PERMISSION_DENIED", "message": "Invalid access token."}),
			words: "PERMISSION_DENIED: Invalid access token", remedy: "token",
		},
		{
			user: withToken, route: func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Jwt is expired", http.StatusUnauthorized) },
			words: "Jwt is expired", remedy: "token",
		},
		{user: signed, route: failure(forbidden, "AccessDeniedException"), words: "AccessDenied", remedy: "GetTableData"},
		{user: signed, route: failure(forbidden, "InvalidSignatureException"), words: "InvalidSignature", remedy: "clock"},
		{user: nil, route: failure(forbidden, "MissingAuthenticationTokenException"), words: "Missing", remedy: "rest.sigv4-enabled"},
		{
			user: storage.Properties{"auth.basic.username": "me"}, route: failure(http.StatusUnauthorized, "NotAuthorizedException"),
			words: "NotAuthorized", remedy: "password",
		},
		{user: withToken, route: failure(http.StatusBadRequest, "ValidationException"), words: "Validation", remedy: "catalog's log"},
	} {
		m := newMock(t)
		m.on(ordersPath, test.route)
		_, err := m.open(t, test.user).FindTable(t.Context(), sales, "orders", nil)
		assert.ErrorContains(t, err, test.words)
		assert.Contains(t, fault.Remedy(err), test.remedy)
		if test.user["token"] != "" {
			assert.NotContains(t, fault.Remedy(err), "sigv4")
		}
	}
}

func TestLostMetadataFileIsNoMiss(t *testing.T) {
	const file = "s3://lake/orders/metadata/1.metadata.json"
	lost := refusal(http.StatusNotFound, "NotFoundException", "Location does not exist: "+file)
	plainMiss := refusal(http.StatusNotFound, "NotFoundException", "The specified table does not exist.")
	forbid := failure(http.StatusForbidden, "ForbiddenException")
	for name, test := range map[string]struct {
		table, listing http.HandlerFunc
		// words are empty for a miss.
		words string
	}{
		"lost":               {table: lost, listing: answer(identifiers("orders")), words: file},
		"lost, unlistable":   {table: lost, listing: forbid, words: file},
		"unknown host":       {table: failure(http.StatusNotFound, unknownHostException), listing: forbid, words: unknownHostException},
		"a miss":             {table: plainMiss, listing: answer(identifiers())},
		"a miss, unlistable": {table: plainMiss, listing: forbid},
		"Unity's miss":       {table: failure(http.StatusNotFound, "BaseException"), listing: forbid},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t)
			m.on(ordersPath, test.table)
			m.on(tablesPath, test.listing)
			_, err := m.open(t, nil).FindTable(t.Context(), sales, "orders", nil)
			if test.words == "" {
				require.Equal(t, fault.ErrNoEntry, err)
				return
			}
			requireKind(t, fault.Damaged, err)
			assert.ErrorContains(t, err, test.words)
			assert.NotEmpty(t, fault.Remedy(err))
		})
	}
}
