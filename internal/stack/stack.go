// Package stack builds a tree, and all that serves it, from a Config. It sets nothing
// that belongs to the process as a whole, so one process can open several.
package stack

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"bergfs/cache"
	"bergfs/internal/catalog"
	"bergfs/internal/catalog/connect"
	"bergfs/internal/catalog/directory"
	"bergfs/internal/fault"
	"bergfs/internal/feeds"
	"bergfs/internal/memory"
	"bergfs/internal/monitor"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
	"bergfs/internal/sorted"
	"bergfs/internal/spool"
	"bergfs/internal/storage"
	"bergfs/internal/storage/local"
	"bergfs/internal/storage/remote"
	"bergfs/internal/storage/router"
	"bergfs/nodes"
	"bergfs/resolver"
)

// Config says what to open. The fields that have flags mean what those do.
type Config struct {
	Source connect.Source
	// Mountpoint is a real path that bergfs must never read under, or "".
	Mountpoint  string
	Remaps      []resolver.Remap
	AllowedDirs []string
	// Feeds is the path of a feeds file, or "" for the whole tree.
	Feeds string

	Refresh time.Duration
	Timeout time.Duration
	Zone    *time.Location

	// CacheDir may be "", for the first usable of the usual places.
	CacheDir   string
	CacheSize  int64
	Memory     int64
	MaxRender  int64
	StrictData bool

	Monitor *monitor.Monitor
	// Release is bergfs's version.
	Release string
}

// Stack is an open tree.
type Stack struct {
	*nodes.Tree
	// Feeds is nil unless feeds stand in place of the tables.
	Feeds  *feeds.Set
	Shares memory.Shares
	// Lists keeps the lists of files and names, which can outgrow memory.
	Lists *sorted.Store
	// LocalDirs are the directories that the user has opened up for reading.
	LocalDirs []string
	// ClientMaxAge is the half of Config.Refresh for which a client may keep a name.
	ClientMaxAge time.Duration

	// sourcePaths are the local paths that belong to the source.
	sourcePaths []string
	closers     []io.Closer
}

