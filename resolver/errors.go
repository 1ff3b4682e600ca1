package resolver

import (
	"errors"
	"fmt"
	"io/fs"

	"bergfs/internal/fault"
)

// damaged names the file behind an error, and adds a remedy where none is known.
func damaged(what, location string, err error, remedy string) error {
	err = fmt.Errorf("%s %s: %w", what, location, err)
	if fault.KindOf(err) != fault.Damaged || fault.Advice(err) != "" {
		return err
	}
	return fault.Damaged.Errorf("%w", err).WithRemedy("%s", remedy)
}

// unreadable says what kind of file a store could not read. The store's own error
// already gives its location.
func unreadable(what string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Damaged.Errorf("%s is missing: %w", what, err).
			WithRemedy("it was deleted, or expired, or the table was moved (see --remap); bergfs verify lists what is lost")
	}
	return fmt.Errorf("%s: %w", what, err)
}
