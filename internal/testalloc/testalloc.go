// Package testalloc lets a test check what bad input can make a parser allocate.
package testalloc

import "runtime"

// Bytes returns how much the process allocated during work, freed or not. No other
// test may run meanwhile.
func Bytes(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
