package nodes

import (
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/feeds"
	"bergfs/resolver"
)

func feedLink(dir feedNode, name, target string, version feeds.Version) Node {
	return newLink(dir.at(timeOrUnknown(version.From)), name, target)
}

func versionNames(state *feeds.State) (names []string) {
	for _, version := range state.Versions() {
		if version.Snapshot != nil {
			names = append(names, version.Name())
		}
	}
	return names
}

// feedNaming is a feed's own directory.
type feedNaming struct{}

var feedSubdirectories = map[string]feedDirNaming{
	"snapshots": feedSnapshotsNaming{},
	"at":        feedTimesNaming{},
	"since":     feedSinceNaming{},
	"changes":   feedChangesNaming{},
}

func (feedNaming) listed(dir feedNode, _ *feeds.State) []string {
	if dir.feed.HasKey() {
		return []string{resolver.Current, "snapshots", "at", "since", "changes"}
	}
	return []string{resolver.Current, "snapshots", "at"}
}

func (feedNaming) isKnown(name string) bool {
	return name == resolver.Current || feedSubdirectories[name] != nil
}

func (feedNaming) isPinned(name string) bool { return name != resolver.Current }

func (feedNaming) find(dir feedNode, state *feeds.State, name string) (Node, error) {
	switch {
	case name == resolver.Current:
		return feedLink(dir, name, "snapshots/"+state.Current().PinnedName(), state.Current()), nil
	case (name == "since" || name == "changes") && !dir.feed.HasKey():
		return nil, feeds.Public(fault.NotFound.Errorf("the feed has no key, and so no %s/", name).
			WithRemedy("load current/ in full, or have key: added to the feed"))
	}
	return &feedDir{feedNode: dir.below(name), naming: feedSubdirectories[name]}, nil
}

// feedSnapshotsNaming is snapshots/, which has a directory for each version.
type feedSnapshotsNaming struct{}

func (feedSnapshotsNaming) listed(_ feedNode, state *feeds.State) []string {
	return versionNames(state)
}
func (feedSnapshotsNaming) isKnown(name string) bool { return resolver.IsPinned(name) }
func (feedSnapshotsNaming) isPinned(string) bool     { return true }

func (feedSnapshotsNaming) find(dir feedNode, state *feeds.State, name string) (Node, error) {
	version, err := state.Named(name)
	if err != nil {
		return nil, err
	}
	delivery, err := state.Snapshot(version)
	if err != nil {
		return nil, err
	}
	return newDeliveryDir(dir, name, delivery), nil
}

// feedTimesNaming is at/, which lists when each version came, and takes any other time.
type feedTimesNaming struct{}

func (feedTimesNaming) listed(_ feedNode, state *feeds.State) (names []string) {
	for _, version := range state.Versions() {
		if version.Snapshot != nil {
			names = append(names, version.From.Format(iceberg.TimeLayout))
		}
	}
	return names
}

func (feedTimesNaming) isKnown(name string) bool { return attemptsTime(nil, name) }
func (feedTimesNaming) isPinned(string) bool     { return false }

func (feedTimesNaming) find(dir feedNode, state *feeds.State, name string) (Node, error) {
	version, err := state.At(name)
	if err != nil {
		return nil, err
	}
	return feedLink(dir, name, "../snapshots/"+version.Name(), version), nil
}

// feedSinceNaming is since/, whose links lead to the changes up to the current version.
type feedSinceNaming struct{}

func (feedSinceNaming) listed(_ feedNode, state *feeds.State) []string { return versionNames(state) }
func (feedSinceNaming) isKnown(name string) bool {
	return resolver.IsPinned(name) || attemptsTime(nil, name)
}
func (feedSinceNaming) isPinned(string) bool { return false }

func (feedSinceNaming) find(dir feedNode, state *feeds.State, name string) (Node, error) {
	find := state.Named
	text, isTime := strings.CutPrefix(name, "@")
	if isTime {
		find = state.Since
	} else if !resolver.IsPinned(name) {
		return nil, feeds.Public(fault.Invalid.Errorf("%q is no snapshot id", name).WithRemedy("put @ before a time"))
	}
	from, err := find(text)
	if err != nil {
		return nil, err
	}
	return feedLink(dir, name, "../changes/"+from.PinnedName()+pairSeparator+state.Current().PinnedName(), state.Current()), nil
}

// feedChangesNaming is changes/. It lists nothing, so that find and du compare nothing.
type feedChangesNaming struct{}

func (feedChangesNaming) listed(feedNode, *feeds.State) []string { return nil }
func (feedChangesNaming) isPinned(string) bool                   { return true }

func (feedChangesNaming) isKnown(name string) bool {
	from, to, _ := strings.Cut(name, pairSeparator)
	return resolver.IsPinned(from) && resolver.IsPinned(to)
}

func (feedChangesNaming) find(dir feedNode, state *feeds.State, name string) (Node, error) {
	left, right, _ := strings.Cut(name, pairSeparator)
	from, err := state.Named(left)
	if err != nil {
		return nil, err
	}
	to, err := state.Named(right)
	if err != nil {
		return nil, err
	}
	delivery, err := state.Changes(from, to)
	if err != nil {
		return nil, err
	}
	return newDeliveryDir(dir, name, delivery), nil
}
