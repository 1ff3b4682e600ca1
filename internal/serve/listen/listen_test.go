package listen

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneClientCannotTakeAllConnections(t *testing.T) {
	l := Limit(nil, Limits{Total: 6, EachClient: 2}).(*limited)
	admits := func(address string) bool { return l.admit(netip.MustParseAddr(address)) }
	assert.True(t, admits("2001:db8::1"))
	assert.True(t, admits("2001:db8::2"))
	assert.False(t, admits("2001:db8::3"), "one network is one client")
	assert.True(t, admits("2001:db8:1::1"))
	for range 3 {
		assert.True(t, admits("127.0.0.1"))
	}
	assert.False(t, admits("192.0.2.1"))

	l.release(netip.MustParseAddr("2001:db8::1"))
	assert.True(t, admits("2001:db8::3"))
}
