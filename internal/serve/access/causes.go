package access

import (
	"strings"
	"syscall"

	"bergfs/internal/fault"
)

// Explain returns an error's cause and remedy for a client, with the source's secrets masked.
func (g *Gate) Explain(err error) (cause, remedy string) {
	cause = g.options.Monitor.Mask(err.Error())
	// People and scripts take these words to be about the path that they asked for.
	if !fault.Is(err, fault.NotFound) {
		cause = strings.ReplaceAll(cause, ": "+syscall.ENOENT.Error(), ": the server cannot find it")
	}
	return cause, g.options.Monitor.Mask(fault.Advice(err))
}

// plainCauses stand in for causes that could name what is outside the user's paths.
var plainCauses = map[fault.Kind]string{
	fault.Damaged:     "something that this path needs is damaged",
	fault.Unavailable: "the catalog or the store is not answering",
	fault.Invalid:     "the path cannot be understood",
	fault.Denied:      "the server may not read what this path needs",
	fault.Unsupported: "this path needs a feature that bergfs cannot read",
	fault.TooLarge:    "the file is past one of the server's limits",
	fault.Stale:       "the file has changed since it was looked up",
}

// plainRemedies are for the failures that the user may be able to mend.
var plainRemedies = map[fault.Kind]string{
	fault.Unavailable: "try again",
	fault.Stale:       "try again",
	fault.Invalid:     "check its steps and options",
	fault.TooLarge:    "read it in parts",
}

func withoutCause(err error) error {
	kind := fault.KindOf(err)
	if kind == fault.NotFound {
		return fault.ErrNoEntry
	}
	remedy := "ask whoever runs this server, whose log has the cause"
	if own, hasOwn := plainRemedies[kind]; hasOwn {
		remedy = own + ", or " + remedy
	}
	return kind.Errorf("%s", plainCauses[kind]).WithRemedy("%s", remedy)
}
