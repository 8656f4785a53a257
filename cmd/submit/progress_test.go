package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
)

func TestTheBarSaysTheStageTheSpeedAndTheTimeLeft(t *testing.T) {
	var c pace
	start, p := time.Unix(0, 0), job.Progress{Stage: 1, Stages: 2, Name: "sort", Tasks: 10, Bytes: 10 << 30}
	require.Equal(t, "1/2 sort", c.describe(p, start))
	p.Done = 2
	require.Equal(t, "1/2 sort, 512 MiB/s, 36s left", c.describe(p, start.Add(4*time.Second)), "a transfer's stages count as equal")
	p.Fraction, p.Left = 0.04, 99.5
	require.Equal(t, "1/2 sort, 512 MiB/s, 1m40s left", c.describe(p, start.Add(4*time.Second)))
	p.Stage, p.Left = 2, 0
	require.Equal(t, "2/2 sort", c.describe(p, start.Add(5*time.Second)))
}
