package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	hamba "github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testalloc"
)

const testSync = "0123456789abcdef"

func longs(numbers ...int64) (data []byte) {
	for _, n := range numbers {
		data = binary.AppendVarint(data, n)
	}
	return data
}

func sized(text string) []byte { return append(longs(int64(len(text))), text...) }

// rawFile lays out by hand what no writer would write.
func rawFile(schema, codec string, blocks ...[]byte) []byte {
	header := slices.Concat([]byte(magic), longs(2), sized("avro.schema"), sized(schema), sized("avro.codec"), sized(codec), longs(0), []byte(testSync))
	return append(header, slices.Concat(blocks...)...)
}

func rawBlock(records int64, stored []byte) []byte {
	return slices.Concat(longs(records, int64(len(stored))), stored, []byte(testSync))
}

// numbersFile has hamba write the longs from 0 to count.
func numbersFile(tb testing.TB, count int, options ...ocf.EncoderFunc) []byte {
	var file bytes.Buffer
	encoder, err := ocf.NewEncoderWithSchema(hamba.NewPrimitiveSchema(hamba.Long, nil), &file, options...)
	require.NoError(tb, err)
	for n := range int64(count) {
		require.NoError(tb, encoder.Encode(n))
	}
	require.NoError(tb, encoder.Close())
	return file.Bytes()
}

func openBytes(data []byte) (*Container, error) { return Open(bytes.NewReader(data), int64(len(data))) }

// skipFile walks a whole file, and counts its records.
func skipFile(data []byte) (records int, err error) {
	c, err := openBytes(data)
	if err != nil {
		return 0, err
	}
	err = c.Each(func(d *Decoder) error {
		d.Skip(c.Schema)
		records++
		return nil
	})
	return records, err
}

func mustType(tb testing.TB, schema string) *Type {
	parsed, err := parseSchema([]byte(schema))
	require.NoError(tb, err)
	return parsed
}

// doublingSchema is a record that expands to 2^levels leaves. Extra goes into
// each field.
func doublingSchema(levels int, extra string) string {
	schema := `{"type":"record","name":"r0","fields":[]}`
	for level := 1; level <= levels; level++ {
		schema = fmt.Sprintf(`{"type":"record","name":"r%d","fields":[{"name":"a","type":%s%s},{"name":"b","type":"r%d"%s}]}`,
			level, schema, extra, level-1, extra)
	}
	return schema
}

// hangAfter is hundreds of times what any case here needs.
const hangAfter = 20 * time.Second

// allocatedBy returns how many bytes some work allocates, and fails if it hangs.
func allocatedBy(t *testing.T, work func()) int {
	allocated := make(chan int, 1)
	go func() { allocated <- testalloc.Bytes(work) }()
	select {
	case bytes := <-allocated:
		return bytes
	case <-time.After(hangAfter):
		t.Fatal("it hangs")
	}
	return 0
}
