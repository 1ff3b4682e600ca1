// Command proxy makes a server on loopback behave like a distant object store: it
// delays each request and caps the speed of each response. It prints its own URL.
//
// It relays bytes and parses no HTTP, as it shares the cores with what is measured.
// HTTP/1.1 clients take turns with the server, so whatever a client sends after a
// response starts a new request.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"sync/atomic"
	"time"
)

// slice is how much is sent between two looks at the clock: 3 ms at 80 MB/s.
const slice = 256 << 10

var (
	upstream = flag.Int("upstream", 0, "the server's port on 127.0.0.1")
	delay    = flag.Duration("delay", 30*time.Millisecond, "added to each request")
	rate     = flag.Float64("rate", 80e6, "the most bytes a second of one response")
)

func main() {
	flag.Parse()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("ready: http://%s\n", listener.Addr())
	for {
		client, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go relay(client)
	}
}

// link is one client's connection. An error on either side ends it.
type link struct {
	client, server net.Conn
	// waiting is set from a request's first byte to its response's first.
	waiting atomic.Bool
}

func relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", *upstream))
	if err != nil {
		log.Print(err)
		return
	}
	l := &link{client: client, server: server}
	go l.sendRequests()
	l.sendResponses()
}

func (l *link) sendRequests() {
	defer l.server.Close()
	buffer := make([]byte, 16<<10)
	for {
		n, err := l.client.Read(buffer)
		if err != nil {
			return
		}
		if !l.waiting.Swap(true) {
			time.Sleep(*delay)
		}
		if _, err := l.server.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (l *link) sendResponses() {
	var due time.Time
	buffer := make([]byte, slice)
	for {
		n, err := l.server.Read(buffer)
		if err != nil {
			return
		}
		// A client that has paused earns no burst, beyond making up for one late wake-up.
		now := time.Now()
		if l.waiting.Swap(false) {
			due = now
		} else if oldest := now.Add(-timeToSend(slice)); due.Before(oldest) {
			due = oldest
		}
		due = due.Add(timeToSend(n))
		time.Sleep(time.Until(due))
		if _, err := l.client.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func timeToSend(bytes int) time.Duration {
	return time.Duration(float64(bytes) / *rate * float64(time.Second))
}
