// parked: goroutines that wait for good, in every way. It prints Go's own trace of them.
package main

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"
)

var (
	mutex   sync.Mutex
	rwMutex sync.RWMutex
	group   sync.WaitGroup
	nobody  = make(chan int)
	nothing = make(chan int)
)

func lock()     { mutex.Lock() }
func readLock() { rwMutex.RLock() }
func join()     { group.Wait() }
func sleep()    { time.Sleep(time.Hour) }
func send()     { nobody <- 1 }

func waitForCondition() {
	condition := sync.NewCond(new(sync.Mutex))
	condition.L.Lock()
	condition.Wait()
}

func choose() {
	select {
	case <-nothing:
	case nobody <- 1:
	}
}

//go:noinline
func receive[T any](from chan T) T { return <-from }

// The compiler inlines both of these, and send.
func inner() { send() }
func outer() { inner() }

type waiter interface{ wait() }
type order struct{ a, b int }

// A call through the interface goes through a wrapper.
//
//go:noinline
func (order) wait() { outer() }

//go:noinline
func callMethod(value waiter) { value.wait() }

//go:noinline
func recurse(depth int) {
	if depth > 0 {
		recurse(depth - 1)
	}
	receive(nothing)
}

func readReply(connection net.Conn)   { connection.Read(make([]byte, 1)) }
func readRequest(connection net.Conn) { connection.Read(make([]byte, 1)) }

// Once no other goroutine runs or is about to.
func traceOfOthers() string {
	buffer := make([]byte, 1<<20)
	for {
		time.Sleep(10 * time.Millisecond)
		_, others, _ := strings.Cut(string(buffer[:runtime.Stack(buffer, true)]), "\n\n")
		if !strings.Contains(others, "[runn") {
			return others
		}
	}
}

func main() {
	mutex.Lock()
	rwMutex.Lock()
	group.Add(1)
	for _, wait := range []func(){lock, lock, readLock, join, sleep, waitForCondition, choose} {
		go wait()
	}
	go callMethod(order{})
	go recurse(20)

	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	client, _ := net.Dial("tcp", listener.Addr().String())
	server, _ := listener.Accept()
	go readReply(client)
	go readRequest(server)

	fmt.Printf("%s\nport %d\nready\n", traceOfOthers(), listener.Addr().(*net.TCPAddr).Port)
	os.Stdin.Read(make([]byte, 1))
}