// Open proves that the source can be reached, and reads no table but those of feeds.
func Open(ctx context.Context, config Config) (*Stack, error) {
	places, err := findPlaces(config)
	if err != nil {
		return nil, err
	}
	shares := memory.Split(config.Memory)
	tree := &nodes.Tree{
		Memory:     cache.NewMemory(shares.Metadata),
		Disk:       cache.NewDisk(places.cacheDir, config.CacheSize),
		Monitor:    config.Monitor,
		Source:     config.Source.Display,
		Release:    config.Release,
		StrictData: config.StrictData,
		MaxRender:  config.MaxRender,
		Started:    time.Now(),
	}
	if places.home != "" {
		tree.Source = places.source
	}
	fetches := remote.NewShared(remote.Options{Disk: tree.Disk, Memory: shares.Remote, Timeout: config.Timeout})
	registerMetrics(tree, fetches)
	s := &Stack{
		Tree:         tree,
		Shares:       shares,
		Lists:        newListStore(tree, shares.Lists, config.CacheSize),
		LocalDirs:    places.roots,
		ClientMaxAge: config.Refresh / 2,
		sourcePaths:  sourcePaths(config.Source, places),
		closers:      []io.Closer{tree.Disk, fetches},
	}

	stores := newStores(config, places, fetches)
	tables, err := openCatalog(ctx, config, places.source, stores.forTable("", nil))
	if err != nil {
		s.Close()
		return nil, err
	}
	s.closers = append(s.closers, tables)
	if dir, isDirectory := tables.(*directory.Catalog); isDirectory {
		tree.SingleTable = dir.IsTable()
		// A remap may lead from the file that the catalog finds to another.
		dir.SendsMetadata = len(places.remaps) == 0
	}
	tree.Resolver = resolver.New(resolver.Options{
		Catalog: tables,
		Store:   stores.forTable,
		Remaps:  places.remaps,
		Memory:  tree.Memory,
		Monitor: config.Monitor,
		MaxAge:  config.Refresh - s.ClientMaxAge,
		Timeout: config.Timeout,
		Zone:    config.Zone,
		Lists:   s.Lists,
	})
	budgets := memory.NewBudgets(shares)
	// Metadata makes room for a file that needs more than all of the share for reading.
	budgets.Reading.OnOverdraft(func(bytes int64) { tree.Memory.Cede(bytes - shares.Reading) })
	addRowPath(tree, s.Lists, budgets, shares.ReadAhead)
	s.closers = append(s.closers, tree.Spool, tree.Renderer)
	if config.Feeds == "" {
		return s, nil
	}
	if err := s.openFeeds(ctx, config.Feeds); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// addRowPath gives a tree what plans, reads and renders its rows.
func addRowPath(tree *nodes.Tree, lists *sorted.Store, budgets memory.Budgets, readAheadBytes int64) {
	tree.Rows = rows.NewEngine(rows.Options{Disk: tree.Disk, Memory: tree.Memory, Monitor: tree.Monitor, Budgets: budgets})
	differ := rowdiff.New(rowdiff.Options{Disk: tree.Disk, Budgets: budgets})
	tree.Planner = query.NewPlanner(query.Options{Memory: tree.Memory, Lists: lists, Rows: tree.Rows, Differ: differ})
	tree.Spool = spool.New(spool.Options{
		Memory:      tree.Memory,
		Disk:        tree.Disk,
		Monitor:     tree.Monitor,
		ReadAhead:   readAheadBytes,
		IsContended: func() bool { return budgets.Reading.HasWaiters() || budgets.Sorting.HasWaiters() },
	})
	tree.Renderer = render.New(tree.Memory, tree.Spool, tree.Monitor)
}

// Close ends what was started, last first. It logs failures, as nothing is lost by them.
func (s *Stack) Close() {
	for _, closer := range slices.Backward(s.closers) {
		if err := closer.Close(); err != nil {
			s.Monitor.Warn("closing failed", "cause", err)
		}
	}
}

func openCatalog(ctx context.Context, config Config, location string, store storage.Store) (catalog.Catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	if config.Source.Kind != connect.Directory {
		return connect.Open(ctx, config.Source)
	}
	kind := storage.Parse(location).Kind()
	if kind != "file" && !router.Serves(kind) {
		return nil, fault.Unsupported.Errorf("%s: is no kind of source that bergfs knows", kind).
			WithRemedy("give a path, s3://, gs://, abfss://, hdfs://, or a catalog's URL; --help lists them all")
	}
	dir, err := directory.Open(ctx, store, location)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.Unavailable.Errorf("%s gave no answer within %s", config.Source.Display, config.Timeout).
			WithRemedy("check its address and the network, or raise --timeout")
	}
	if err != nil {
		return nil, err
	}
	return dir, nil
}

// stores gives each table the store that it may read from.
type stores struct {
	local  *local.Store
	remote *router.Router
	// home is the directory of a local source, or "".
	home string
}

func newStores(config Config, p *places, fetches *remote.Shared) *stores {
	services := router.New(router.Options{
		Properties:     config.Source.Properties,
		Shared:         fetches,
		Source:         config.Source.URI,
		Named:          p.remote,
		OnlyConfigured: p.home != "",
	})
	return &stores{local: local.New(config.Mountpoint, p.roots...), remote: services, home: p.home}
}

func (s *stores) forTable(tableDir string, access *storage.Access) storage.Store {
	store := storage.Mux{Local: s.local, Remote: s.remote.Store(access)}
	dir := storage.Parse(tableDir)
	// Inside the source, a table's directory may be a link that leads out of it.
	isInSource := s.home != "" && local.Contains(s.home, dir.Path)
	if dir.IsLocal() && !isInSource {
		store.Local = s.local.With(dir.Path)
	}
	return store
}
