//go:build !linux

package network

import "errors"

func (*Host) create() error { return errors.ErrUnsupported }
