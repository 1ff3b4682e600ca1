package pages

import (
	"context"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/commits"
	"bergfs/internal/rows"
	"bergfs/internal/vfs"
	"bergfs/nodes"
	"bergfs/resolver"
)

const (
	factsPart = "facts"
	// plannedFiles is the most data files whose manifests are read just to size a table.
	plannedFiles = 10_000
	// countedBytes is the most stored bytes that are read, unasked, to count rows.
	countedBytes = 64 << 20
)

// directoryNotes explain the directories of a feed or a table.
var directoryNotes = map[string]string{
	"at":        "Versions, by time",
	"snapshots": "Versions, by id",
	"rows":      "The rows of each version",
	"diff":      "What changed between versions",
	"changes":   "What changed between versions",
	"since":     "What has changed since a version",
}

// size is how much a view holds.
type size struct {
	Rows int64
	// Doubt is "", "at most" or "about".
	Doubt string
	// Bytes are those of the data files.
	Bytes int64
}

// facts describe a directory in a list.
type facts struct {
	// Kind chooses the icon.
	Kind string
	// Size is nil for a directory without rows, which has a Note.
	Size *size
	Note string
	// CommittedAt is zero where there is no commit to tell of.
	CommittedAt       time.Time
	Operation, Writer string
}

// entryFacts returns the part for a name in a directory.
func (v *visit) entryFacts(parent *vfs.Item, name string) *part {
	treePath := path.Join(parent.Path(), name)
	load := func(ctx context.Context) (any, error) {
		dir, err := v.descend(ctx, parent, name)
		if err != nil {
			return nil, err
		}
		return v.loadFacts(ctx, dir, treePath)
	}
	return &part{Name: factsPart, URL: browseURL(treePath, url.Values{partParameter: {factsPart}}), load: load}
}

// ownFacts returns the same part for the directory that is being visited.
func (v *visit) ownFacts() *part {
	return &part{Name: factsPart, load: func(ctx context.Context) (any, error) { return v.loadFacts(ctx, v.dir, v.path) }}
}

// loadFacts describes the directory that a path has led to.
func (v *visit) loadFacts(ctx context.Context, dir *vfs.Item, treePath string) (*facts, error) {
	role, err := v.view.Role(ctx, dir)
	if err != nil {
		return nil, err
	}
	switch {
	case role == nodes.RoleNamespace:
		listing, err := v.view.List(ctx, dir)
		return &facts{Kind: "namespace", Note: "Namespace · " + plural(int64(listing.Len), "entry")}, err
	case role == nodes.RoleTable && v.view.ReadsAll(dir):
		table, err := v.view.Table(ctx, dir)
		if err != nil {
			return nil, err
		}
		return v.tableFacts(ctx, dir, table)
	case role == nodes.RoleTable:
		return &facts{Kind: "table", Note: "Table, shared in part"}, nil
	case role == nodes.RoleRows && v.hasRows(ctx, dir):
		measured, err := v.measure(ctx, dir, false)
		return &facts{Kind: "rows", Size: measured}, err
	case role == nodes.RoleFeed:
		return v.feedFacts(ctx, dir)
	case role == nodes.RoleChanges:
		return &facts{Kind: "swap", Note: dir.Version().Name()}, nil
	case dir.Path() != treePath:
		return &facts{Kind: "directory", Note: "Leads to " + dir.Name()}, nil
	}
	parentRole, err := v.view.Role(ctx, dir.Parent())
	if parentRole == nodes.RoleFeed || parentRole == nodes.RoleTable {
		return &facts{Kind: "directory", Note: directoryNotes[dir.Name()]}, err
	}
	return &facts{Kind: "directory"}, err
}

func (v *visit) tableFacts(ctx context.Context, dir *vfs.Item, table *resolver.Table) (*facts, error) {
	found := &facts{Kind: "table", Size: &size{}}
	if table.Current == nil {
		return found, nil
	}
	summary := table.Current.Summary()
	author := commits.AuthorOf(table.Current)
	found.CommittedAt = table.Current.Time()
	found.Operation = summary.Operation()
	found.Writer = strings.TrimSpace(author.Engine + " " + author.User)

	claimed, isClaimed := sizeClaimedBy(summary)
	if isClaimed && summary.Count("total-data-files") > plannedFiles {
		found.Size = &claimed
		return found, nil
	}
	version, err := v.descend(ctx, dir, "rows/"+snapshotName(table.Current))
	if err != nil {
		return nil, err
	}
	found.Size, err = v.measure(ctx, version, false)
	return found, err
}

func (v *visit) feedFacts(ctx context.Context, dir *vfs.Item) (*facts, error) {
	found := &facts{Kind: "feed", Note: "Feed"}
	if !v.view.ReadsAll(dir) {
		return found, nil
	}
	version, err := v.descend(ctx, dir, resolver.Current)
	if err != nil {
		return nil, err
	}
	if version.Name() != resolver.Empty {
		found.CommittedAt = version.Attributes().ModTime
	}
	return found, nil
}

// measure counts a view's rows if that is quick or insisted on, and else gives a bound.
func (v *visit) measure(ctx context.Context, dir *vfs.Item, insists bool) (*size, error) {
	file, err := v.view.Find(ctx, dir, rowsFile)
	if err != nil {
		return nil, err
	}
	var estimate rows.Estimate
	err = v.view.ReadRows(ctx, file, func(source rows.Source) error {
		estimate = source.Estimate()
		return nil
	})
	if err != nil {
		return nil, err
	}
	measured := &size{Rows: estimate.Rows}
	// A narrowed view's estimate tells of rows and columns that its user may not read.
	if v.view.ReadsAll(dir) {
		measured.Bytes = estimate.Bytes
	} else {
		insists = true
	}
	if estimate.Accuracy == rows.Exact {
		return measured, nil
	}
	if estimate.Bytes > countedBytes && !insists {
		measured.Doubt = "at most"
		return measured, nil
	}
	text, err := v.readFile(ctx, dir, countFile)
	if err != nil {
		return nil, err
	}
	measured.Rows, err = strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return measured, err
}
