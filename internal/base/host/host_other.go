//go:build !linux

package host

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// These do on other systems what they can of what host_linux.go describes. The memory budget is not kept there.

// Reserve does nothing.
func Reserve(*os.File, int64, int64) error { return nil }

// PunchHole does nothing.
func PunchHole(string, int64, int64) error { return nil }

// StartWriteback does nothing.
func StartWriteback(*os.File, int64, int64) {}

// Exchange is not supported.
func Exchange(string, string) error { return errors.ErrUnsupported }

// BootID changes when the machine restarts.
func BootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Resident returns 0.
func Resident() int64 { return 0 }

// Pages is a range of addresses.
type Pages struct{ From, To uintptr }

// PagesOf returns no addresses.
func PagesOf([]byte) Pages { return Pages{} }

// Evict does nothing.
func (Pages) Evict() {}

// Mappings returns none.
func Mappings(string) map[string][]Pages { return nil }

// PreferHuge does nothing.
func (Pages) PreferHuge() {}

// DropFromCache does nothing.
func DropFromCache(*os.File) {}

// OpenDirect returns nil.
func OpenDirect(*os.File) *os.File { return nil }

// IsCached reports true.
func IsCached(*os.File, int64) bool { return true }

// ReadAhead does nothing.
func ReadAhead(*os.File, int64, int64) {}
