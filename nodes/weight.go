package nodes

import (
	"bergfs/iceberg"
	"bergfs/internal/query"
	"bergfs/resolver"
)

// These are about what values take beside their text.
const (
	nodeBytes      = 160
	versionBytes   = 700
	partitionBytes = 200
	filterBytes    = 200
	valueBytes     = 64
	stepBytes      = 32
	// patternBytes is for each byte of a pattern, once that is compiled.
	patternBytes = 200
	// schemaBytesPerByte is for each byte of a schema's JSON, which is kept too.
	schemaBytesPerByte = 6
)

// Weight is the memory that a node keeps alive, beyond what its directory does.
type Weight struct {
	Bytes int64
	// Definitions may be nil. Many nodes keep the same, so they should be counted once.
	Definitions *iceberg.Definitions
}

// DefinitionsBytes returns what the weight's Definitions take.
func (w Weight) DefinitionsBytes() int64 {
	bytes := nodeBytes * len(w.Definitions.Specs)
	for _, schema := range w.Definitions.Schemas {
		bytes += schemaBytesPerByte * len(schema.JSON)
	}
	return int64(bytes)
}

// WeightOf estimates from the sizes of what a node holds.
func WeightOf(node Node) Weight {
	var weight Weight
	switch node := node.(type) {
	case *smallDir:
		weight = weightOfMembers(node.contents)
	case *Link:
		weight.add(len(node.Target))
	case *textFile:
		weight.add(cap(node.contents))
	case *storedFile:
		weight.add(len(node.file.Path))
	case *contentFile:
		weight.add(len(node.file.Path))
	case *dataFile:
		partition := node.entry.Partition
		weight.add(len(node.entry.Path) + partitionBytes + 2*len(partition.Key) + valueBytes*len(partition.Values))
	}
	weight.add(nodeBytes)
	return weight
}

func weightOfMembers(contents memberSet) Weight {
	var weight Weight
	switch contents := contents.(type) {
	case *snapshotContents:
		weight.addVersion(contents.version)
	case *rowsView:
		weight.addVersion(contents.version)
		weight.addSpec(contents.spec)
	case *changesView:
		weight.addSpec(contents.spec)
	case *undoView:
		weight.addSnapshot(contents.reversal.Bad.From)
		weight.addSnapshot(contents.reversal.Bad.To)
		weight.addTrail(contents.reversal.Later)
	case *comparison:
		weight.addVersion(contents.Left)
		weight.addVersion(contents.Right)
		for _, step := range contents.route.heldSteps() {
			weight.add(stepBytes)
			weight.addSnapshot(step.Commit())
		}
	}
	return weight
}

func (w *Weight) add(bytes int) { w.Bytes += int64(bytes) }

func (w *Weight) addVersion(version *resolver.Version) {
	w.Definitions = version.Definitions
	w.add(versionBytes + len(version.NameMapping))
	w.addSnapshot(version.Snapshot)
}

func (w *Weight) addSnapshot(snapshot *iceberg.Snapshot) {
	if snapshot == nil {
		return
	}
	w.add(nodeBytes + len(snapshot.StoredSummary) + len(snapshot.ManifestList))
	for _, path := range snapshot.Manifests {
		w.add(len(path))
	}
}

func (w *Weight) addSpec(spec query.Spec) {
	w.addFilter(spec.Filter)
	w.add(valueBytes * len(spec.Order))
	if spec.Blame != nil {
		w.addTrail(spec.Blame.Trail)
	}
	if spec.Select != nil {
		w.add(valueBytes * len(spec.Select.Picks))
	}
}

func (w *Weight) addFilter(filter *iceberg.Filter) {
	if filter == nil {
		return
	}
	w.add(filterBytes)
	for _, value := range filter.Values {
		w.add(valueBytes + len(value.Bytes))
	}
	if filter.Pattern != nil {
		w.add(patternBytes * len(filter.Pattern.String()))
	}
	for _, child := range filter.Children {
		w.addFilter(child)
	}
}
