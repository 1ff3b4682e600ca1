package hive

import (
	"context"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
)

// The numbers below are the field ids of hive_metastore.thrift.

// insertOnlyTables is a capability without which Hive 3 fails a whole batch that
// holds such a table.
const insertOnlyTables = 2

var capabilities = field{3, []field{{1, []int32{insertOnlyTables}}}}

type table struct{ name, database, kind, format, location string }

func (t table) isIceberg() bool {
	return strings.EqualFold(t.format, "iceberg") && !strings.HasSuffix(t.kind, "_VIEW")
}

func (d *decoder) table() (t table) {
	d.fields(func(id int16, wire thrift.TType) bool {
		switch {
		case id == 1 && wire == thrift.STRING:
			t.name = d.text()
		case id == 2 && wire == thrift.STRING:
			t.database = d.text()
		case id == 12 && wire == thrift.STRING:
			t.kind = d.text()
		case id == 9 && wire == thrift.MAP:
			d.pairs(func(key, value string) {
				switch key {
				case "table_type":
					t.format = value
				case "metadata_location":
					t.location = value
				}
			})
		default:
			return false
		}
		return true
	})
	return t
}

func (p *pool) getDatabase(ctx context.Context, database string) (name string, err error) {
	err = p.call(ctx, getDatabaseCall(p.qualify(database), &name))
	return name, err
}

func getDatabaseCall(database string, name *string) methodCall {
	return methodCall{
		method: "get_database", args: []field{{id: 1, value: database}}, missing: 1, returns: thrift.STRUCT,
		read: func(d *decoder) { d.field(1, thrift.STRING, func() { *name = d.text() }) },
	}
}

// getTable uses get_table_req, as Hive 4.0.1 removed get_table.
func (p *pool) getTable(ctx context.Context, database, name string) (t table, err error) {
	err = p.call(ctx, methodCall{
		method: "get_table_req", args: p.tablesRequest(database, name), missing: 2, returns: thrift.STRUCT,
		read: func(d *decoder) { d.field(1, thrift.STRUCT, func() { t = d.table() }) },
	})
	return t, err
}

func (p *pool) getIcebergNames(ctx context.Context, database string, names []string) (tables []string, err error) {
	err = p.call(ctx, methodCall{
		method: "get_table_objects_by_name_req", args: p.tablesRequest(database, names),
		missing: 3, returns: thrift.STRUCT,
		read: func(d *decoder) {
			tables = nil
			d.field(1, thrift.LIST, func() {
				d.list(thrift.STRUCT, func() {
					if t := d.table(); t.isIceberg() {
						tables = append(tables, t.name)
					}
				})
			})
		},
	})
	return tables, err
}

func (p *pool) getNames(ctx context.Context, method string, args ...field) (names []string, err error) {
	err = p.call(ctx, methodCall{method: method, args: args, returns: thrift.LIST, read: func(d *decoder) { names = d.texts() }})
	if err != nil {
		return nil, err
	}
	return names, nil
}

// setUGI tells the metastore whom to act as.
func setUGI(ugi string) methodCall {
	user, groups, _ := strings.Cut(ugi, ":")
	split := strings.FieldsFunc(groups, func(c rune) bool { return c == ',' || c == ':' })
	return methodCall{
		method: "set_ugi", args: []field{{1, user}, {2, split}}, returns: thrift.LIST,
		read: func(d *decoder) { d.skip(thrift.LIST) },
	}
}
