package column

import "bergfs/iceberg"

const (
	// MaxPrecision is Iceberg's limit for a decimal, and the most that 128 bits hold.
	MaxPrecision = 38
	// UUIDBytes is the length of a stored UUID.
	UUIDBytes = 16
	// NanosPerMicro relates the two units in which vectors hold times.
	NanosPerMicro = 1000
)

// FloorMicros rounds nanoseconds down, also before 1970, with no branch.
func FloorMicros(nanos int64) int64 { return nanos/NanosPerMicro + (nanos%NanosPerMicro)>>63 }

// TimestampKind chooses among Iceberg's four timestamps.
func TimestampKind(hasZone, hasNanos bool) iceberg.Kind {
	switch {
	case hasZone && hasNanos:
		return iceberg.TimestampTzNs
	case hasZone:
		return iceberg.TimestampTz
	case hasNanos:
		return iceberg.TimestampNs
	}
	return iceberg.Timestamp
}
