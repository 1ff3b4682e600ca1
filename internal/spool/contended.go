package spool

// IsContended reports whether work is waiting for memory that a paused render may hold.
func (s *Spool) IsContended() bool { return s.streams.isContended() }
