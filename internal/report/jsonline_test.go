package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
)

func TestJSONLine(t *testing.T) {
	var l jsonLine
	var text strings.Builder
	l.start()
	l.optionalNumber("absent", iceberg.Absent)
	l.optionalBool("absent", nil)
	optionalNumbers(&l, "absent", []int{})
	l.escapedKey(`a "b"`).string("line\nbreak")
	l.key("id").snapshotID(9007199254740993)
	l.optionalNumber("zero", 0)
	l.optionalBool("no", new(false))
	optionalNumbers(&l, "list", []int{1, 2})
	require.NoError(t, l.end(&text))

	l.start()
	l.key("none").bound(iceberg.Type{}, nil)
	l.key("of an unknown type").bound(iceberg.Type{}, []byte{0xca, 0xfe})
	require.NoError(t, l.end(&text))

	assert.Equal(t, `{"a \"b\"":"line\nbreak","id":"9007199254740993","zero":0,"no":false,"list":[1,2]}
{"none":null,"of an unknown type":"cafe"}
`, text.String())
}
