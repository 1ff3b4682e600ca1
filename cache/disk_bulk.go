package cache

// maxDirectWrites keeps a fast disk busy. A slower disk soon has this many under way,
// and then the page cache takes the rest, so that no caller is held to the disk's pace.
const maxDirectWrites = 4

// PutBulk stores a value of megabytes that is not likely to be read soon, given in
// pieces. Where it can, it sends them straight to the disk, which saves finding pages for
// a copy and pushes nothing out of the page cache. That needs pieces of whole pages.
func (d *Disk) PutBulk(key string, pieces [][]byte) error {
	var size int64
	for _, piece := range pieces {
		size += int64(len(piece))
	}
	w, err := d.create(key, entryFileSize(size))
	if err != nil {
		return err
	}
	defer w.Abort()
	isWritten := w.claim.writeDirectly(pieces, size)
	for _, piece := range pieces {
		if isWritten {
			w.addToSums(piece)
		} else if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	entry, err := w.Commit()
	if err != nil {
		return err
	}
	return entry.Close()
}

// writeDirectly starts a file that has claimed its size, and reports whether that worked.
// If not, an ordinary write will either work or say what is wrong.
func (c *claim) writeDirectly(pieces [][]byte, size int64) bool {
	underWay := c.disk.directWrites.Add(1)
	defer c.disk.directWrites.Add(-1)
	if underWay > maxDirectWrites || writePastPageCache(c.data, pieces) != size {
		return false
	}
	c.written = size
	return true
}
