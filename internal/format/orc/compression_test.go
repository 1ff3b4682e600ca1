package orc

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
)

func TestLZOFromJava(t *testing.T) {
	var want []string
	for row := range 1000 {
		want = append(want, fmt.Sprint("line ", row%300, strings.Repeat("x", row%70)))
	}
	got, err := values(t, fixture(t, "lzo"), 0, iceberg.Type{Kind: iceberg.String})
	require.NoError(t, err)
	assert.Equal(t, want, strings.Split(got, "|"))
}

func TestBrotliChunks(t *testing.T) {
	plain := bytes.Repeat([]byte("ash and elm "), 100)
	var chunk bytes.Buffer
	writer := brotli.NewWriter(&chunk)
	_, err := writer.Write(plain)
	require.NoError(t, err)
	require.NoError(t, writer.Close())

	in := newInflater(compression{codec: codecBrotli, chunkBytes: len(plain)})
	defer in.release()
	got, err := in.inflate(chunk.Bytes())
	require.NoError(t, err)
	assert.Equal(t, plain, got)

	_, err = in.inflate(chunk.Bytes()[:chunk.Len()-2])
	require.Error(t, err)

	in.chunkBytes--
	_, err = in.inflate(chunk.Bytes())
	assert.ErrorIs(t, err, errChunkTooLarge)
}
