package pages

import (
	"context"
	"path"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/web"
	"bergfs/internal/vfs"
	"bergfs/nodes"
	"bergfs/resolver"
)

const (
	searchParameter = "find"
	folderPageSize  = 100
	// firstScreen is how many entries of a list are loaded with its page.
	firstScreen = 16
)

// folderPage is a namespace, or any other directory that has no page of its own.
type folderPage struct {
	*frame
	// Kind says what the directory is, and Noun what it holds.
	Kind, Noun string
	HasTables  bool
	Action     string
	Search     string
	// Total counts the entries, whatever the search.
	Total   int64
	Entries []folderEntry
	Pager   pager
	// Current has the files of a feed's current version.
	Current *part
}

// folderEntry is a file, or a directory with facts.
type folderEntry struct {
	Name, URL string
	Facts     *part
	// Size is "" where it is not known without rendering the file.
	Size    string
	Problem *problem
}

func (v *visit) openFolder(ctx context.Context, role nodes.Role) (page, error) {
	p := &folderPage{frame: v.newFrame("folder", v.dir.Path()), Kind: "Directory", Noun: "entry", Action: browseURL(v.dir.Path(), nil)}
	isTop := v.dir.Path() == "."
	switch {
	case role == nodes.RoleNamespace:
		p.Kind = "Namespace"
		p.HasTables = true
	case role == nodes.RoleFeed:
		p.Kind = "Feed"
	case role != nodes.RoleOther:
		p.Kind = "The part of a table that is shared with you"
	case isTop:
		p.Name = "Feeds"
		p.Title = p.Name
		p.Noun = "feed"
	}
	if isTop {
		p.Kind = ""
	}
	p.Same = v.same(v.dir.Path())
	p.Search = strings.TrimSpace(v.query.Get(searchParameter))

	listed, err := v.list(ctx, v.dir)
	if err != nil {
		return nil, err
	}
	p.Total = int64(len(listed))
	shown, pager, err := pageOf(v, pageParameter, matching(listed, p.Search), folderPageSize)
	if err != nil {
		return nil, err
	}
	p.Pager = pager
	if role == nodes.RoleFeed && v.has(ctx, v.dir, resolver.Current) {
		p.Current = v.addPart(p.frame, "delivery", "Listing the current files…", v.loadDelivery)
	}
	if role == nodes.RoleTable {
		shown = v.shortcuts(ctx, shown)
	}
	p.Entries, err = v.describeEntries(ctx, v.dir, shown)
	for i, entry := range p.Entries {
		if entry.Facts != nil {
			entry.Facts.isLazy = i >= firstScreen
			p.parts = append(p.parts, entry.Facts)
		}
	}
	return p, err
}

// list returns a directory's entries, without bergfs's own at the top.
func (v *visit) list(ctx context.Context, dir *vfs.Item) ([]nodes.Entry, error) {
	listing, err := v.view.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	isTop := dir.Path() == "."
	var entries []nodes.Entry
	for i := range listing.Len {
		entry := listing.At(i)
		if entry.Err != nil {
			// This gives the error as the user may see it.
			_, err := v.view.Describe(ctx, dir, []nodes.Entry{entry}, access.CheapSizes)
			return nil, err
		}
		if !isTop || entry.Name != "README.txt" && entry.Name != ".bergfs" {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// shortcuts lengthens the name of each directory that holds only one other, so that the part
// of a table which is shared is one click away. A failure is left for that click to show.
func (v *visit) shortcuts(ctx context.Context, entries []nodes.Entry) []nodes.Entry {
	const deepest = 16
	for i := range entries {
		entry := &entries[i]
		for depth := 0; depth < deepest && entry.Type == nodes.TypeDir; depth++ {
			dir, err := v.descend(ctx, v.dir, entry.Name)
			if err != nil || v.has(ctx, dir, "as") {
				break
			}
			listing, err := v.view.List(ctx, dir)
			if err != nil || listing.Len != 1 || listing.At(0).Type == nodes.TypeFile {
				break
			}
			entry.Name = path.Join(entry.Name, listing.At(0).Name)
		}
	}
	return entries
}

func matching(entries []nodes.Entry, search string) []nodes.Entry {
	if search == "" {
		return entries
	}
	search = strings.ToLower(search)
	var found []nodes.Entry
	for _, entry := range entries {
		if strings.Contains(strings.ToLower(resolver.Unescape(entry.Name)), search) {
			found = append(found, entry)
		}
	}
	return found
}

func (v *visit) describeEntries(ctx context.Context, dir *vfs.Item, listed []nodes.Entry) ([]folderEntry, error) {
	described, err := v.view.Describe(ctx, dir, listed, access.CheapSizes)
	if err != nil {
		return nil, err
	}
	entries := make([]folderEntry, len(described))
	for i, one := range described {
		entryPath := path.Join(dir.Path(), one.Name)
		entry := folderEntry{Name: resolver.Unescape(one.Name), URL: browseURL(entryPath, nil)}
		switch {
		case one.Failure != nil:
			entry.Problem = v.explain(one.Failure)
		case one.Type != nodes.TypeFile:
			entry.Facts = v.entryFacts(dir, one.Name)
		default:
			entry.Name = one.Name
			entry.URL = web.FileURL(entryPath)
			if one.HasSize {
				entry.Size = spellBytes(one.Item.Attributes().Size)
			}
		}
		entries[i] = entry
	}
	return entries, nil
}

// delivery is the first files of a feed's current version.
type delivery struct {
	Version link
	Entries []folderEntry
	Total   int64
	HasMore bool
}

func (v *visit) loadDelivery(ctx context.Context) (any, error) {
	dir, err := v.descend(ctx, v.dir, resolver.Current)
	if fault.Is(err, fault.NotFound) {
		return delivery{}, nil
	}
	if err != nil {
		return nil, err
	}
	listed, err := v.list(ctx, dir)
	if err != nil {
		return nil, err
	}
	entries, err := v.describeEntries(ctx, dir, listed[:min(len(listed), firstScreen)])
	return delivery{
		Version: link{Text: dir.Name(), URL: browseURL(dir.Path(), nil)},
		Entries: entries,
		Total:   int64(len(listed)),
		HasMore: len(listed) > firstScreen,
	}, err
}
