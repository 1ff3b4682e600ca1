package pages

import (
	"context"
	"path"

	"bergfs/internal/report"
	"bergfs/internal/serve/web"
)

const shownPartitions = 5

// storage is storage.json, laid out.
type storage struct {
	report.Storage
	// Shares divide the total.
	Shares []share
	// Largest are the largest partitions, as shares of the first.
	Largest []share
	// Frees is what expiring all that can expire would do.
	Frees   report.ExpiryStep
	TextURL string
}

// share is one bar. X and Width are percentages.
type share struct {
	Name, Kind string
	report.Amount
	X, Width float64
}

func (v *visit) loadStorage(ctx context.Context) (any, error) {
	s := &storage{TextURL: web.FileURL(path.Join(v.dir.Path(), "storage.txt"))}
	if err := v.readJSON(ctx, v.dir, "storage.json", &s.Storage); err != nil {
		return nil, err
	}
	expirable := report.Amount{Files: s.History.Files - s.KeptByRefs.Files, Bytes: s.History.Bytes - s.KeptByRefs.Bytes}
	s.Shares = []share{
		{Name: "Live now", Kind: "live", Amount: s.Live.Amount},
		{Name: "Kept by branches and tags", Kind: "kept", Amount: s.KeptByRefs.Amount},
		{Name: "Only in history", Kind: "past", Amount: expirable},
	}
	x := 0.0
	for i := range s.Shares {
		s.Shares[i].X = x
		s.Shares[i].Width = percentOf(s.Shares[i].Bytes, s.Total.Bytes)
		x += s.Shares[i].Width
	}
	if len(s.Expiry) > 0 {
		s.Frees = s.Expiry[len(s.Expiry)-1]
	}
	largest := s.Partitions.Largest
	if len(largest) < 2 {
		return s, nil
	}
	for _, partition := range largest[:min(len(largest), shownPartitions)] {
		bar := share{Name: partition.Partition, Kind: "live", Amount: partition.Amount, Width: percentOf(partition.Bytes, largest[0].Bytes)}
		if partition.Skewed {
			bar.Kind = "skewed"
		}
		s.Largest = append(s.Largest, bar)
	}
	return s, nil
}

func percentOf(part, whole int64) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
