package query

// Split narrows a view to one value of a partition field or a column.
type Split struct{}

func (s *Split) key() string { return "" }
