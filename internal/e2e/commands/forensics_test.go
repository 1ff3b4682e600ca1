package commands

import "testing"

// The page's steps that need an engine are tested in internal/e2e/forensics, with PyIceberg.
func TestTheForensicsPageShowsWhatItsCommandsPrint(t *testing.T) { runPage(t, "forensics.md") }
