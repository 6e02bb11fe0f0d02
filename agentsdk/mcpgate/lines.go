package mcpgate

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/hookweir/hookweir/schema"
)

// MaxMessageSize is the longest line that the proxy carries.
const MaxMessageSize = 256 << 20

// eachLine passes on each line with its ending, until the input ends. The line
// is only lent.
func eachLine(input io.Reader, handle func(line []byte)) error {
	lines := bufio.NewReaderSize(input, 64<<10)
	for {
		var long []byte
		line, err := lines.ReadSlice('\n')
		for ; errors.Is(err, bufio.ErrBufferFull); line, err = lines.ReadSlice('\n') {
			if long = append(long, line...); len(long) > MaxMessageSize {
				return fmt.Errorf("a message is longer than %d MiB", MaxMessageSize>>20)
			}
		}
		if long != nil {
			line = append(long, line...)
		}
		if len(line) > 0 {
			handle(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// lineWriter keeps the lines of several goroutines apart.
type lineWriter struct {
	mu      sync.Mutex
	to      io.Writer
	unended bool // the last line of an input may lack its ending
}

func (w *lineWriter) write(line []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unended {
		line = append([]byte("\n"), line...)
	}
	w.unended = line[len(line)-1] != '\n'
	_, err := w.to.Write(line)
	return err
}

func (w *lineWriter) send(message schema.JSON) error { return w.write([]byte(message + "\n")) }
