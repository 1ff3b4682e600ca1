package hive

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// These spell Thrift's binary protocol without the code under test.
func i32(n int) string          { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }
func text(s string) string      { return i32(len(s)) + s }
func record(f ...string) string { return strings.Join(f, "") + "\x00" }
func throw(id int, m string) string {
	return member(thrift.STRUCT, id, record(member(thrift.STRING, 1, text(m))))
}

func member(wire thrift.TType, id int, value string) string {
	return string([]byte{byte(wire), 0, byte(id)}) + value
}

func list(wire thrift.TType, items []string) string {
	return string([]byte{byte(wire)}) + i32(len(items)) + strings.Join(items, "")
}

func tableRecord(name string) string {
	format, kind := "IceBerg", "EXTERNAL_TABLE"
	switch name {
	case "acid":
		format = ""
	case "view":
		kind = "MATERIALIZED_VIEW"
	}
	return record(
		member(thrift.STRING, 1, text(name)), member(thrift.STRING, 2, text("sales")),
		member(thrift.STRUCT, 7, record(member(thrift.LIST, 1, list(thrift.STRUCT, []string{record()})))),
		member(thrift.MAP, 9, "\x0b\x0b"+i32(2)+text("table_type")+text(format)+text("metadata_location")+text("/"+name+".json")),
		member(thrift.STRING, 12, text(kind)), member(thrift.I64, 25, i32(0)+i32(7)))
}

// request is a call's arguments, flattened in order.
type request struct {
	texts      []string
	insertOnly bool
}

func (r *request) read(d *decoder) {
	d.fields(func(_ int16, wire thrift.TType) bool {
		switch wire {
		case thrift.STRING:
			r.texts = append(r.texts, d.text())
		case thrift.STRUCT:
			r.read(d)
		case thrift.LIST:
			element, size, _ := d.protocol.ReadListBegin(d.ctx)
			for range size {
				if element == thrift.STRING {
					r.texts = append(r.texts, d.text())
				} else if capability, _ := d.protocol.ReadI32(d.ctx); capability == 2 {
					r.insertOnly = true
				}
			}
		default:
			return false
		}
		return true
	})
}

// metastore has the calls of Hive 4.0.1, and one database.
type metastore struct {
	tables  []string
	batches atomic.Int32
}

func (m *metastore) serve(conn net.Conn) {
	protocol, user := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(conn), nil), ""
	for {
		method, _, sequence, err := protocol.ReadMessageBegin(context.Background())
		if err != nil {
			return
		}
		var r request
		if r.read(&decoder{ctx: context.Background(), protocol: protocol}); method == "set_ugi" {
			user = strings.Join(r.texts, " ")
		}
		kind, body := thrift.REPLY, m.answer(method, r, user)
		if body == "" {
			kind, body = thrift.EXCEPTION, member(thrift.I32, 2, i32(thrift.UNKNOWN_METHOD))
		}
		fmt.Fprint(conn, i32(0x80010000|int(kind))+text(method)+i32(int(sequence))+record(body))
	}
}

func (m *metastore) answer(method string, r request, user string) string {
	const denied = "java.security.AccessControlException: Permission denied"
	success := func(wire thrift.TType, value string) string {
		return member(thrift.STRUCT, 0, record(member(wire, 1, value)))
	}
	each := func(names []string, spell func(string) string) (items []string) {
		for _, name := range names {
			items = append(items, spell(name))
		}
		return items
	}
	switch method {
	case "set_ugi":
		return member(thrift.LIST, 0, list(thrift.STRING, nil))
	case "get_database":
		if user == "guest a b" {
			return throw(2, denied)
		} else if r.texts[0] != "sales" {
			return throw(1, "no such database")
		}
		return success(thrift.STRING, text("sales"))
	case "get_all_tables":
		if user == "guest a b" {
			return throw(1, denied)
		}
		return member(thrift.LIST, 0, list(thrift.STRING, each(m.tables, text)))
	case "get_table_req", "get_table_objects_by_name_req":
		names := r.texts[1:]
		switch {
		case slices.Contains(names, "broken") || slices.Contains(names, "acid") && !r.insertOnly:
			return throw(1, "cannot read the table")
		case method != "get_table_req":
			m.batches.Add(1)
			return success(thrift.LIST, list(thrift.STRUCT, each(names, tableRecord)))
		case !slices.Contains(m.tables, names[0]):
			return throw(2, "no such table")
		}
		return success(thrift.STRUCT, tableRecord(names[0]))
	}
	return ""
}

