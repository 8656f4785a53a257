package network

import (
	"errors"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// create makes the host's namespace, with a loopback and a TUN device.
func (h *Host) create() error {
	if _, err := exec.LookPath("nsenter"); err != nil {
		return err
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good: the thread ends with this goroutine, and so never runs another in the namespace
		done <- h.unshare()
	}()
	return <-done
}

func (h *Host) unshare() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	tun, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: "/dev/net/tun", Err: err}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	configure := func(fd int, name string, request uint, set func(*unix.Ifreq)) {
		if r, failed := unix.NewIfreq(name); failed == nil && err == nil {
			set(r)
			err = unix.IoctlIfreq(fd, request, r)
		}
	}
	const name = "tun0"
	configure(tun, name, unix.TUNSETIFF, func(r *unix.Ifreq) { r.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI) })
	configure(socket, name, unix.SIOCSIFADDR, func(r *unix.Ifreq) { _ = r.SetInet4Addr(h.Address.AsSlice()) })
	configure(socket, name, unix.SIOCSIFNETMASK, func(r *unix.Ifreq) { _ = r.SetInet4Addr([]byte{255, 255, 255, 0}) })
	configure(socket, name, unix.SIOCSIFMTU, func(r *unix.Ifreq) { r.SetUint32(mtu) })
	for _, name := range []string{name, "lo"} {
		configure(socket, name, unix.SIOCSIFFLAGS, func(r *unix.Ifreq) { r.SetUint16(unix.IFF_UP) })
	}
	_ = unix.Close(socket)
	if h.device = os.NewFile(uintptr(tun), name); err == nil {
		h.namespace, err = os.Open("/proc/thread-self/ns/net")
	}
	if err != nil {
		return errors.Join(err, h.device.Close())
	}
	return nil
}
