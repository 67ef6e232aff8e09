// batch: a job that serves nobody. It joins four goroutines that sleep, beside spare workers.
package main

import (
	"sync"
	"time"
)

func backOff(group *sync.WaitGroup) {
	defer group.Done()
	time.Sleep(500 * time.Millisecond)
}

func spareWorker(work chan int) { <-work }

func main() {
	work := make(chan int)
	for i := 0; i < 100; i++ {
		go spareWorker(work)
	}
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go backOff(&group)
	}
	group.Wait()
}
