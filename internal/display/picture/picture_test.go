package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/display/picture/sketch"
)

func drawn(t *testing.T, kind string, shape chunk.Shape, values ...float64) image.Image {
	data, err := Draw("title", kind, shape, values)
	require.NoError(t, err)
	picture, err := png.Decode(bytes.NewReader(data))
	require.NoError(t, err)
	require.Equal(t, image.Rect(0, 0, 900, 600), picture.Bounds())
	return picture
}

func at(picture image.Image, x, y int) color.RGBA {
	return color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA)
}

func TestAHeatMapHasRowZeroAtTheTopAndGreyForNothing(t *testing.T) {
	picture := drawn(t, sketch.Values, chunk.Shape{2, 1, 2}, 0, 1, 2, math.NaN())
	least, middle, greatest := at(picture, 250, 150), at(picture, 600, 150), at(picture, 250, 450)
	require.True(t, least.G < middle.G && middle.G < greatest.G, "%v %v %v", least, middle, greatest)
	require.Equal(t, color.RGBA{200, 200, 200, 255}, at(picture, 600, 450))
}

func TestAHistogramHasABarForEachCount(t *testing.T) {
	picture := drawn(t, sketch.Histogram, chunk.Shape{11}, 0, 1, 10, 1)
	require.Equal(t, ink, at(picture, 250, 300))
	require.NotEqual(t, ink, at(picture, 700, 300))
}

func TestALineSpansTheLeastAndTheGreatest(t *testing.T) {
	require.Equal(t, ink, at(drawn(t, sketch.Values, chunk.Shape{2}, -1, -1, 1, 1), 450, 300))
	for _, x := range []float64{math.NaN(), 0, math.MaxFloat64} { // the axes have no extent, or too much
		drawn(t, sketch.Values, chunk.Shape{1}, -x, x)
		drawn(t, sketch.Values, chunk.Shape{2, 2}, x, x, -x, x)
	}
}
