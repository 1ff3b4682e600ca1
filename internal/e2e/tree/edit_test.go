package tree

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

// copied is a table of the corpus in a warehouse of the test's own.
type copied struct {
	t              *testing.T
	warehouse, dir string
	answer         e2e.Answer
}

// copyOf copies a table, and some neighbours.
func copyOf(t *testing.T, table string, neighbours ...string) *copied {
	warehouse, err := filepath.EvalSymlinks(e2e.CopyTables(t, append(neighbours, table)...))
	require.NoError(t, err)
	return &copied{t, warehouse, warehouse + "/" + table, e2e.AnswerFor(t, table)}
}

func (c *copied) glob(pattern string) []string {
	paths, err := filepath.Glob(c.dir + "/" + pattern)
	require.NoError(c.t, err)
	return paths
}

// locate returns the copy of a recorded path.
func (c *copied) locate(recorded string) string {
	return strings.Replace(recorded, bucket, c.warehouse, 1)
}

func (c *copied) metadataFile() string { return c.dir + "/" + c.answer.Metadata }

func (c *copied) manifestList(snapshot string) string {
	return only(c.t, c.dir+"/metadata/snap-"+snapshot+"-*.avro")
}

// manifest returns the data manifest that a snapshot added.
func (c *copied) manifest(snapshot string) string {
	return c.locate(readAvro(c.t, c.manifestList(snapshot))[0]["manifest_path"].(string))
}

func (c *copied) dataFile(snapshot string) string {
	return c.locate(readAvro(c.t, c.manifest(snapshot))[0]["data_file"].(object)["file_path"].(string))
}

// commit adds a metadata file: the last one, with changes.
func (c *copied) commit(edit func(metadata object)) string {
	files := c.glob("metadata/*.metadata.json")
	metadata := readObject(c.t, files[len(files)-1])
	edit(metadata)
	path := fmt.Sprintf("%s/metadata/%05d-edited.metadata.json", c.dir, len(files))
	writeObject(c.t, path, metadata)
	return path
}

// rewind takes the table back to one of its metadata files. The function that it
// returns commits the next again.
func (c *copied) rewind(version int) (commitNext func()) {
	later, aside := c.glob("metadata/*.metadata.json")[version+1:], c.t.TempDir()
	for _, path := range later {
		require.NoError(c.t, os.Rename(path, filepath.Join(aside, filepath.Base(path))))
	}
	return func() {
		require.NoError(c.t, os.Rename(filepath.Join(aside, filepath.Base(later[0])), later[0]))
		later = later[1:]
	}
}

// recordAs rewrites the start of every path that the table's files record.
func (c *copied) recordAs(from, to string) {
	for _, path := range c.glob("metadata/*.json") {
		write(c.t, path, bytes.ReplaceAll(e2e.Read(c.t, path), []byte(from), []byte(to)))
	}
	for _, path := range c.glob("metadata/*.avro") {
		editAvro(c.t, path, func(record object) {
			key := "manifest_path"
			if file, ok := record["data_file"].(object); ok {
				record, key = file, "file_path"
			}
			record[key] = strings.Replace(record[key].(string), from, to, 1)
		})
	}
}

// write replaces a file in one step, as writers do.
func write(t *testing.T, path string, data []byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	unfinished := filepath.Join(filepath.Dir(path), ".unfinished")
	require.NoError(t, os.WriteFile(unfinished, data, 0o644))
	require.NoError(t, os.Rename(unfinished, path))
}

func writeObject(t *testing.T, path string, value object) {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	write(t, path, text)
}

func decodeAvro(t *testing.T, path string) (records []object, header map[string][]byte) {
	t.Helper()
	decoder, err := ocf.NewDecoder(bytes.NewReader(e2e.Read(t, path)), ocf.WithDecoderSchemaCache(new(avro.SchemaCache)))
	require.NoError(t, err, path)
	for decoder.HasNext() {
		var record object
		require.NoError(t, decoder.Decode(&record))
		records = append(records, record)
	}
	require.NoError(t, decoder.Error())
	return records, decoder.Metadata()
}

func readAvro(t *testing.T, path string) []object {
	t.Helper()
	records, _ := decodeAvro(t, path)
	return records
}

// editAvro writes a file again, with each record in a block of its own.
func editAvro(t *testing.T, path string, edit func(record object)) {
	t.Helper()
	records, header := decodeAvro(t, path)
	schema := header["avro.schema"]
	var file bytes.Buffer
	encoder, err := ocf.NewEncoder(string(schema), &file, ocf.WithMetadata(header), ocf.WithBlockLength(1), ocf.WithCodec(ocf.Deflate),
		ocf.WithEncoderSchemaCache(new(avro.SchemaCache)), ocf.WithSchemaMarshaler(func(avro.Schema) ([]byte, error) { return schema, nil }))
	require.NoError(t, err)
	for _, record := range records {
		edit(record)
		require.NoError(t, encoder.Encode(record))
	}
	require.NoError(t, encoder.Close())
	write(t, path, file.Bytes())
}

// firstBlocks returns a valid Avro file with only the header and some blocks.
func firstBlocks(file []byte, blocks int) []byte {
	const markerBytes = 16
	return bytes.Join(bytes.SplitAfter(file, file[len(file)-markerBytes:])[:1+blocks], nil)
}
