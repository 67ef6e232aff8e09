// spin: more goroutines that compute than threads to run them, so that signals preempt them.
package main

import (
	"fmt"
	"runtime"
)

var total int

//go:noinline
func count() {
	for {
		total++
	}
}

//go:noinline
func work() { count() }

func main() {
	runtime.GOMAXPROCS(1)
	fmt.Println("ready")
	for i := 0; i < 3; i++ {
		go work()
	}
	select {}
}
