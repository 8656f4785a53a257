package store

import (
	"context"
	"errors"
	"fmt"

	"outcore/internal/cluster/kv"
)

// A version's labels are a record beside its manifest. So listing tensors does not read them, and a release that knows
// none still opens the tensor.

// Label gives a pending version a document of dimension names, attributes and coordinates, before it is described.
func (c *Catalog) Label(ctx context.Context, version string, labels any) error {
	blob, pages, err := kv.Cut(labels)
	if err == nil {
		_, err = c.labels.Put(ctx, version, blob, kv.Any) // first, so that a sweep finds the pages
	}
	if err != nil {
		return fmt.Errorf("writing its labels: %w", err)
	}
	return c.labelPages.Put(ctx, version, blob, pages)
}

// Labels decodes what Label was given. For a version that has none, it leaves labels as they are.
func (c *Catalog) Labels(ctx context.Context, version string, labels any) error {
	blob, _, err := c.labels.Get(ctx, version)
	if errors.Is(err, kv.ErrMissing) {
		return nil
	} else if err == nil {
		err = c.labelPages.Get(ctx, version, blob, labels)
	}
	if err != nil {
		return fmt.Errorf("reading its labels: %w", err)
	}
	return nil
}

func (c *Catalog) dropLabels(ctx context.Context, version string) error {
	blob, _, err := c.labels.Get(ctx, version)
	if errors.Is(err, kv.ErrMissing) {
		return nil
	} else if err != nil && !errors.Is(err, kv.ErrDamaged) {
		return err
	} else if err := c.labelPages.Delete(ctx, version, blob); err != nil {
		return err
	}
	return c.labels.Delete(ctx, version, kv.Any)
}
