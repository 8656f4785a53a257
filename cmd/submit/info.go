package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"outcore/chunk"
	"outcore/internal/cluster/client"
)

func (a *app) info(ctx context.Context, args []string) error {
	described, err := a.session.Describe(ctx, args[0])
	if err != nil {
		return err
	}
	return a.print(described, func() string {
		if dataset, is := described.(client.Dataset); is {
			return datasetText(dataset)
		}
		return tensorText(described.(client.Tensor))
	})
}

func tensorText(t client.Tensor) string {
	rows := table{{"dtype", t.DType}, {"shape", t.Shape}}
	if t.Dimensions != nil {
		rows = append(rows, []any{"dimensions", dimensionsText(t.Dimensions)})
	}
	rows = append(rows, []any{"size", fmt.Sprintf("%s (%d elements)", client.Bytes(t.Bytes), t.Shape.Size())})
	if t.Chunk != nil {
		rows = append(rows, []any{"chunk", t.Chunk})
	}
	if t.Copies > 0 {
		rows = append(rows, table{{"blocks", t.Blocks}, {"copies", copies(t)}, {"created", t.Created.Local().Format(time.DateTime)}}...)
	}
	if len(t.Workers) > 0 {
		rows = append(rows, []any{"workers", strings.Join(t.Workers, ", ")})
	}
	text := rows.String()
	if len(t.Coordinates) > 0 {
		rows = table{{"COORDINATE", "DTYPE", "DIMENSIONS", "VALUES", "UNITS"}}
		for _, c := range t.Coordinates {
			values := oneLine(c.First)
			if c.Shape.Size() > 1 {
				values += " ... " + oneLine(c.Last)
			}
			rows = append(rows, []any{oneLine(c.Name), dtypeText(c.DType), dimensionsText(c.Dimensions), values, attributeText(c.Attributes["units"])})
		}
		text += "\n" + rows.String()
	}
	return text + attributesText(appendAttributes(nil, "", t.Labels))
}

func datasetText(d client.Dataset) string {
	rows, attributes := table{{"KEY", "DTYPE", "SHAPE"}}, appendAttributes(nil, "", client.Labels{Attributes: d.Attributes})
	for _, group := range slices.Sorted(maps.Keys(d.Groups)) {
		attributes = appendAttributes(attributes, group+"/:", client.Labels{Attributes: d.Groups[group]})
	}
	named := slices.ContainsFunc(d.Keys, func(k client.DatasetKey) bool { return k.Dimensions != nil })
	if named {
		rows[0] = append(rows[0], "DIMENSIONS", "ROLE")
	}
	for _, k := range d.Keys {
		row := []any{oneLine(k.Key), dtypeText(k.DType), k.Shape}
		if k.Error != "" {
			row = []any{oneLine(k.Key), "-", k.Error}
		} else if named {
			row = append(row, dimensionsText(k.Dimensions), k.Role)
		}
		rows, attributes = append(rows, row), appendAttributes(attributes, k.Key+":", k.Labels)
	}
	return rows.String() + attributesText(attributes)
}

func dtypeText(d chunk.DType) string {
	if d == 0 {
		return "string"
	}
	return d.String()
}

func dimensionsText(names []string) string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = cmp.Or(oneLine(name), "-")
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func appendAttributes(rows table, prefix string, labels client.Labels) table {
	if labels.FillValue != nil {
		rows = append(rows, []any{oneLine(prefix + "_FillValue"), attributeText(labels.FillValue)})
	}
	for _, name := range slices.Sorted(maps.Keys(labels.Attributes)) {
		rows = append(rows, []any{oneLine(prefix + name), attributeText(labels.Attributes[name])})
	}
	return rows
}

func attributesText(rows table) string {
	if len(rows) == 0 {
		return ""
	}
	return "\n" + append(table{{"ATTRIBUTE", "VALUE"}}, rows...).String()
}

// attributeText returns the start of a value, which --json has whole.
func attributeText(value json.RawMessage) string {
	const most = 100
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = strings.Join(strings.Fields(string(value)), " ")
	}
	if letters := []rune(text); len(letters) > most {
		text = string(letters[:most]) + "..."
	}
	return oneLine(text)
}

// oneLine quotes a file's text if it would break a table or steer a terminal.
func oneLine(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
