package sftp_test

import (
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"bergfs/internal/testing/testnodes"
)

// rawSession sends packets as draft-ietf-secsh-filexfer-02 numbers them.
type rawSession struct {
	t        *testing.T
	channel  ssh.Channel
	requests <-chan *ssh.Request
}

func (s *served) raw() *rawSession {
	channel, requests, err := s.logIn("anybody").OpenChannel("session", nil)
	require.NoError(s.t, err)
	isAccepted, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{Name: "sftp"}))
	require.NoError(s.t, err)
	require.True(s.t, isAccepted)
	return &rawSession{t: s.t, channel: channel, requests: requests}
}

func text(value string) []byte { return ssh.Marshal(struct{ Value string }{Value: value}) }

func (r *rawSession) send(kind byte, id uint32, fields []byte) {
	_, err := r.channel.Write(text(string(binary.BigEndian.AppendUint32([]byte{kind}, id)) + string(fields)))
	require.NoError(r.t, err)
}

func (r *rawSession) receive() (kind byte, id uint32, fields []byte) {
	var length uint32
	require.NoError(r.t, binary.Read(r.channel, binary.BigEndian, &length))
	packet := make([]byte, length)
	_, err := io.ReadFull(r.channel, packet)
	require.NoError(r.t, err)
	return packet[0], binary.BigEndian.Uint32(packet[1:]), packet[5:]
}

func (r *rawSession) exitStatus() uint32 {
	request := <-r.requests
	require.NotNil(r.t, request)
	require.Equal(r.t, "exit-status", request.Type)
	return binary.BigEndian.Uint32(request.Payload)
}

func TestReadsOfOneFileAreAnsweredInOrder(t *testing.T) {
	root := testnodes.NewDir()
	root.Put("file", testnodes.Text(strings.Repeat("x", 1<<20)))
	r := serveNodes(t, root).raw()
	r.send(3, 0, append(text("file"), 0, 0, 0, 1, 0, 0, 0, 0))
	_, _, handle := r.receive()
	read := func(id uint32, offset uint64, length uint32) {
		r.send(5, id, binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(handle, offset), length))
	}
	const reads = 400
	for i := range uint32(reads) {
		read(i, uint64(i)*1000, 1000)
	}
	read(reads, 0, math.MaxUint32)
	read(reads+1, math.MaxUint64, 1)
	r.send(4, reads+2, handle)
	require.NoError(t, r.channel.CloseWrite())
	for i := range uint32(reads + 3) {
		kind, id, fields := r.receive()
		require.Equal(t, i, id)
		switch i {
		case reads:
			assert.Len(t, fields, 4+255<<10)
		case reads + 1:
			assert.EqualValues(t, 1, binary.BigEndian.Uint32(fields), "the end of the file")
		case reads + 2:
			assert.EqualValues(t, 0, binary.BigEndian.Uint32(fields), "closed")
		default:
			require.EqualValues(t, 103, kind)
		}
	}
	assert.Zero(t, r.exitStatus(), "scp needs it")
}

func TestEveryBadPacketGetsAnAnswer(t *testing.T) {
	s := serveNodes(t, versions())
	r := s.raw()
	random := rand.New(rand.NewPCG(16, 2))
	for id := range uint32(1500) {
		fields := text([]string{"t", "t/1/a", "1", "2", "\x00", strings.Repeat("a", 9000)}[random.IntN(6)])
		for range random.IntN(16) {
			fields = append(fields, byte(random.IntN(2)))
		}
		r.send(byte(2+random.IntN(22)), id, fields[:len(fields)-random.IntN(4)])
		_, answered, _ := r.receive()
		require.Equal(t, id, answered)
	}
	assert.NotContains(t, s.Log(), "panic")

	_, err := r.channel.Write([]byte{0xff, 0xff, 0xff, 0xff})
	require.NoError(t, err)
	assert.NotZero(t, r.exitStatus())
	assert.Equal(t, "old", s.connect("anybody").read("t/1/a"))
}
