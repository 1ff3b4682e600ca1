package sftp

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"golang.org/x/crypto/cryptobyte"
)

// These are from draft-ietf-secsh-filexfer-02, which is what clients speak.
const (
	protocolVersion = 3

	packetInit          = 1
	packetVersion       = 2
	packetOpen          = 3
	packetClose         = 4
	packetRead          = 5
	packetWrite         = 6
	packetLstat         = 7
	packetFstat         = 8
	packetSetstat       = 9
	packetFsetstat      = 10
	packetOpendir       = 11
	packetReaddir       = 12
	packetRemove        = 13
	packetMkdir         = 14
	packetRmdir         = 15
	packetRealpath      = 16
	packetStat          = 17
	packetRename        = 18
	packetReadlink      = 19
	packetSymlink       = 20
	packetStatus        = 101
	packetHandle        = 102
	packetData          = 103
	packetName          = 104
	packetAttributes    = 105
	packetExtended      = 200
	packetExtendedReply = 201

	// openToChange has the flags to write, append, create and truncate.
	openToChange = 0x1e
)

const (
	// maxPacketBytes is OpenSSH's limit, on either side.
	maxPacketBytes = 256 << 10
	maxReadBytes   = maxPacketBytes - 1024
	// keptBytes of a request hold twice the longest path. Only a write has more to say.
	keptBytes = 8 << 10
	// headerBytes are the type and the id.
	headerBytes = 5
)

var errPacketLength = errors.New("a packet has an impossible length")

// request is one packet from the client. Any request names at most one thing that matters
// here: a path, a handle or an extension.
type request struct {
	kind    byte
	id      uint32
	subject string
	// flags are those of an open, and offset and length those of a read.
	flags, length uint32
	offset        uint64
	// err is why the packet cannot be understood.
	err error
}

// readRequest returns io.EOF only between two packets.
func readRequest(reader *bufio.Reader) (request, error) {
	var length uint32
	if err := binary.Read(reader, binary.BigEndian, &length); err != nil {
		return request{}, err
	}
	if length < headerBytes || length > maxPacketBytes {
		return request{}, errPacketLength
	}
	kept, err := reader.Peek(int(min(length, keptBytes)))
	if err != nil {
		return request{}, io.ErrUnexpectedEOF
	}
	r := request{kind: kept[0], id: binary.BigEndian.Uint32(kept[1:])}
	if r.kind != packetInit && !r.parse(kept[headerBytes:]) {
		r.err = errBadPacket
	}
	if _, err := reader.Discard(int(length)); err != nil {
		return request{}, io.ErrUnexpectedEOF
	}
	return r, nil
}

func (r *request) parse(fields cryptobyte.String) bool {
	var length uint32
	var subject []byte
	if !fields.ReadUint32(&length) || !fields.ReadBytes(&subject, int(length)) {
		return false
	}
	r.subject = string(subject)
	switch r.kind {
	case packetOpen:
		return fields.ReadUint32(&r.flags)
	case packetRead:
		return fields.ReadUint64(&r.offset) && fields.ReadUint32(&r.length)
	}
	return true
}

// reply is a packet for the client, with room for its length at the start.
type reply []byte

func newReply(kind byte, id uint32) reply { return reply{}.start(kind, id) }

func (r reply) start(kind byte, id uint32) reply { return append(r[:0].uint32(0), kind).uint32(id) }
func (r reply) uint32(value uint32) reply        { return binary.BigEndian.AppendUint32(r, value) }
func (r reply) uint64(value uint64) reply        { return binary.BigEndian.AppendUint64(r, value) }
func (r reply) text(value string) reply          { return append(r.uint32(uint32(len(value))), value...) }

// sealed fills in the length.
func (r reply) sealed() []byte {
	binary.BigEndian.PutUint32(r, uint32(len(r)-4))
	return r
}
