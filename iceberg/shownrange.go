package iceberg

// julianEndDay is 1582-10-16. The Gregorian calendar began the day before, and the extra
// day allows for a writer's time zone.
const julianEndDay = -141426

// The spec reserves the field ids from firstReservedID on. Among them is that of _file.
const firstReservedID, fileColumnID = 2147483448, 2147483646

// shownRange returns what a file's statistics tell about the values that a reader shows
// for a column. Statistics describe the stored values, which are not always those.
func (d *Details) shownRange(entry *Entry, column Column) Range {
	if column.ID == fileColumnID {
		return exactRange(BytesValue(entry.Path))
	}
	// Where a file stores null for a row's lineage, the row inherits it.
	if column.ID >= firstReservedID || entry.Partition.replaces(column) {
		return Range{}
	}
	r := d.Range(column)
	if entry.Format == ORC {
		return inEitherCalendar(r, column.Type.Kind)
	}
	return r
}

// replaces reports whether readers take a column from the partition, whatever is stored.
func (p *Partition) replaces(column Column) bool {
	for i, field := range p.Spec.Fields {
		if field.SourceID != column.ID || field.Transform.kind != identity {
			continue
		}
		if _, ok := p.valueAs(i, column.Type); ok {
			return true
		}
	}
	return false
}

// inEitherCalendar widens the bounds of early dates and timestamps. An imported ORC file
// may count them in the Julian calendar, which its manifest entry does not say. Reading
// then moves each by some days, but never past the Gregorian calendar's start.
func inEitherCalendar(r Range, kind Kind) Range {
	end := int64(julianEndDay)
	switch kind {
	case Date:
	case Timestamp, TimestampTz: // nanoseconds do not reach back so far
		end *= microsPerDay
	default:
		return r
	}
	if r.Lower.Valid && r.Lower.Int < end {
		r.Lower = Value{}
	}
	if r.Upper.Valid && r.Upper.Int < end {
		r.Upper = IntValue(end)
	}
	return r
}
