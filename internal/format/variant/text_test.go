package variant

import (
	"slices"
	"strings"
	"testing"

	reference "github.com/parquet-go/parquet-go/variant"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWithValidTextReplacesEachBadByte(t *testing.T) {
	document := func(bad string) map[string]any {
		return map[string]any{
			"short":  "a" + bad + bad,
			"list":   []any{strings.Repeat("é"+bad, 100), int64(-1), map[string]any{"k" + bad: bad}},
			"binary": []byte{0xff},
			// This name comes before the next while it is invalid, and after it once repaired.
			bad: true,
			"é": nil,
		}
	}
	// The library may refuse invalid text, so the bad bytes are put in afterwards.
	metadata, value, err := reference.Marshal(document("~"))
	require.NoError(t, err)
	metadata = []byte(strings.ReplaceAll(string(metadata), "~", "\x80"))
	value = []byte(strings.ReplaceAll(string(value), "~", "\x80"))

	metadata, value, err = Split(WithValidText(slices.Concat(metadata, value)))
	require.NoError(t, err)
	got, err := reference.Unmarshal(metadata, value)
	require.NoError(t, err)
	assert.Equal(t, document("\uFFFD"), got)
}

func TestWithValidTextLeavesOtherVariantsAlone(t *testing.T) {
	for encoded := range spellings {
		data := unhex(t, encoded)
		for end := range len(data) + 1 {
			assert.Equal(t, data[:end], WithValidText(data[:end]), encoded)
		}
	}
	for name, encoded := range map[string]string{
		"names that would collide": "01 02 000102 feff" + "02 02 0001 000102 0408",
		"an unknown type":          noNames + "03 02 000203 05ff fc",
		"values that share bytes":  noNames + "03 03 00000004 0dffffff",
	} {
		assert.Equal(t, unhex(t, encoded), WithValidText(unhex(t, encoded)), name)
	}
}
