// journal SECONDS: a slow synchronous write among idle goroutines, and a sleep in C.
package main

// #include <unistd.h>
// __attribute__((noinline)) static int nap_in_c(void) { return usleep(2000) + 1; }
import "C"

import (
	"fmt"
	"os"
	"time"
)

//go:noinline
func writeJournal(file *os.File) {
	file.Write(make([]byte, 65536))
	file.Sync()
}

//go:noinline
func handleOrder(file *os.File) {
	writeJournal(file)
}

//go:noinline
func pause() {
	C.nap_in_c()
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	file, _ := os.CreateTemp("/var/tmp", "offcpu-test")
	os.Remove(file.Name())
	for i := 0; i < 8; i++ {
		go time.Sleep(time.Hour)
	}
	fmt.Println("ready")
	for end := time.Now().Add(length); time.Now().Before(end); pause() {
		handleOrder(file)
	}
}
