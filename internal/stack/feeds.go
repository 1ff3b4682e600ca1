package stack

import "context"

// HasFeeds reports whether feeds stand in place of the tables. If so, nothing but Root
// may be shown to a client.
func (s *Stack) HasFeeds() bool { return false }

// Reload makes the next question about a moving name go to the catalog.
func (s *Stack) Reload(context.Context) { s.Resolver.Refresh() }
