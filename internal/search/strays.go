package search

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/verify/survey"
	"bergfs/resolver"
)

// listStrays lists the table's directory, and takes out the manifests and their lists.
// Unlike verify, it leaves what only earlier metadata files account for, as that is stored too.
func (s *tableSearch) listStrays(ctx context.Context) {
	if !s.Orphans {
		return
	}
	files := s.table.Files
	listing, err := survey.ListTable(ctx, files.Store(), files.Dir)
	if err != nil {
		s.addGap(files.Dir, fmt.Errorf("orphans could not be looked for: %w", err))
		return
	}
	for _, dir := range listing.OtherTables {
		s.outcome.Notes = append(s.outcome.Notes, dir+" holds a table of its own, whose files were not taken for orphans; to search it, give it as SOURCE")
	}
	s.emptyDirs = listing.EmptyDirs
	strays := listing.Files
	s.strays = strays
	strays.Take(s.table.Location)
	for _, snapshot := range s.table.Snapshots {
		strays.Take(files.Locate(snapshot.ManifestList))
	}
	for _, manifest := range s.history.Manifests {
		strays.Take(files.Locate(manifest.Path))
	}
	for _, statistics := range s.table.StatisticsFiles {
		if _, isRetained := s.history.Index(statistics.SnapshotID); isRetained {
			strays.Take(files.Locate(statistics.Path))
		}
	}
}

// accountFor takes a snapshot's file out of the strays.
func (s *tableSearch) accountFor(location string) {
	if s.strays == nil || s.strays.Take(location) || s.hasFilesElsewhere {
		return
	}
	if strings.HasPrefix(survey.Key(location), survey.Key(s.table.Files.Dir)+"/") {
		return
	}
	s.hasFilesElsewhere = true
	// Imported files leave no orphans of the table's beside them, but its own writes can.
	if !hasDataPath(s.table) {
		s.outcome.Notes = append(s.outcome.Notes, "orphans were looked for only in the table's directory, and not beside "+location)
		return
	}
	s.addGap(location, fault.Unsupported.Errorf("the table writes files outside its directory, where orphans are not looked for").
		WithRemedy("remove the orphans there with an engine, and search without --orphans"))
}

// hasDataPath reports whether a property says where the table's data files are written.
func hasDataPath(table *resolver.Table) bool {
	var stored struct{ Properties map[string]any }
	if err := json.Unmarshal(table.Text, &stored); err != nil {
		return true
	}
	properties := []string{"write.data.path", "write.object-storage.path", "write.folder-storage.path"}
	return slices.ContainsFunc(properties, func(name string) bool { return stored.Properties[name] != nil })
}
