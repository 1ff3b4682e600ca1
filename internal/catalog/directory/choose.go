package directory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	// maxRivals bounds the reading in a directory full of failed commits.
	maxRivals = 64
	// Numbers from here up are clock readings, so their gaps mean nothing.
	firstClockNumber = 1_000_000_000

	guessWarning = "without a catalog or a version hint this is a guess, as a failed commit can leave a file behind; " +
		"to be sure, mount the catalog or the metadata file itself"
)

// rival is a file that may be the current one.
type rival struct {
	metadataFile
	iceberg.Header
}

// chooseFromListing takes the file with the highest number. Only if the numbers
// show a tie or a restart does it read files to decide.
func (c *Catalog) chooseFromListing(ctx context.Context, dir, whyNoHint string) (*catalog.Pointer, error) {
	files, err := c.listFiles(ctx, dir)
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, fault.ErrNoEntry
	}
	rivals, err := c.readRivals(ctx, dir, chainEnds(files))
	if err != nil {
		return nil, err
	}
	chosen, reason, warnings := files[0], "it has the highest version number", []string{guessWarning}
	if len(rivals) > 1 {
		winner := lastOfNewestTable(rivals)
		chosen = winner.metadataFile
		for _, other := range rivals {
			switch {
			case other.UUID != winner.UUID:
				reason = "it has the highest version number of the table that was updated last"
				warnings = append(warnings, fmt.Sprintf("%s belongs to another table, %s, which was probably dropped", other.name, other.UUID))
			case other.number == winner.number && other.name != winner.name:
				warnings = append(warnings, fmt.Sprintf("%s has the same number and is older; one of the two is a failed commit", other.name))
			}
		}
	}
	return c.pointTo(ctx, storage.Join(dir, chosen.name), whyNoHint+", and "+reason, warnings...)
}

// lastOfNewestTable goes by time between tables, and by number within one.
func lastOfNewestTable(rivals []rival) rival {
	byTime := func(a, b rival) int { return cmp.Compare(a.LastUpdatedMs, b.LastUpdatedMs) }
	newest := slices.MaxFunc(rivals, byTime)
	own := slices.DeleteFunc(slices.Clone(rivals), func(r rival) bool { return r.UUID != newest.UUID })
	return slices.MaxFunc(own, func(a, b rival) int { return cmp.Or(cmp.Compare(a.number, b.number), byTime(a, b)) })
}

// chainEnds returns the files that may be some table's last: those whose number
// more files have than the next number does. Names alone cannot show where one
// table's numbers end just below another's.
func chainEnds(files []metadataFile) []metadataFile {
	counts := map[int64]int{}
	for _, file := range files {
		counts[file.number]++
	}
	ends := slices.DeleteFunc(slices.Clone(files), func(file metadataFile) bool {
		superseded := file.number >= firstClockNumber && file.number < files[0].number
		return superseded || counts[file.number] <= counts[file.number+1]
	})
	if len(ends) > maxRivals {
		// A table that was made again has the lowest numbers.
		ends = slices.Delete(ends, maxRivals/2, len(ends)-maxRivals/2)
	}
	return ends
}

// readRivals returns nothing if there is no contest, or if the highest file is
// damaged: that must be reported, not passed over.
func (c *Catalog) readRivals(ctx context.Context, dir string, files []metadataFile) ([]rival, error) {
	if len(files) < 2 {
		return nil, nil
	}
	var rivals []rival
	for _, file := range files {
		header, err := c.readHeader(ctx, storage.Join(dir, file.name))
		switch {
		case err == nil:
			rivals = append(rivals, rival{file, header})
		case !fault.Is(err, fault.Damaged) || ctx.Err() != nil:
			return nil, err
		}
	}
	if len(rivals) == 0 || rivals[0].number != files[0].number {
		return nil, nil
	}
	return rivals, nil
}

func (c *Catalog) readHeader(ctx context.Context, location string) (iceberg.Header, error) {
	if header, ok := c.headers.Get(location); ok {
		return header, nil
	}
	data, err := c.store.ReadAll(ctx, storage.Object{Location: location}, iceberg.MaxMetadataBytes)
	if err == nil {
		data, err = iceberg.PlainText(data)
	}
	if err != nil {
		return iceberg.Header{}, err
	}
	header, err := iceberg.ParseHeader(data)
	// A name with a UUID is never used again; v1.metadata.json can be.
	if err == nil && strings.Contains(storage.Base(location), "-") {
		c.headers.Add(location, header)
	}
	return header, err
}
