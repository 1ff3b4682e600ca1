package avro

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestXZ(t *testing.T) {
	// The longs 0, 1 and 2, through liblzma.
	const stored = "\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3\x01\x00\x02\x00\x02\x04" +
		"\x00\x00\x6f\x67\xf7\x36\x66\x6f\xfb\x38\x00\x01\x1b\x03\x0b\x2f\xb9\x10\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a"
	container, err := openBytes(rawFile(`"long"`, "xz", rawBlock(3, []byte(stored))))
	require.NoError(t, err)
	requireCounting(t, container, 3)

	for _, damaged := range []string{stored[:len(stored)-1], stored[:28] + "\x06" + stored[29:]} {
		_, err = unxz([]byte(damaged), new(Buffers))
		require.Error(t, err)
	}
}
