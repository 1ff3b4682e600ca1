package query

// Blame asks who last changed each row.
type Blame struct{}

func (b *Blame) key() string { return "" }
