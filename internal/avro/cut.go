package avro

import "slices"

// Writers end a block at a count of records, as Go's do, or with the record that
// takes it past a size, as Java's and Python's do. A file's last block is rarely full.
const fullBlockRecords, fullBlockSlack = 100, 2000

var fullBlockSizes = []int{16_000, 64_000}

// LooksCut reports whether the file ends where a truncated one would: right
// after the header, or after a full block. Avro has no trailer to tell for sure.
func (c *Container) LooksCut() bool {
	var before Block
	last := Block{Next: c.Start}
	for last.Next < c.size {
		next, err := c.BlockAt(last.Next)
		if err != nil {
			return true
		}
		before, last = last, next
	}
	if last.Records == before.Records || last.Records == fullBlockRecords {
		return true
	}
	data, err := c.Read(last, new(Buffers))
	return err != nil || slices.ContainsFunc(fullBlockSizes, func(full int) bool {
		return len(data) >= full && len(data) < full+fullBlockSlack
	})
}
