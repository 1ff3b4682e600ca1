package cache

const (
	// maxDirectWrites keeps a fast disk busy. A slower disk soon has this many under way,
	// and then the page cache takes the rest, so that no caller is held to the disk's pace.
	maxDirectWrites = 4
	// minDirectRead is what the kernel reads ahead by default. Shorter reads need that help.
	minDirectRead = 128 << 10
)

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

// ReadBulk fills p from such a value. A long read of whole chunks into whole pages comes
// straight from the disk: it is for the kernel or for read-ahead, which keep the bytes themselves.
func (d *Disk) ReadBulk(key string, p []byte, offset int64) error {
	entry, err := d.Open(key)
	if err != nil {
		return err
	}
	defer entry.Close()
	isWholeChunks := offset%chunkSize == 0 && len(p)%chunkSize == 0
	isWithinValue := offset >= 0 && offset <= entry.size-int64(len(p))
	if isWholeChunks && isWithinValue && len(p) >= minDirectRead && entry.readDirectly(p, offset) {
		return nil
	}
	_, err = entry.ReadAt(p, offset)
	return err
}

// readDirectly reports whether it filled p with sound chunks. Nobody else may be using the entry.
func (e *Entry) readDirectly(p []byte, offset int64) bool {
	return readPastPageCache(e.file, p, offset) == len(p) && sumsMatch(p, e.sums[offset/chunkSize*sumSize:])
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
