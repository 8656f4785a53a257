package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"outcore/client"
)

func Example() {
	ctx := context.Background()
	c := client.New(os.Getenv("OUTCORE_URL"), os.Getenv("OUTCORE_TOKEN"))

	x := client.Array[float32]{Shape: []int64{2, 3}, Data: []float32{3, 1, 2, 9, 8, 7}}
	if _, err := client.Put(ctx, c, "x", x); err != nil {
		log.Fatal(err)
	}
	job, err := c.Run(ctx, client.Request{Program: client.Program{Text: "sort(x)"}, Outputs: map[string]string{"": "@y"}})
	if err != nil {
		log.Fatal(err)
	}
	y, err := client.Get[float32](ctx, c, "y", ":, :2")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.State, y.Shape, y.Data)
	// Output: done [2 2] [1 2 7 8]
}

func ExampleCompute() {
	c := client.New(os.Getenv("OUTCORE_URL"), os.Getenv("OUTCORE_TOKEN"))
	program := client.Program{Text: "repeat(arange(10**12), k)[-4:]", Parameters: map[string]string{"k": "3"}}
	last, err := client.Compute[int64](context.Background(), c, program)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(last.Data)
	// Output: [999999999998 999999999999 999999999999 999999999999]
}

func ExampleClient_Follow() {
	ctx := context.Background()
	c := client.New(os.Getenv("OUTCORE_URL"), os.Getenv("OUTCORE_TOKEN"))
	id, err := c.Submit(ctx, client.Request{Program: client.Program{Text: "arange(10**6).sum()"}, Key: "the nightly sum"})
	if err != nil {
		log.Fatal(err)
	}
	job, err := c.Follow(ctx, id, func(p client.Progress) { log.Printf("%.0f%%: %s", 100*p.Fraction, p.Name) })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Results[0].Text)
	// Output: 499999500000
}

// A tensor of any size goes from one reader to another, and is never whole in memory.
func ExampleClient_Download() {
	ctx := context.Background()
	c := client.New(os.Getenv("OUTCORE_URL"), os.Getenv("OUTCORE_TOKEN"))
	if _, err := c.Run(ctx, client.Request{Program: client.Program{Text: "ones((1000, 100))"}, Outputs: map[string]string{"": "@ones"}}); err != nil {
		log.Fatal(err)
	}
	npy, err := c.Download(ctx, "ones", "::10")
	if err != nil {
		log.Fatal(err)
	}
	defer npy.Close()
	written, err := io.Copy(io.Discard, npy) // or to a file
	fmt.Println(written, err)
	// Output: 80128 <nil>
}

func ExampleError() {
	c := client.New(os.Getenv("OUTCORE_URL"), os.Getenv("OUTCORE_TOKEN"))
	_, err := c.Explain(context.Background(), client.Request{Program: client.Program{Text: "a = ones(3)\nsrot(a)"}})
	if failure, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(failure.Code, failure.Place.Line, failure.Place.Column)
	}
	// Output: refused 2 1
}
