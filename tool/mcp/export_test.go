package mcp

import (
	"bufio"
	"bytes"
	"time"
)

// MendedMessages returns the JSON objects in a program's output, as the SDK would get them.
func MendedMessages(output []byte) (messages [][]byte) {
	for in := (frames{in: bufio.NewReader(bytes.NewReader(output))}); ; {
		f, err := in.next()
		if err != nil {
			return messages
		}
		if message := mended(f.text); message != nil {
			messages = append(messages, message)
		}
	}
}

// Impatient returns a configuration that neither waits for slow servers nor leaves broken ones alone.
func Impatient() ClientConfig {
	return ClientConfig{stragglerTime: time.Nanosecond, retryTime: time.Nanosecond}
}
