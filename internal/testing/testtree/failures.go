package testtree

import (
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

// Request is something that a client asks about a path.
type Request struct {
	operation operation
	path      string
}

type operation int

const (
	lookUp operation = iota
	read
	list
)

// LookingUp is the request that stat makes.
func LookingUp(path ...string) Request {
	return Request{operation: lookUp, path: strings.Join(path, "/")}
}

// Reading is the request to read a whole file.
func Reading(path ...string) Request { return Request{operation: read, path: strings.Join(path, "/")} }

// Listing is the request to list a directory.
func Listing(path ...string) Request { return Request{operation: list, path: strings.Join(path, "/")} }

// serve runs a request as a protocol does, so that a failure is logged.
func (tree *Tree) serve(request Request) error {
	return tree.Files.Serve(tree.Context, tree.Files.Root(), request.path, func() (err error) {
		switch request.operation {
		case lookUp:
			_, err = tree.TryStat(request.path)
		case read:
			_, err = tree.TryRead(request.path)
		case list:
			_, err = tree.TryList(request.path)
		}
		return err
	})
}

// FailureOf returns the kind of error of a request that must fail.
func (tree *Tree) FailureOf(request Request) fault.Kind {
	tree.t.Helper()
	err := tree.serve(request)
	require.Error(tree.t, err, request.path)
	return fault.KindOf(err)
}

// FailsAloud checks a request's kind of error, and that errors.log gains one line, which
// has a remedy and each of some words.
func (tree *Tree) FailsAloud(request Request, kind fault.Kind, words ...string) {
	tree.t.Helper()
	before := tree.Warnings()
	assert.Equal(tree.t, kind, tree.FailureOf(request), request.path)
	logged := strings.TrimPrefix(tree.Read(".bergfs/errors.log"), before)
	assert.Equal(tree.t, 1, strings.Count(logged, "\n"), "%s: %s", request.path, logged)
	// The path is left out, or it could stand in for words that the cause must have.
	_, explanation, _ := strings.Cut(logged, " errno=")
	assert.Contains(tree.t, logged, "path=")
	for _, word := range append(words, "cause=", "remedy=") {
		assert.Contains(tree.t, explanation, word)
	}
}

// rawDataWarning is the line that reading all of data/ is sure to cause.
var rawDataWarning = regexp.MustCompile(`.*msg="a data file that holds deleted rows was opened".*\n`)

// IsQuiet checks that errors.log reports nothing wrong.
func (tree *Tree) IsQuiet() {
	tree.t.Helper()
	assert.Empty(tree.t, rawDataWarning.ReplaceAllString(tree.Warnings(), ""))
}
