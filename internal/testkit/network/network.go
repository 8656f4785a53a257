// Package network gives processes hosts of their own on one machine: network namespaces that it makes itself, joined by
// a router inside this process. The router limits bandwidth, delays and loses packets, and makes partitions.
//
// A host has a route to the other hosts and to nowhere else, and the machine's own network is not touched. Nothing
// outlives the processes that use it.
package network

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Conditions are those of every host's link.
type Conditions struct {
	// BytesPerSecond, if not 0, is the most that a host sends, and the most that it receives.
	BytesPerSecond float64
	// Delay is added to each packet, so a round trip takes twice as long.
	Delay time.Duration
	// Loss is the share of packets that are dropped.
	Loss float64
}

const (
	// mtu is that of jumbo frames, so that the router takes little of the processor.
	mtu = 9000
	// queueTime is the length of a link's queue. As in a switch, a short packet may fit where a long one is dropped.
	queueTime = 100 * time.Millisecond
	// inFlight is more packets than a delayed link holds.
	inFlight = 4096
)

// Network is some hosts. It is safe for concurrent use.
type Network struct {
	Hosts []*Host

	mu         sync.Mutex
	conditions Conditions
	blocked    map[[2]*Host]bool // from the first to the second
	random     *rand.Rand
}

// Host is a network namespace with one address.
type Host struct {
	Address netip.Addr
	// Received counts the bytes of the packets that it has been given.
	Received atomic.Int64

	device, namespace *os.File
	up, down          link
}

// link carries packets one way, in order.
type link struct {
	freeAt  time.Time // when all that is queued has been sent; it belongs to the network's lock
	packets chan packet
}

type packet struct {
	data []byte
	due  time.Time
	to   *Host
}

// Address returns that of the ith host of any network. It is in a range that is kept for documentation.
func Address(i int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 1)}) }

// New makes a network of up to 250 hosts. It needs Linux, nsenter, /dev/net/tun and the right to make namespaces.
func New(hosts int) (*Network, error) {
	n := &Network{blocked: map[[2]*Host]bool{}, random: rand.New(rand.NewPCG(1, 1))}
	for i := range hosts {
		h := &Host{Address: Address(i), up: link{packets: make(chan packet, inFlight)}, down: link{packets: make(chan packet, inFlight)}}
		if err := h.create(); err != nil {
			n.Close()
			return nil, fmt.Errorf("making a network namespace: %w", err)
		}
		n.Hosts = append(n.Hosts, h)
	}
	var senders sync.WaitGroup
	for _, h := range n.Hosts {
		go n.send(h)
		senders.Go(func() { h.up.carry(func(p packet) { n.enqueue(&p.to.down, p, true) }) })
		go h.down.carry(func(p packet) {
			h.Received.Add(int64(len(p.data)))
			_, _ = h.device.Write(p.data) // or else it is lost
		})
	}
	go func() {
		senders.Wait()
		for _, h := range n.Hosts {
			close(h.down.packets)
		}
	}()
	return n, nil
}

// Close ends the network. Processes that are still on its hosts can reach nothing.
func (n *Network) Close() {
	for _, h := range n.Hosts {
		_, _ = h.device.Close(), h.namespace.Close()
	}
}

// Enter returns the words that go before a command to run it on the host.
func (h *Host) Enter() []string {
	return []string{"nsenter", fmt.Sprintf("--net=/proc/%d/fd/%d", os.Getpid(), h.namespace.Fd())}
}

// Set changes the conditions.
func (n *Network) Set(c Conditions) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.conditions = c
}

// Block drops the packets from one host to another.
func (n *Network) Block(from, to *Host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.blocked[[2]*Host{from, to}] = true
}

// Isolate drops the packets between a host and all the others.
func (n *Network) Isolate(h *Host) {
	for _, other := range n.Hosts {
		n.Block(h, other)
		n.Block(other, h)
	}
}

// Heal ends every partition.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.blocked)
}

// send reads a host's packets until the network is closed.
func (n *Network) send(from *Host) {
	defer close(from.up.packets)
	for buf := make([]byte, mtu); ; {
		length, err := from.device.Read(buf)
		if err != nil {
			return
		}
		if to := n.route(from, buf[:length]); to != nil {
			n.enqueue(&from.up, packet{data: append([]byte(nil), buf[:length]...), to: to}, false)
		}
	}
}

// route returns the host that an IPv4 packet reaches, or nil.
func (n *Network) route(from *Host, data []byte) *Host {
	if len(data) < 20 || data[0]>>4 != 4 {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, to := range n.Hosts {
		if to.Address == netip.AddrFrom4([4]byte(data[16:20])) && !n.blocked[[2]*Host{from, to}] && n.random.Float64() >= n.conditions.Loss {
			return to
		}
	}
	return nil
}

// enqueue puts a packet on a link, unless its queue is full.
func (n *Network) enqueue(l *link, p packet, delayed bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p.due = time.Now()
	if rate := n.conditions.BytesPerSecond; rate > 0 {
		takes := max(l.freeAt.Sub(p.due), 0) + time.Duration(float64(len(p.data))/rate*float64(time.Second))
		if takes > queueTime && l.freeAt.After(p.due) {
			return
		}
		p.due = p.due.Add(takes)
		l.freeAt = p.due
	}
	if delayed {
		p.due = p.due.Add(n.conditions.Delay)
	}
	select {
	case l.packets <- p:
	default:
	}
}

func (l *link) carry(arrive func(packet)) {
	for p := range l.packets {
		time.Sleep(time.Until(p.due))
		arrive(p)
	}
}
