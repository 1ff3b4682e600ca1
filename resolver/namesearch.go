package resolver

import (
	"bytes"
	"context"
	"path"
	"slices"
	"sync"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/avro"
)

// maxSearchedNames is about where searching a manifest for each name costs as much as decoding it.
const maxSearchedNames = 8

// searchedKey marks a manifest that has been searched for names.
type searchedKey manifestKey

// mayName returns those of some manifests that may list any of some data files, which are
// given by their bare paths. A manifest whose bytes lack their names need not be decoded.
// Each is searched only once: one that is asked about again is worth decoding and keeping.
func (v *Version) mayName(ctx context.Context, manifests []*iceberg.ManifestFile, files map[string]bool) ([]*iceberg.ManifestFile, error) {
	if len(files) > maxSearchedNames {
		return manifests, nil
	}
	var names [][]byte
	for file := range files {
		names = append(names, []byte(path.Base(file)))
	}
	r := v.Files.resolver
	kept, err := eachManifest(ctx, v, manifests, func(ctx context.Context, m *iceberg.ManifestFile) (*iceberg.ManifestFile, error) {
		key := searchedKey(v.manifestKey(m))
		if cache.Get[bool](r.options.Memory, key) != nil {
			return m, nil
		}
		cache.Put(r.options.Memory, key, new(true), 0)
		r.manifestSearches.Add(1)
		mayHold := true
		err := v.Files.withContents(ctx, ManifestOf(m), func(data []byte) error {
			// Whatever may be damaged is left to the decoder, which says so.
			mayHold = int64(len(data)) != m.Length || mayContain(data, names)
			return nil
		})
		if !mayHold {
			return nil, nil
		}
		return m, err
	})
	return slices.DeleteFunc(kept, func(m *iceberg.ManifestFile) bool { return m == nil }), err
}

var searchBuffers = sync.Pool{New: func() any { return new(avro.Buffers) }}

// mayContain is false if an Avro file is sound, and none of its blocks has any of some texts.
func mayContain(data []byte, texts [][]byte) bool {
	container, err := avro.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return true
	}
	buffers := searchBuffers.Get().(*avro.Buffers)
	defer searchBuffers.Put(buffers)
	for offset := container.Start; offset < int64(len(data)); {
		block, err := container.BlockAt(offset)
		if err != nil {
			return true
		}
		records, err := container.Read(block, buffers)
		if err != nil || slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(records, text) }) {
			return true
		}
		offset = block.Next
	}
	return false
}
