package feeds

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"runtime"

	"bergfs/iceberg"
	"bergfs/internal/parallel"
)

// manifest is the contents of manifest.json.
type manifest struct {
	// From is set for changes.
	From       string `json:"from-snapshot-id,omitempty"`
	SnapshotID string `json:"snapshot-id"`
	// CommittedAt is nil for the empty table.
	CommittedAt *string        `json:"committed-at"`
	Files       []manifestFile `json:"files"`
}

type manifestFile struct {
	Name string `json:"name"`
	totals
}

func (d *Delivery) manifest(ctx context.Context) (*manifest, error) {
	files, err := d.Files(ctx)
	if err != nil {
		return nil, err
	}
	m := &manifest{SnapshotID: d.to.SnapshotName(), Files: make([]manifestFile, len(files))}
	if d.from != nil {
		m.From = d.from.SnapshotName()
	}
	if d.to.Snapshot != nil {
		m.CommittedAt = new(d.to.Snapshot.Time().Format(iceberg.TimeLayout))
	}
	return m, parallel.Each(ctx, len(files), runtime.GOMAXPROCS(0), func(ctx context.Context, i int) error {
		found, err := files[i].totals(ctx)
		if err != nil {
			return err
		}
		m.Files[i] = manifestFile{Name: files[i].Name, totals: *found}
		return nil
	})
}

func (m *manifest) write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(m)
}

// WriteManifest writes manifest.json.
func (d *Delivery) WriteManifest(ctx context.Context, w io.Writer) error {
	m, err := d.manifest(ctx)
	if err != nil {
		return err
	}
	return m.write(w)
}

// WriteSums writes SHA256SUMS. No name has a character that sha256sum would escape.
func (d *Delivery) WriteSums(ctx context.Context, w io.Writer) error {
	m, err := d.manifest(ctx)
	if err != nil {
		return err
	}
	for _, file := range m.Files {
		if _, err := fmt.Fprintf(w, "%s  %s\n", file.SHA256, file.Name); err != nil {
			return err
		}
	}
	if len(m.Files) > 0 {
		return nil
	}
	// sha256sum -c fails on an empty list, so the manifest stands in.
	hash := sha256.New()
	if err := m.write(hash); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%x  %s\n", hash.Sum(nil), ManifestName)
	return err
}
