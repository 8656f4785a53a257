package zarr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"outcore/internal/format"
)

// placeVariables finds places for the variables of a draft, which has got some dimensions, and returns the names of those
// that its attribute "coordinates" is to list.
func (n *namer) placeVariables(ctx context.Context, d draft, dimensions []string) (listed []string, err error) {
	wasRenamed := func(name string) bool {
		return slices.Contains(d.Description.Dimensions, name) && !slices.Contains(dimensions, name)
	}
	for _, v := range d.Variables {
		if slices.ContainsFunc(v.Dimensions, wasRenamed) {
			continue
		}
		isThere, err := n.place(ctx, d, beside(parentOf(d.place()), v.Name), v)
		if err != nil {
			return nil, err
		}
		name := path.Base(v.Name)
		foreign := slices.ContainsFunc(v.Dimensions, func(name string) bool { return !slices.Contains(dimensions, name) })
		if isThere && v.Coordinate && !foreign && !slices.Contains(dimensions, name) && name != d.Zarr.Name() {
			listed = append(listed, name)
		}
	}
	return listed, nil
}

// loose finds places for the variables of whole datasets that go with none of some drafts.
func (n *namer) loose(ctx context.Context, drafts []draft) error {
	for _, d := range drafts {
		for i := 0; d.Group != nil && i < len(d.Group.Variables); i++ {
			v := d.Group.Variables[i]
			if _, err := n.place(ctx, d, beside(d.Group.Path, v.Name), v); err != nil {
				return err
			}
		}
	}
	return nil
}

// place has a variable of a draft written at a path, unless an array stays there or it does not fit its group. It reports
// whether the group will have an array of that name.
func (n *namer) place(ctx context.Context, d draft, place string, v format.Variable) (isThere bool, err error) {
	if n.replaced[place] {
		return true, nil
	} else if !canWrite(v) || !strings.HasPrefix(place, d.Zarr.Group+"/") {
		n.warn("%s is written without %.200q, which a Zarr group cannot hold", d.Path, v.Name)
		return false, nil
	}
	own := d.sibling(place)
	lengths, siblings, err := n.lengthsAround(ctx, own, outline{})
	if err != nil {
		return false, err
	}
	name := own.Zarr.Name()
	if other, exists := siblings[name]; exists {
		n.compare(ctx, d, placed{Variable: v, path: place, isThere: true}, other)
		return slices.Equal(other.shape, v.Shape), nil
	} else if _, err := oldArray(ctx, own.Address); errors.Is(err, errNoArray) {
		n.warn("%s is written without %.200q, as something that is not an array has that name", d.Path, name)
		return false, nil
	} else if err != nil {
		return false, err
	}
	dimensions := make([]string, len(v.Shape))
	copy(dimensions, v.Dimensions)
	_, isDimension := lengths[name]
	fits := !isDimension || slices.Contains(dimensions, name)
	for axis, length := range v.Shape {
		if dimensions[axis] == "" {
			dimensions[axis] = fmt.Sprintf("%s_dim_%d", name, axis)
		}
		bound, known := lengths[dimensions[axis]]
		fits = fits && (!known || bound == length)
	}
	if !fits {
		n.warn("%s is written without %.200q of shape %v, which does not fit the dimensions of its group", d.Path, name, v.Shape)
		return false, nil
	}
	v.Dimensions = dimensions
	siblings[name] = outline{shape: v.Shape, dimensions: dimensions, fresh: true, variable: &v}
	n.variables = append(n.variables, placed{Variable: v, path: place})
	return true, nil
}

// compare warns if the array that is at a variable's path has other values. It reads each once.
func (n *namer) compare(ctx context.Context, d draft, v placed, other outline) {
	there := other.variable
	if there == nil {
		if n.read[v.path] == nil {
			read, _ := readVariable(ctx, parentOf(v.path), path.Base(v.path)) // what cannot be read is not the same
			n.read[v.path], n.variables = &read, append(n.variables, v)
		}
		there = n.read[v.path]
	}
	if !there.Valid() || !there.Same(v.Variable) {
		n.warn("%s has other values of %q than its group, which keeps its own; to have both, write it to another group", d.Path, path.Base(v.path))
	}
}

// tied returns a draft's attributes, with those that tie it to other arrays of its group. Those of the array that it
// replaces hold as long as its dimensions do.
func (n *namer) tied(d draft, description format.Description, old outline, coordinates []string) format.Attributes {
	tied := format.Description{Attributes: format.Attributes{}}
	for _, name := range []string{"coordinates", "grid_mapping"} {
		if value := old.attributes[name]; value != nil && slices.Equal(description.Dimensions, old.dimensions) {
			tied.Attributes[name] = value
		}
	}
	maps.Copy(tied.Attributes, description.Attributes)
	var listed []string
	for _, name := range append(strings.Fields(tied.Text("coordinates")), coordinates...) {
		if !slices.Contains(listed, name) && n.exists(d, name) {
			listed = append(listed, name)
		}
	}
	if delete(tied.Attributes, "coordinates"); listed != nil {
		tied.Attributes["coordinates"] = jsonOf(strings.Join(listed, " "))
	}
	return tied.Attributes
}

// exists reports whether one of the groups around a draft will have an array.
func (n *namer) exists(d draft, name string) bool {
	return slices.ContainsFunc(d.Zarr.Groups(), func(group string) bool {
		_, stays := n.groups[group][name]
		return stays || n.replaced[group+"/"+name]
	})
}
