package orc

import (
	"cmp"
	"slices"
)

const (
	// stripeBytes is shared out among a reader's streams as read-ahead windows.
	stripeBytes = 16 << 20
	// Below the least window, requests cost more than bytes; past the greatest,
	// they no longer matter.
	minWindowBytes, maxWindowBytes = 64 << 10, 4 << 20
	// maxGapBytes between two streams are cheaper to read than to skip.
	maxGapBytes = 128 << 10
)

// prefetch sizes the streams' windows, and reads the streams that fit in theirs.
func (f *file) prefetch(streams []*stream) error {
	slices.SortFunc(streams, func(a, b *stream) int { return cmp.Compare(a.unread.length, b.unread.length) })
	var whole []*stream
	budget := stripeBytes
	for i, s := range streams { // What a short stream leaves of its share goes to the longer ones.
		s.window = min(max(budget/(len(streams)-i), minWindowBytes), maxWindowBytes)
		budget -= int(min(s.unread.length, int64(s.window)))
		if s.unread.length <= int64(s.window) {
			whole = append(whole, s)
		}
	}
	return f.readWhole(whole, int64(max(budget, 0)))
}

// readWhole also reads up to spare bytes of the gaps between streams, to save requests.
func (f *file) readWhole(whole []*stream, spare int64) error {
	slices.SortFunc(whole, func(a, b *stream) int { return cmp.Compare(a.unread.offset, b.unread.offset) })
	for len(whole) > 0 {
		count := 1
		for ; count < len(whole); count++ {
			gap := whole[count].unread.offset - whole[count-1].unread.end()
			if gap > min(maxGapBytes, spare) {
				break
			}
			spare -= gap
		}
		start := whole[0].unread.offset
		length := whole[count-1].unread.end() - start
		if err := whole[0].memory.spend(length); err != nil {
			return err
		}
		data := make([]byte, length)
		if err := f.readAt(data, start); err != nil {
			return err
		}
		for _, s := range whole[:count] {
			s.stored = data[s.unread.offset-start : s.unread.end()-start]
			s.unread = span{}
		}
		whole = whole[count:]
	}
	return nil
}
