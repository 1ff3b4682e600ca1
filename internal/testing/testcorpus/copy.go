package testcorpus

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
)

// Copy is a table of the corpus in a warehouse of the test's own.
type Copy struct {
	T *testing.T
	// Dir is the table's directory in Warehouse.
	Warehouse, Dir string
	Answer         Answer
}

// CopyOf copies a table, and some neighbours.
func CopyOf(t *testing.T, table string, neighbours ...string) *Copy {
	warehouse, err := filepath.EvalSymlinks(CopyTables(t, append(neighbours, table)...))
	require.NoError(t, err)
	return &Copy{T: t, Warehouse: warehouse, Dir: warehouse + "/" + table, Answer: AnswerFor(t, table)}
}

// Glob returns the paths in the table that match a pattern.
func (c *Copy) Glob(pattern string) []string {
	paths, err := filepath.Glob(c.Dir + "/" + pattern)
	require.NoError(c.T, err)
	return paths
}

// Locate returns the copy of a recorded path.
func (c *Copy) Locate(recorded string) string {
	return strings.Replace(recorded, Bucket, c.Warehouse, 1)
}

// MetadataFile returns the file that was current when the table was copied.
func (c *Copy) MetadataFile() string { return c.Dir + "/" + c.Answer.Metadata }

// ManifestList returns a snapshot's manifest list.
func (c *Copy) ManifestList(snapshot string) string {
	return Only(c.T, c.Dir+"/metadata/snap-"+snapshot+"-*.avro")
}

// Manifest returns the data manifest that a snapshot added.
func (c *Copy) Manifest(snapshot string) string {
	return c.Locate(ReadAvro(c.T, c.ManifestList(snapshot))[0]["manifest_path"].(string))
}

// DataFile returns the first data file that a snapshot added.
func (c *Copy) DataFile(snapshot string) string {
	return c.Locate(ReadAvro(c.T, c.Manifest(snapshot))[0]["data_file"].(Object)["file_path"].(string))
}

// Commit adds a metadata file: the last one, with changes.
func (c *Copy) Commit(edit func(metadata Object)) string {
	files := c.Glob("metadata/*.metadata.json")
	metadata := ReadObject(c.T, files[len(files)-1])
	edit(metadata)
	path := fmt.Sprintf("%s/metadata/%05d-edited.metadata.json", c.Dir, len(files))
	WriteObject(c.T, path, metadata)
	return path
}

// Rewind takes the table back to one of its metadata files. The function that it
// returns commits the next again.
func (c *Copy) Rewind(version int) (commitNext func()) {
	later, aside := c.Glob("metadata/*.metadata.json")[version+1:], c.T.TempDir()
	for _, path := range later {
		require.NoError(c.T, os.Rename(path, filepath.Join(aside, filepath.Base(path))))
	}
	return func() {
		require.NoError(c.T, os.Rename(filepath.Join(aside, filepath.Base(later[0])), later[0]))
		later = later[1:]
	}
}

// RecordAs rewrites the start of every path that the table's files record.
func (c *Copy) RecordAs(from, to string) {
	for _, path := range c.Glob("metadata/*.json") {
		Write(c.T, path, bytes.ReplaceAll(ReadFile(c.T, path), []byte(from), []byte(to)))
	}
	for _, path := range c.Glob("metadata/*.avro") {
		EditAvro(c.T, path, func(record Object) {
			key := "manifest_path"
			if file, ok := record["data_file"].(Object); ok {
				record, key = file, "file_path"
			}
			record[key] = strings.Replace(record[key].(string), from, to, 1)
		})
	}
}

// Write replaces a file in one step, as writers do.
func Write(t *testing.T, path string, data []byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	unfinished := filepath.Join(filepath.Dir(path), ".unfinished")
	require.NoError(t, os.WriteFile(unfinished, data, 0o644))
	require.NoError(t, os.Rename(unfinished, path))
}

// WriteObject is Write for JSON.
func WriteObject(t *testing.T, path string, value Object) {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	Write(t, path, text)
}

func decodeAvro(t *testing.T, path string) (records []Object, header map[string][]byte) {
	t.Helper()
	decoder, err := ocf.NewDecoder(bytes.NewReader(ReadFile(t, path)), ocf.WithDecoderSchemaCache(new(avro.SchemaCache)))
	require.NoError(t, err, path)
	for decoder.HasNext() {
		var record Object
		require.NoError(t, decoder.Decode(&record))
		records = append(records, record)
	}
	require.NoError(t, decoder.Error())
	return records, decoder.Metadata()
}

// ReadAvro returns the records of a file, as another Avro reader finds them.
func ReadAvro(t *testing.T, path string) []Object {
	t.Helper()
	records, _ := decodeAvro(t, path)
	return records
}

// EditAvro writes a file again, with each record in a block of its own.
func EditAvro(t *testing.T, path string, edit func(record Object)) {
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
	Write(t, path, file.Bytes())
}

// FirstBlocks returns a valid Avro file with only the header and some blocks.
func FirstBlocks(file []byte, blocks int) []byte {
	const markerBytes = 16
	return bytes.Join(bytes.SplitAfter(file, file[len(file)-markerBytes:])[:1+blocks], nil)
}

// Only returns the one match of a pattern.
func Only(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.Len(t, paths, 1, pattern)
	return paths[0]
}

// ReadObject returns the JSON object in a file.
func ReadObject(t *testing.T, path string) Object {
	t.Helper()
	return Parse(t, ReadFile(t, path)).(Object)
}
