// churn: stacks that grow, shrink, move and are used again, as fast as they can be.
//
// A true stack is all of one color, and its calls go round in order: red1, red2, red3, red1...
package main

import (
	"fmt"
	"math/rand"
	"runtime"
	"time"
)

//go:noinline
func red1(depth int) { red2(depth) }

//go:noinline
func red2(depth int) { red3(depth) }

//go:noinline
func red3(depth int) {
	if depth > 0 {
		red1(depth - 1)
	}
	if rand.Intn(8) == 0 {
		time.Sleep(time.Duration(rand.Intn(2000)) * time.Microsecond)
	}
}

// The frames of both colors have the same sizes, so only their return addresses differ.
//
//go:noinline
func blue1(depth int) { blue2(depth) }

//go:noinline
func blue2(depth int) { blue3(depth) }

//go:noinline
func blue3(depth int) {
	if depth > 0 {
		blue1(depth - 1)
	}
	if rand.Intn(8) == 0 {
		runtime.Gosched()
		time.Sleep(time.Duration(rand.Intn(2000)) * time.Microsecond)
	}
}

func work(done chan bool) {
	for i := 0; i < 4; i++ {
		[]func(int){red1, blue1}[rand.Intn(2)](rand.Intn(1 << rand.Intn(8)))
	}
	done <- true
}

func main() {
	done := make(chan bool)
	for i := 0; i < 32; i++ {
		go work(done)
	}
	go func() {
		for range time.Tick(5 * time.Millisecond) {
			runtime.GC()
		}
	}()
	fmt.Println("ready")
	for range done {
		go work(done)
	}
}
