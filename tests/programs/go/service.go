// service WORKERS [UPSTREAM]: an HTTP server with a path for each way to stall, among idle workers.
//
// The upstream is an address that answers a line, or an HTTP request, slowly.
package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

const step = 20 * time.Millisecond

var (
	stock   sync.Mutex
	events  = make(chan int, 2)
	lookups = make(chan int, 1<<16)
	never   = make(chan int)
)

func reserveStock() {
	stock.Lock()
	defer stock.Unlock()
	time.Sleep(step)
}

func publishEvent() { events <- 1 }

func fetchRate() {
	if reply, err := http.Get("http://" + os.Args[2]); err == nil {
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}

func askShard(group *sync.WaitGroup) {
	defer group.Done()
	time.Sleep(5 * step)
}

func askAllShards() {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go askShard(&group)
	}
	group.Wait()
}

// No handler is on this one's stack.
func lookUpInBackground() {
	var connection net.Conn
	for range lookups {
		if connection == nil {
			connection, _ = net.Dial("tcp", os.Args[2])
		}
		fmt.Fprint(connection, "lookup\n")
		bufio.NewReader(connection).ReadString('\n')
	}
}

func streamTicks(w http.ResponseWriter, r *http.Request) {
	for {
		select {
		case <-r.Context().Done():
			return
		case <-time.After(2 * step):
			fmt.Fprintln(w, "tick")
			w.(http.Flusher).Flush()
		}
	}
}

// It is late for a quarter of its time, and early for the rest.
func keepTime() {
	for {
		began := time.Now()
		sleepEarly()
		between := time.Now()
		sleepLate()
		fmt.Printf("site sleepLate %d 1\nsite keepTime %d 1\n", time.Since(between), time.Since(began))
	}
}

func sleepEarly() { time.Sleep(90 * time.Millisecond) }
func sleepLate()  { time.Sleep(30 * time.Millisecond) }

func idleWorker() { <-never }

func main() {
	workers, _ := strconv.Atoi(os.Args[1])
	for i := 0; i < workers; i++ {
		go idleWorker()
	}
	go keepTime()
	go lookUpInBackground()
	go func() {
		for range events {
			time.Sleep(step)
		}
	}()
	for path, work := range map[string]func(){
		"/": func() {}, "/mutex": reserveStock, "/channel": publishEvent, "/upstream": fetchRate,
		"/shards": askAllShards, "/background": func() { lookups <- 1 },
	} {
		work := work
		http.HandleFunc(path, func(http.ResponseWriter, *http.Request) { work() })
	}
	http.HandleFunc("/stream", streamTicks)

	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	fmt.Printf("port %d\nready\n", listener.Addr().(*net.TCPAddr).Port)
	http.Serve(listener, nil)
}
