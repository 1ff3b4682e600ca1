package pages

import (
	"context"
	"path"
	"time"

	"bergfs/iceberg"
)

const (
	summaryPageSize = 30
	// shownChanges bounds each of a summary's other lists. summary.json has them whole.
	shownChanges = 200
)

// summary is a diff's summary.json, laid out.
type summary struct {
	Commits       []summaryCommit        `json:"commits"`
	Added         fileTotals             `json:"added"`
	Removed       fileTotals             `json:"removed"`
	Partitions    []string               `json:"partitions"`
	SchemaChanges []iceberg.SchemaChange `json:"schema-changes"`
	SpecChanges   []specChange           `json:"partition-spec-changes"`

	Files                             []fileChange `json:"-"`
	Pager                             pager        `json:"-"`
	MorePartitions, MoreSchemaChanges int64        `json:"-"`
}

type summaryCommit struct {
	ID        string    `json:"snapshot-id"`
	Time      time.Time `json:"committed-at"`
	Operation string    `json:"operation"`
	iceberg.Author
	IsUndone bool   `json:"undone"`
	URL      string `json:"-"`
}

type specChange struct {
	SpecID int    `json:"spec-id"`
	Change string `json:"change"`
	Fields []struct {
		Name      string `json:"name"`
		Transform string `json:"transform"`
	} `json:"fields"`
}

type fileTotals struct {
	Data            fileTotal `json:"data"`
	PositionDeletes fileTotal `json:"position-deletes"`
	EqualityDeletes fileTotal `json:"equality-deletes"`
}

type fileTotal struct {
	Files   int64 `json:"files"`
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
}

// fileChange is the files of one kind that one side alone has.
type fileChange struct {
	// Change is added or removed.
	Change, Kind, URL string
	fileTotal
}

func (v *visit) loadSummary(ctx context.Context, home tableHome) (*summary, error) {
	s := &summary{}
	err := v.readJSON(ctx, v.dir, filesAndSchema.file, s)
	if err != nil {
		return nil, err
	}
	s.Commits, s.Pager, err = pageOf(v, pageParameter, s.Commits, summaryPageSize)
	if err != nil {
		return nil, err
	}
	for i, commit := range s.Commits {
		if home.table != nil && home.table.SnapshotNamed(commit.ID) != nil {
			s.Commits[i].URL = home.changesURL(home.table.SnapshotNamed(commit.ID))
		}
	}
	s.addFiles(v.dir.Path(), "added", s.Added)
	s.addFiles(v.dir.Path(), "removed", s.Removed)
	s.Partitions, s.MorePartitions = firstOf(s.Partitions)
	s.SchemaChanges, s.MoreSchemaChanges = firstOf(s.SchemaChanges)
	return s, nil
}

func (s *summary) addFiles(dir, change string, totals fileTotals) {
	add := func(kind, folder string, total fileTotal) {
		if total.Files > 0 {
			s.Files = append(s.Files, fileChange{Change: change, Kind: kind, URL: browseURL(path.Join(dir, change, folder), nil), fileTotal: total})
		}
	}
	add("data file", "data", totals.Data)
	add("position delete file", "deletes", totals.PositionDeletes)
	add("equality delete file", "deletes", totals.EqualityDeletes)
}

func firstOf[T any](all []T) (first []T, more int64) {
	first = all[:min(len(all), shownChanges)]
	return first, int64(len(all) - len(first))
}
