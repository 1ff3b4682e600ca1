// Package report writes the files that describe a table: log.txt, summary.json,
// source.json, the JSON lines and the decoded manifests. They come from metadata, so
// none opens a data file. It also writes status.json.
package report

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"bergfs/iceberg"
)

// snapshotID is a string in JSON, because jq 1.6 and JavaScript round large numbers.
type snapshotID int64

func (id snapshotID) MarshalText() ([]byte, error) {
	return strconv.AppendInt(nil, int64(id), 10), nil
}

func parentID(snapshot *iceberg.Snapshot) *snapshotID { return (*snapshotID)(snapshot.ParentID) }

func committedAt(snapshot *iceberg.Snapshot) string {
	return snapshot.Time().Format(iceberg.TimeLayout)
}

// newEncoder returns an encoder that writes each value on a line of its own.
func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func writeJSON(w io.Writer, value any) error {
	encoder := newEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// Indented writes a JSON text, and changes nothing but the space between its tokens.
func Indented(w io.Writer, text []byte) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, text, "", "  "); err != nil {
		return err
	}
	indented.WriteByte('\n')
	_, err := indented.WriteTo(w)
	return err
}
