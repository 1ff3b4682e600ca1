package rows

import (
	"bergfs/iceberg"
)

// ReadOptions say which of a dataset's columns and rows to read. The zero value reads all.
type ReadOptions struct {
	// RowType, if set, is read in place of the schema's columns. They are found by field id.
	RowType *iceberg.Type
	// Filter may be nil. Its columns' Indexes lead into the type that is read.
	Filter *iceberg.Filter
	// Select may be nil. Otherwise only its columns and the filter's are read, and the rows
	// have its shape. Both may name MetadataFields.
	Select *Selection
}

// Reader makes parts and scans of one dataset's tasks.
type Reader struct {
	files *fileOpener
	// rowType is what is read from the files.
	rowType *iceberg.Type
	filter  *iceberg.Filter
	// shape is nil if the rows are handed out as they are read.
	shape *shape
	// metadata has the indexes in rowType of the MetadataFields that it has.
	metadata []int
	// digest covers all of the reader that decides its rows, and is the same on any host.
	digest string
}

// NewReader reads nothing.
func (e *Engine) NewReader(dataset Dataset, options ReadOptions) (*Reader, error) {
	files, err := e.newFileOpener(dataset)
	if err != nil {
		return nil, err
	}
	reader := &Reader{
		files:   files,
		rowType: dataset.RowType(),
		filter:  options.Filter,
		digest:  Digest(RendererVersion, dataset.Schema.Digest, dataset.NameMapping, options.Filter),
	}
	if options.RowType != nil {
		reader.rowType = options.RowType
		reader.digest = Digest(reader.digest, typeDigest(options.RowType))
	}
	if err := reader.narrow(options.Select); err != nil {
		return nil, err
	}
	return reader, nil
}

// Schema is the type of the rows that the reader's parts yield.
func (r *Reader) Schema() *iceberg.Type {
	if r.shape != nil {
		return r.shape.rowType
	}
	return r.rowType
}

func typeDigest(t *iceberg.Type) string {
	values := []any{t.String()}
	for i, field := range t.Fields {
		values = append(values, field.ID, field.Name, field.Required, typeDigest(&t.Fields[i].Type))
	}
	return Digest(values...)
}

// Part returns the rows of one task.
func (r *Reader) Part(task *iceberg.Task) Part { return &taskPart{reader: r, task: task} }

// Workers returns how many tasks like this one are worth reading at once.
func (r *Reader) Workers(sample *iceberg.Entry) int { return r.files.workers(sample) }

// estimate goes by the task's manifest entry.
func (r *Reader) estimate(task *iceberg.Task) Estimate {
	estimate := Estimate{Rows: max(task.Data.Records, 0), Bytes: max(task.Data.Size, 0), Accuracy: Exact}
	if r.filter.InPartition(task.Data.Partition) != nil || task.MayHaveDeletes() {
		estimate.Accuracy = AtMost
	}
	return estimate
}
