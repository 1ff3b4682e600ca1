package fault

import "errors"

// Advice returns an error's remedy, or failing that what helps with its kind.
func Advice(err error) string {
	if remedy := Remedy(err); remedy != "" {
		return remedy
	}
	if _, crashed := errors.AsType[*Panic](err); crashed {
		return "this is a bug in bergfs; please report it with this line"
	}
	switch KindOf(err) {
	case Unavailable:
		return "check the service and the network; bergfs recovers by itself"
	case Denied:
		return "check the credentials and what they may read"
	case Unsupported:
		return "read this with the engine that wrote it"
	}
	return ""
}
