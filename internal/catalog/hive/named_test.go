package hive

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// readByPath puts each text of a call under the ids that lead to it, such as ".1.4".
func readByPath(d *decoder, path string, texts map[string]string) {
	d.fields(func(id int16, wire thrift.TType) bool {
		inner := fmt.Sprint(path, ".", id)
		switch wire {
		case thrift.STRING:
			texts[inner] = d.text()
		case thrift.STRUCT:
			readByPath(d, inner, texts)
		default:
			return false
		}
		return true
	})
}

// serveCatalogs is a metastore of Hive 3 whose default catalog is empty, and whose
// catalog "spark" has the table sales.orders.
func serveCatalogs(conn net.Conn) {
	ctx := context.Background()
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(conn), nil)
	for {
		method, _, sequence, err := protocol.ReadMessageBegin(ctx)
		if err != nil {
			return
		}
		args := map[string]string{}
		readByPath(&decoder{ctx: ctx, protocol: protocol}, "", args)
		fmt.Fprint(conn, i32(0x80010002)+text(method)+i32(int(sequence))+record(answerByCatalog(method, args)))
	}
}

func answerByCatalog(method string, args map[string]string) string {
	success := func(wire thrift.TType, value string) string {
		return member(thrift.STRUCT, 0, record(member(wire, 1, value)))
	}
	isInSales := args[".1.1"] == "sales" && args[".1.4"] == "spark"
	switch {
	case method == "get_catalogs":
		return success(thrift.LIST, list(thrift.STRING, []string{text("hive"), text("spark")}))
	case method == "get_catalog" && slices.Contains([]string{"hive", "spark"}, args[".1.1"]):
		return success(thrift.STRUCT, record(member(thrift.STRING, 1, text(args[".1.1"]))))
	case method == "get_databases" && args[".1"] == "@spark#":
		return member(thrift.LIST, 0, list(thrift.STRING, []string{text("sales")}))
	case method == "get_database" && args[".1"] == "@spark#sales":
		return success(thrift.STRING, text("sales"))
	case method == "get_all_tables" && args[".1"] == "@spark#sales":
		return member(thrift.LIST, 0, list(thrift.STRING, []string{text("orders")}))
	case method == "get_table_objects_by_name_req" && isInSales:
		return success(thrift.LIST, list(thrift.STRUCT, []string{tableRecord("orders")}))
	case method == "get_table_req" && isInSales && args[".1.2"] == "orders":
		return success(thrift.STRUCT, tableRecord("orders"))
	case method == "get_table_req":
		return throw(2, "no such table")
	case method == "get_catalog", method == "get_database":
		return throw(1, "no such object")
	}
	return member(thrift.LIST, 0, list(thrift.STRING, nil))
}

func TestNamedCatalog(t *testing.T) {
	uri := listen(t, serveCatalogs)
	c := open(t, t.Context(), uri, storage.Properties{"metastore.catalog.default": "Spark"})
	listed, err := c.List(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, entries(sales, catalog.Namespace), listed)
	listed, err = c.List(t.Context(), sales)
	require.NoError(t, err)
	assert.Equal(t, entries([]string{"orders"}, catalog.Table), listed)
	pointer, err := c.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	assert.Equal(t, "/orders.json", pointer.Location)

	for _, name := range []string{"", "hive"} {
		c := open(t, t.Context(), uri, storage.Properties{"metastore.catalog.default": name})
		_, err = c.FindTable(t.Context(), sales, "orders", nil)
		assert.ErrorIs(t, err, fault.ErrNoEntry)
		assert.ErrorIs(t, c.FindNamespace(t.Context(), []string{"@spark#sales"}), fault.ErrNoEntry)
	}

	_, err = Open(t.Context(), uri, storage.Properties{"metastore.catalog.default": "sprak"})
	assert.True(t, fault.Is(err, fault.Invalid), err)
	assert.Contains(t, fault.Remedy(err), "hive, spark")
}
