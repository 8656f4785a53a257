package format

import (
	"context"
	"fmt"
)

// WritableKeys is Writable for many keys of one file or group, which returns an address for each. Their ordinals follow
// from the address's.
func (a Address) WritableKeys(ctx context.Context, keys []string) (addresses []Address, err error) {
	if writer := a.folderWriter(); writer != nil {
		addresses, err = writer.WritableKeys(ctx, a, keys)
	} else if a.Key = keys[0]; !a.Merges() {
		err = fmt.Errorf("cannot write every key to %s: this format holds one tensor", a.Path)
	} else {
		err = a.Writable(ctx)
		for _, a.Key = range keys {
			addresses = append(addresses, a)
		}
	}
	for i := range addresses {
		addresses[i].Ordinal = a.Ordinal + i
	}
	return addresses, err
}
