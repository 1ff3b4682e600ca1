package variant

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testalloc"
)

const (
	// loweredLimit stands in for a limit that is reached only by holding that much.
	loweredLimit = 1 << 20
	// smallCost is what a refusal may allocate.
	smallCost = 8 << 20
)

func longValue(t *testing.T, id byte, data []byte) []byte {
	return append(appendNumber(append(unhex(t, noNames), id<<2), len(data), 4), data...)
}

// repeatedName is an array of objects, each with one null under the same long name.
func repeatedName(name []byte, count int) []byte {
	object := []byte{basicObject, 1, 0, 0, 1, typeNull}
	metadata := appendNumber([]byte{version | 3<<6, 1, 0, 0, 0, 0, 0, 0, 0}, len(name), 4)
	head := []byte{0x07, byte(count)}
	for i := range count + 1 {
		head = appendNumber(head, i*len(object), 2)
	}
	return slices.Concat(metadata, name, head, bytes.Repeat(object, count))
}

func TestVariantsPastALimitAreRefusedCheaply(t *testing.T) {
	const tooLong = "longer than 1 MiB as JSON"
	// Each is spelled in 40 bytes.
	decimal := append([]byte{typeDecimal16 << 2, maxScale}, bytes.Repeat([]byte{1}, 16)...)
	const decimals = 100_000
	array := appendNumber(append(unhex(t, noNames), 0x1f), decimals, 4)
	for i := range decimals + 1 {
		array = appendNumber(array, i*len(decimal), 4)
	}
	for name, test := range map[string]struct {
		data    []byte
		kind    fault.Kind
		message string
	}{
		"depth":          {nest(t, maxDepth+1, 0x07, 1, 0, 0), fault.Unsupported, "more than 1000 deep"},
		"many numbers":   {append(array, bytes.Repeat(decimal, decimals)...), fault.TooLarge, tooLong},
		"repeated name":  {repeatedName(bytes.Repeat([]byte("n"), 100_000), 200), fault.TooLarge, tooLong},
		"escaped name":   {repeatedName(make([]byte, loweredLimit-100), 1), fault.TooLarge, tooLong},
		"escaped string": {longValue(t, typeString, make([]byte, loweredLimit-100)), fault.TooLarge, tooLong},
		"binary":         {longValue(t, typeBinary, make([]byte, 5*loweredLimit)), fault.TooLarge, tooLong},
		"last byte":      {longValue(t, typeString, bytes.Repeat([]byte("x"), loweredLimit-1)), fault.TooLarge, tooLong},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			assert.Less(t, testalloc.Bytes(func() { _, err = appendJSONWithin(nil, test.data, loweredLimit) }), smallCost)
			assert.ErrorContains(t, err, test.message)
			assert.Equal(t, test.kind, fault.KindOf(err))
		})
	}
}

func TestVariantsAtALimitAreSpelled(t *testing.T) {
	_, err := AppendJSON(nil, nest(t, maxDepth, 0x07, 1, 0, 0))
	require.NoError(t, err)

	euros := strings.Repeat("€", 10_000)
	text, err := appendJSONWithin([]byte("x"), longValue(t, typeString, []byte(euros)), len(euros)+2)
	require.NoError(t, err)
	assert.Equal(t, `x"`+euros+`"`, string(text))
}
