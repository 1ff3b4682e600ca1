package avro

// Avro's Java writer ends a block with the first record that takes it to 64,000
// bytes, so a file's last block is rarely this long.
const fullBlockFrom, fullBlockTo = 64_000, 68_000

// LooksCut reports whether the file ends where a truncated one would: right
// after the header, or after a full block. Avro has no trailer to tell for sure.
func (c *Container) LooksCut() bool {
	last := Block{Next: c.Start}
	for last.Next < c.size {
		var err error
		if last, err = c.BlockAt(last.Next); err != nil {
			return true
		}
	}
	if last.Next == c.Start {
		return true
	}
	data, err := c.Read(last, new(Buffers))
	return err != nil || len(data) >= fullBlockFrom && len(data) < fullBlockTo
}
