package textfile

import (
	"bufio"
	"bytes"
	"io"
)

// NewScanner returns a scanner of lines of up to limit bytes, which split ends at
// a CR or an LF. A plain scanner searches a line from its start after every
// read, which for one of many megabytes takes minutes.
func NewScanner(r io.Reader, limit int, split bufio.SplitFunc) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, limit+len("\n"))
	searched := 0
	lines.Split(func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		if atEOF || bytes.ContainsAny(data[searched:], "\r\n") {
			advance, line, err = split(data, atEOF)
		}
		searched = 0
		if advance == 0 {
			searched = len(data)
		}
		return advance, line, err
	})
	return lines
}
