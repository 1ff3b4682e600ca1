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
}

// Reader makes parts and scans of one dataset's tasks.
type Reader struct {
	files   *fileOpener
	rowType *iceberg.Type
	filter  *iceberg.Filter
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
	return reader, nil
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
	if r.filter != nil || task.MayHaveDeletes() {
		estimate.Accuracy = AtMost
	}
	return estimate
}
