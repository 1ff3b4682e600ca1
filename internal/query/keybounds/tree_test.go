package keybounds

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
)

func between(lower, upper int64) iceberg.Range {
	return iceberg.Range{Lower: iceberg.IntValue(lower), Upper: iceberg.IntValue(upper), NoNulls: true}
}

func randomBox(random *rand.Rand) box {
	keys := make(box, 2)
	for i := range keys {
		lower := random.Int64N(20)
		keys[i] = between(lower, lower+random.Int64N(12))
		switch random.IntN(10) {
		case 0:
			keys[i] = iceberg.Range{OnlyNulls: true}
		case 1:
			keys[i].Lower = iceberg.Value{}
		case 2:
			keys[i].Upper = iceberg.Value{}
		case 3:
			keys[i].NoNulls = false
		}
	}
	return keys
}

func TestTheTreeFindsWhatTryingEachFileDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		files := make([]*node, 1+random.IntN(60))
		for i := range files {
			files[i] = newFileNode(i, iceberg.Digest{byte(i), byte(random.Uint32())}, randomBox(random))
		}
		tree := newTree(slices.Clone(files), 0)
		for range 20 {
			meeting := search{from: random.IntN(len(files)), keys: randomBox(random), found: noFiles()}
			want := noFiles()
			for _, file := range files[meeting.from:] {
				if file.hull.meets(meeting.keys) {
					want.add(file.files)
				}
			}
			meeting.visit(tree)
			require.Equal(t, want, meeting.found)
		}
	}
}

func TestASearchTriesFewOfManyFiles(t *testing.T) {
	const count = 10_000
	random := rand.New(rand.NewPCG(1, 2))
	files := make([]*node, count)
	for i := range files {
		key := random.Int64N(1000)
		files[i] = newFileNode(i, iceberg.Digest{}, box{between(key, key)})
	}
	meeting := search{from: count / 3, keys: box{between(200, 700)}, found: noFiles()}
	meeting.visit(newTree(files, 0))
	assert.Less(t, meeting.visits, count/10)
}
