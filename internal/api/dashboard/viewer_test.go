package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/apitest"
)

// placeOn returns the place in the window that is some shares of the way across and down the canvas.
func (b *tab) placeOn(across, down float64) (x, y float64) {
	b.t.Helper()
	box := eval[[]float64](b, "['x', 'y', 'width', 'height'].map((key) => $('canvas').getBoundingClientRect()[key])")
	return box[0] + across*box[2], box[1] + down*box[3]
}

// colourAt returns the red, green and blue of such a place, once it has been painted.
func (b *tab) colourAt(across, down float64) []int {
	b.t.Helper()
	return eval[[]int](b, `(await new Promise(requestAnimationFrame),
		[...$("canvas").getContext("2d").getImageData(%s * $("canvas").width, %s * $("canvas").height, 1, 1).data.slice(0, 3)])`, across, down)
}

// reads waits until the viewer gives the element in its middle as some text.
func (b *tab) reads(text string) {
	b.t.Helper()
	b.until("$('.viewer[aria-busy=false]')")
	b.press("canvas", kb.ArrowLeft+kb.ArrowRight)
	b.until("$('.readout code')?.innerText === %s", text)
}

func TestTheViewerSlicesPansAndZooms(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	b.store("v", "arange(5)[:, None, None] * 10**6 + arange(301)[:, None] * 1000 + arange(601)")
	b.visit("#/tensors")
	b.sees("tbody tr", "(5, 301, 601)")
	b.click("tbody a")
	b.reads("[0, 150, 300] = 150300")
	top, bottom := b.colourAt(0.5, 0.06), b.colourAt(0.5, 0.9)
	require.True(t, top[1] < 40 && bottom[1] > 200, "the least is dark and the greatest bright: %v, %v", top, bottom)

	b.press("[type=range]", kb.ArrowRight+kb.ArrowRight)
	b.reads("[2, 150, 300] = 2150300")
	b.press("canvas", "++++++++"+strings.Repeat(kb.ArrowDown, 3)) // an element now has 128 pixels, and a key moves by 40
	b.reads("[2, 151, 300] = 2151300")
	x, y := b.placeOn(0.5, 0.5)
	b.do(chromedp.DragAndDropXY(x, y, x-3*128, y))
	b.reads("[2, 151, 303] = 2151303")
	b.until("location.hash.includes(',303.5')")
	b.do(chromedp.Reload())
	b.reads("[2, 151, 303] = 2151303")

	b.fill("[name=down]", "2")
	b.until("$('[name=across]').value === '1'")
	b.press("canvas", "++++++++"+strings.Repeat(kb.ArrowDown, 3))
	b.reads("[2, 150, 301] = 2150301")
	b.fill("[name=down]", "-1")
	b.fill("[type=number][aria-label='Index along axis 2']", "7")
	b.reads("[2, 150, 7] = 2150007")

	touch := func(kind input.DispatchTouchEventType, points ...*input.TouchPoint) {
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: points})
		require.NoError(t, err)
	}
	x, y = b.placeOn(0.5, 0.5)
	touch(input.DispatchTouchEventTypeTouchStart, &input.TouchPoint{X: x, Y: y, ID: new(0.0)}, &input.TouchPoint{X: x + 50, Y: y, ID: new(1.0)})
	touch(input.DispatchTouchEventTypeTouchMove, &input.TouchPoint{X: x, Y: y, ID: new(0.0)}, &input.TouchPoint{X: x + 150, Y: y, ID: new(1.0)})
	b.until("Math.round(new URLSearchParams(location.hash.split('?')[1]).get('zoom')) === 3")
}

func TestTheViewerReadsLittleOfALargeTensor(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	b.store("square", "(arange(8000)[:, None] > arange(8000))")
	b.store("long", "arange(4 * 10**7, dtype='uint8')")
	var tiles atomic.Int64
	b.answer(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("slice") {
			tiles.Add(1)
		}
		return false
	})
	b.visit("#/tensors/square")
	b.sees(".readout", "1 in 32 along axis 0, 1 in 32 along axis 1")
	b.visit("#/tensors/long")
	b.sees(".readout", "1 in 65,536 along axis 0")
	require.EqualValues(t, 2, tiles.Load())
	b.visit("#/tensors/long?zoom=1e9&centre=0,33333333.5")
	b.reads(fmt.Sprint("[33333333] = ", 33333333%256))
	b.visit("#/jobs")
	b.until("document.querySelectorAll('tbody tr').length === 2") // looking made no job
}

func TestTheViewerWritesEveryTypeExactly(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	for i, c := range []struct{ dtype, literal, text string }{
		{"bool", "True", "True"}, {"int8", "-128", "-128"}, {"int16", "-300", "-300"}, {"int32", "-70000", "-70000"}, {"uint8", "255", "255"},
		{"uint16", "65535", "65535"}, {"uint32", "2**32 - 1", "4294967295"}, {"int64", "-2**62 - 1", "-4611686018427387905"},
		{"uint64", "2**63 - 1", "9223372036854775807"}, {"float16", "-1.5", "-1.5"}, {"bfloat16", "0.375", "0.375"}, {"float32", "0.1", "0.1"},
		{"float64", "1.7976931348623157e308", "1.7976931348623157e+308"}, {"float64", "nan", "nan"}, {"float16", "-inf", "-inf"},
		{"complex64", "1.5 - 2j", "1.5-2j"}, {"complex128", "0.1 + 3j", "0.1+3j"},
	} {
		shape, index := []string{"()", "(3,)", "(3, 1, 5)"}[i%3], []string{"[]", "[1]", "[1, 0, 2]"}[i%3]
		b.store(fmt.Sprint("v", i), fmt.Sprintf("full(%s, %s, dtype='%s')", shape, c.literal, c.dtype))
		b.visit(fmt.Sprint("#/tensors/v", i))
		b.reads(index + " = " + c.text)
	}
}

func TestTheViewerSaysWhatItCannotShow(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	b.store("none", "ones((0, 4))")
	b.visit("#/tensors/none")
	b.sees(".empty", "no elements")

	b.store("..", "arange(3)")
	b.answer(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("slice") {
			http.Error(w, `{"error": "a block is damaged", "status": 500}`, http.StatusInternalServerError)
		}
		return r.URL.Query().Has("slice")
	})
	b.visit(tensorAddress("..") + "?axes=7,x&at=-1&zoom=-3&centre=a&low=b")
	b.sees("[role=alert]", "a block is damaged")
	b.answer(nil)
	b.click(".readout button")
	b.reads("[1] = 1")

	b.click(".heading .danger")
	b.click("dialog .danger")
	b.sees(".heading", "1 stored")
}
