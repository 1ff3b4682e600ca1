package testcorpus

import (
	"bytes"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Damage spoils a file.
type Damage func(t *testing.T, path string)

// Rewritten changes the bytes of a file.
func Rewritten(change func(data []byte) []byte) Damage {
	return func(t *testing.T, path string) { Write(t, path, change(ReadFile(t, path))) }
}

func replaced(from, to string) Damage {
	return Rewritten(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(from), []byte(to)) })
}

// Removed deletes a file.
func Removed(t *testing.T, path string) { require.NoError(t, os.Remove(path)) }

// These spoil any kind of file.
var (
	Emptied = Rewritten(func([]byte) []byte { return nil })
	Halved  = Rewritten(func(data []byte) []byte { return data[:len(data)/2] })
	zeroed  = Rewritten(func(data []byte) []byte { return make([]byte, len(data)) })
	// An error page is what a failed download leaves.
	errorPage = Rewritten(func([]byte) []byte { return []byte("<html>403 Forbidden</html>") })
	// Pipe replaces a file with a named pipe. Opening that would wait for a writer.
	Pipe Damage = func(t *testing.T, path string) {
		Removed(t, path)
		require.NoError(t, syscall.Mkfifo(path, 0o644))
	}
)

// MetadataDamage is each way to spoil the metadata file of Orders, by name.
var MetadataDamage = map[string]Damage{
	"empty": Emptied, "truncated": Halved, "zeroed": zeroed, "an error page": errorPage,
	"twice over":               Rewritten(func(data []byte) []byte { return append(data, data...) }),
	"other JSON":               Rewritten(func([]byte) []byte { return []byte(`{"error": "denied"}`) }),
	"broken gzip":              Rewritten(func(data []byte) []byte { return append([]byte{0x1f, 0x8b}, data...) }),
	"a column with no name":    replaced(`"name":"coupon",`, ""),
	"no such current snapshot": replaced(`"current-snapshot-id":5`, `"current-snapshot-id":4`),
	"no such current schema":   replaced(`"current-schema-id":1`, `"current-schema-id":9`),
}

// AvroDamage is each way to spoil a manifest or a list, by name.
var AvroDamage = map[string]Damage{
	"missing": Removed, "empty": Emptied, "cut in the header": Halved, "zeroed": zeroed, "an error page": errorPage, "a pipe": Pipe,
	"cut in a block":        Rewritten(func(data []byte) []byte { return data[:len(data)-40] }),
	"cut by one byte":       Rewritten(func(data []byte) []byte { return data[:len(data)-1] }),
	"cut after the header":  Rewritten(func(data []byte) []byte { return FirstBlocks(data, 0) }),
	"garbage in its blocks": Rewritten(func(data []byte) []byte { copy(data[len(data)-80:], bytes.Repeat([]byte{0xff}, 60)); return data }),
}
