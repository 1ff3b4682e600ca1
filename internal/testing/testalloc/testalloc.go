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

// Allowance is the most that reading a data file may allocate. A column takes a few
// bytes of the file, and has buffers of a batch's length.
func Allowance(file []byte) int { return 128<<20 + 2000*len(file) }