func listen(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return "thrift://" + listener.Addr().String()
}

func open(t *testing.T, ctx context.Context, uri string, properties storage.Properties) *Catalog {
	t.Helper()
	c, err := Open(ctx, uri, properties)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

var sales = []string{"sales"}

func TestListsInBatches(t *testing.T) {
	m := &metastore{tables: []string{"acid", "view"}}
	for i := range 248 {
		m.tables = append(m.tables, fmt.Sprint("t", i))
	}
	c := open(t, t.Context(), listen(t, m.serve), nil)
	listed, err := c.List(t.Context(), sales)
	require.NoError(t, err)
	assert.Equal(t, entries(m.tables[2:], catalog.Table), listed)
	assert.EqualValues(t, 3, m.batches.Load())

	pointer, err := c.FindTable(t.Context(), sales, "t7", nil)
	require.NoError(t, err)
	assert.Equal(t, "/t7.json", pointer.Location)
	for _, name := range []string{"acid", "view", "missing", "T7"} {
		_, err = c.FindTable(t.Context(), sales, name, nil)
		assert.ErrorIs(t, err, fault.ErrNoEntry, name)
	}
	_, err = c.List(t.Context(), nil)
	assert.True(t, fault.Is(err, fault.Unsupported), "the mock lacks this call: %v", err)
}

func TestBrokenTableSparesItsNeighbours(t *testing.T) {
	c := open(t, t.Context(), listen(t, (&metastore{tables: []string{"acid", "broken", "orders"}}).serve), nil)
	listed, err := c.List(t.Context(), sales)
	require.NoError(t, err)
	assert.Equal(t, entries([]string{"broken", "orders"}, catalog.Table), listed)
	_, err = c.FindTable(t.Context(), sales, "broken", nil)
	assert.ErrorContains(t, err, "cannot read the table")
}

func TestUserWhoMayOnlyLoadTables(t *testing.T) {
	c := open(t, t.Context(), listen(t, (&metastore{tables: []string{"orders"}}).serve), storage.Properties{"ugi": "guest:a,b"})
	require.NoError(t, c.FindNamespace(t.Context(), sales))
	assert.ErrorIs(t, c.FindNamespace(t.Context(), []string{".git"}), fault.ErrNoEntry)
	_, err := c.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	_, err = c.List(t.Context(), sales)
	assert.True(t, fault.Is(err, fault.Denied), err)
}

func TestFailsOverAndReconnects(t *testing.T) {
	var abandoned atomic.Int32
	hangsUp := listen(t, func(net.Conn) { abandoned.Add(1) })
	hangs := listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	connections := make(chan net.Conn, 8)
	works := listen(t, func(conn net.Conn) {
		connections <- conn
		new(metastore).serve(conn)
	})
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	c := open(t, ctx, hangs+","+hangsUp+", "+works, nil)
	tried := abandoned.Load()
	assert.Positive(t, tried)
	require.NoError(t, c.FindNamespace(t.Context(), sales))
	assert.Equal(t, tried, abandoned.Load(), "it stays with the one that works")

	<-connections
	c = open(t, t.Context(), works, nil)
	require.NoError(t, (<-connections).Close())
	assert.NoError(t, c.FindNamespace(t.Context(), sales))
}

func TestBadAnswers(t *testing.T) {
	header := i32(0x80010002) + text("get_database") + i32(1)
	for name, answer := range map[string]string{
		"HTTP":          "HTTP/1.1 400 Bad Request\r\n\r\n",
		"a huge string": header + member(thrift.STRUCT, 0, member(thrift.STRING, 1, i32(1<<31-1))),
		"a huge list":   header + member(thrift.STRUCT, 0, member(thrift.LIST, 5, "\x0c"+i32(1<<31-1))),
		"deep nesting":  header + strings.Repeat(member(thrift.STRUCT, 0, ""), 200),
		"no result":     header + record(),
		"another call":  i32(0x80010002) + text("other") + i32(1) + record(),
	} {
		_, err := Open(t.Context(), listen(t, func(conn net.Conn) {
			fmt.Fprint(conn, answer)
			_, _ = io.Copy(io.Discard, conn)
		}), nil)
		assert.True(t, fault.Is(err, fault.Damaged), "%s: %v", name, err)
		assert.NotEmpty(t, fault.Remedy(err), name)
	}
}
