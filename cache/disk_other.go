//go:build !linux

package cache

import "os"

// writePastPageCache writes nothing, which leaves the work to an ordinary write.
func writePastPageCache(*os.File, [][]byte) int64 { return 0 }

// readPastPageCache reads nothing, which leaves the work to an ordinary read.
func readPastPageCache(*os.File, []byte, int64) int { return 0 }
