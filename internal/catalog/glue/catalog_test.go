package glue

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

type object = map[string]any

type input struct {
	CatalogID       string `json:"CatalogId"`
	Name, NextToken string
}

var sales = []string{"sales"}

func TestMain(m *testing.M) {
	testserver.Isolate()
	m.Run()
}

// serve speaks AWS's JSON 1.1 protocol. An answer that is a string is an error's type.
func serve(t *testing.T, answer func(operation string, in input) any) storage.Properties {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in input
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&in))
		body := answer(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."), in)
		if body == nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/x-amz-json-1.1")
		if code, failed := body.(string); failed {
			w.WriteHeader(http.StatusBadRequest)
			body = object{"__type": code, "Message": "hunter2"}
		}
		assert.NoError(t, json.NewEncoder(w).Encode(body))
	}))
	t.Cleanup(server.Close)
	return storage.Properties{"glue.endpoint": server.URL, "glue.region": "eu-north-1", "glue.access-key-id": "id", "glue.secret-access-key": "hunter2"}
}

func table(name, format string) object {
	return object{"Name": name, "DatabaseName": "sales", "Parameters": object{"table_type": format, "metadata_location": "s3://lake/" + name}}
}

func TestPagingWithThrottling(t *testing.T) {
	var calls atomic.Int32
	var loops atomic.Bool
	c, err := Open(t.Context(), "glue:123456789012", serve(t, func(operation string, in input) any {
		assert.Equal(t, "123456789012", in.CatalogID)
		if calls.Add(1)%3 == 0 {
			return "ThrottlingException"
		}
		if loops.Load() {
			return object{"NextToken": "again"}
		}
		return map[string]any{
			"GetDatabase":   object{"Database": object{"Name": "sales"}},
			"GetDatabases":  object{"DatabaseList": []object{{"Name": "hr"}}, "NextToken": "1"},
			"GetDatabases1": object{"DatabaseList": []object{{"Name": "sales"}}},
			"GetTables":     object{"TableList": []object{table("a", "ICEBERG"), table("delta", "delta")}, "NextToken": "1"},
			"GetTables1":    object{"TableList": []object{}, "NextToken": "2"},
			"GetTables2":    object{"TableList": []object{table("b", "iceberg")}},
		}[operation+in.NextToken]
	}))
	require.NoError(t, err)
	entries, err := c.List(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, []catalog.Entry{{Name: "hr"}, {Name: "sales"}}, entries)
	entries, err = c.List(t.Context(), sales)
	require.NoError(t, err)
	assert.Equal(t, []catalog.Entry{{Name: "a", Kind: catalog.Table}, {Name: "b", Kind: catalog.Table}}, entries)

	loops.Store(true)
	_, err = c.List(t.Context(), nil)
	assert.ErrorContains(t, err, "does not end")
}

func TestAccountThatMayOnlyLoadTables(t *testing.T) {
	c, err := Open(t.Context(), "glue:", serve(t, func(operation string, in input) any {
		switch name := strings.ToLower(in.Name); {
		case operation == "GetTable" && name == "orders":
			return object{"Table": table(name, "ICEBERG")}
		case name == "a b":
			return "InvalidInputException"
		case name == "proxied":
			return nil
		}
		return "AccessDeniedException"
	}))
	require.NoError(t, err)
	require.NoError(t, c.FindNamespace(t.Context(), sales))
	pointer, err := c.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	assert.Equal(t, "s3://lake/orders", pointer.Location)
	for name, kind := range map[string]fault.Kind{
		"Orders": fault.NotFound, "a b": fault.NotFound, ".git": fault.NotFound, "salaries": fault.Denied, "proxied": fault.Damaged,
	} {
		_, err = c.FindTable(t.Context(), sales, name, nil)
		assert.True(t, fault.Is(err, kind), "%s: %v", name, err)
	}
	_, err = c.FindTable(t.Context(), []string{"Sales"}, "orders", nil)
	assert.ErrorIs(t, err, fault.ErrNoEntry)
	_, err = c.List(t.Context(), sales)
	assert.True(t, fault.Is(err, fault.Denied), err)
}

func TestWrongSettingsFailAtOpen(t *testing.T) {
	for code, kind := range map[any]fault.Kind{
		"UnrecognizedClientException": fault.Denied, "ExpiredTokenException": fault.Denied, "EntityNotFoundException": fault.Invalid, nil: fault.Damaged,
	} {
		_, err := Open(t.Context(), "glue:", serve(t, func(string, input) any { return code }))
		require.True(t, fault.Is(err, kind), "%v: %v", code, err)
		assert.NotEmpty(t, fault.Remedy(err))
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
