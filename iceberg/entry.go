package iceberg

import "bytes"

// Status says how an entry came to be in its manifest.
type Status uint8

const (
	Existing Status = iota
	Added
	// Deleted entries are history: their files are not part of the snapshot.
	Deleted
	statusCount
)

func (s Status) String() string { return [...]string{"existing", "added", "deleted"}[s] }

// Content says what a file holds.
type Content uint8

const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
	contentCount
)

func (c Content) String() string {
	return [...]string{"data", "position-deletes", "equality-deletes"}[c]
}

// Format is a file's format.
type Format uint8

const (
	UnknownFormat Format = iota
	Parquet
	ORC
	Avro
	Puffin
)

var formatNames = [...]string{"unknown", "parquet", "orc", "avro", "puffin"}

func (f Format) String() string { return formatNames[f] }

func parseFormat(name []byte) Format {
	for format, known := range formatNames {
		if bytes.EqualFold(name, []byte(known)) {
			return Format(format)
		}
	}
	return UnknownFormat
}

// Entry is a manifest's record of a data file or a delete file, with inherited
// values filled in. Millions are kept in memory, so it holds no statistics.
type Entry struct {
	// Path is as recorded. Deletes may refer to it with another scheme.
	Path      string
	Partition *Partition
	// Deletes is nil for a data file.
	Deletes *DeleteDetails
	// SnapshotID is the snapshot that added the file, or that deleted it.
	SnapshotID int64
	// Sequence is the data sequence number, which scopes deletes.
	Sequence int64
	// FileSequence may be Absent.
	FileSequence int64
	// FirstRowID is the _row_id of the file's first row, unless the file stores another.
	// It is Absent for a delete file, and in a snapshot from before version 3.
	FirstRowID int64
	Records    int64
	// Size may be wrong.
	Size      int64
	Status    Status
	Content   Content
	Format    Format
	Encrypted bool
}

// DeleteDetails say which rows a delete file is about.
type DeleteDetails struct {
	// DataFile is the only data file that it deletes from, or "".
	DataFile    string
	EqualityIDs []int
	// Offset and Length locate a deletion vector in its file, or are Absent.
	Offset, Length int64
}

// IsVector reports whether the entry is a deletion vector.
func (e *Entry) IsVector() bool { return e.Content == PositionDeletes && e.Format == Puffin }

// IsGlobal reports whether the entry is an equality delete for all partitions.
func (e *Entry) IsGlobal() bool {
	return e.Content == EqualityDeletes && e.Partition.Spec.IsUnpartitioned()
}

const deletePathID, deletePositionID = 2147483546, 2147483545

// PositionDeleteType is the columns of a position delete file.
var PositionDeleteType = Type{Kind: Struct, Fields: []Field{
	{ID: deletePathID, Name: "file_path", Required: true, Type: Type{Kind: String}},
	{ID: deletePositionID, Name: "pos", Required: true, Type: Type{Kind: Long}},
}}
