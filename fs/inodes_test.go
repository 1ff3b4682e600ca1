package fs

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// longLinks has a link with a long target under every name.
type longLinks struct {
	nodes.Place
	length int
}

func (longLinks) List(context.Context) (nodes.Listing, error) { return nodes.Listing{}, nil }

func (d longLinks) Lookup(_ context.Context, name string) (nodes.Node, error) {
	return &nodes.Link{Place: nodes.Place{ID: xxhash.Sum64String(name)}, Target: strings.Repeat("x", d.length)}, nil
}

func TestInodesAreChargedByTheirBytes(t *testing.T) {
	const limit, length = 1 << 20, 100 << 10
	tree := vfs.New(longLinks{length: length}, vfs.Options{})
	table := newInodeTable(tree, Options{MaxInodeBytes: limit})
	for i := range 100 {
		item, err := tree.Find(t.Context(), tree.Root(), fmt.Sprint(i))
		require.NoError(t, err)
		_, isCrowded := table.add(table.root, item)
		if isCrowded {
			for _, in := range table.surplus() {
				table.forget(in.number, 1)
			}
		}
		require.LessOrEqual(t, (table.count()-1)*length, int64(limit))
	}
	assert.Greater(t, table.count(), int64(limit/length/2))
	for _, in := range table.newestFirst() {
		table.forget(in.number, 1)
	}
	assert.Zero(t, table.bytes())
}

func TestSharedDefinitionsAreChargedOnce(t *testing.T) {
	const schemaBytes = 1 << 20
	weight := nodes.Weight{Definitions: &iceberg.Definitions{Schemas: []*iceberg.Schema{{JSON: make([]byte, schemaBytes)}}}}
	var held ledger
	held.add(weight)
	first := held.bytes
	assert.Greater(t, first, int64(schemaBytes))
	held.add(weight)
	assert.Equal(t, first+inodeBytes, held.bytes)
	held.remove(weight)
	assert.Equal(t, first, held.bytes)
	held.remove(weight)
	assert.Zero(t, held.bytes)
}
