// Command bare-hook is the least that a hook on NATS can be: it sends its
// standard input as one request to URL and SUBJECT, and prints the reply.
package main

import (
	"io"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
)

func main() {
	if err := ask(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func ask(url, subject string) error {
	payload, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	nc, err := nats.Connect(url)
	if err != nil {
		return err
	}
	reply, err := nc.Request(subject, payload, time.Minute)
	if err == nil {
		_, err = os.Stdout.Write(reply.Data)
	}
	return err
}
