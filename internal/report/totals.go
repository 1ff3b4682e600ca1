package report

import "bergfs/iceberg"

// totals adds up files as their manifests describe them.
type totals struct {
	Files   int64 `json:"files"`
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
}

func (t *totals) add(entry *iceberg.Entry) {
	t.Files++
	t.Records += entry.Records
	if entry.IsVector() {
		// A deletion vector shares its file with others.
		t.Bytes += entry.Deletes.Length
	} else {
		t.Bytes += entry.Size
	}
}

// contentTotals has totals for each kind of file.
type contentTotals struct {
	Data            totals `json:"data"`
	PositionDeletes totals `json:"position-deletes"`
	EqualityDeletes totals `json:"equality-deletes"`
}

func (c *contentTotals) add(entry *iceberg.Entry) {
	switch entry.Content {
	case iceberg.Data:
		c.Data.add(entry)
	case iceberg.PositionDeletes:
		c.PositionDeletes.add(entry)
	case iceberg.EqualityDeletes:
		c.EqualityDeletes.add(entry)
	}
}
