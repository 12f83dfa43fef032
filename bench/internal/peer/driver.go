// Package peer drives other projects' agents, which run in Node.
package peer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// Driver is a process that has loaded one document. It answers each line with one.
type Driver struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

// Turn is one message of a user. A new Model begins a new conversation.
type Turn struct {
	// Model and API are base URLs, and Headers go to the API.
	Model   string            `json:"model"`
	API     string            `json:"api"`
	Headers map[string]string `json:"headers"`
	Text    string            `json:"text"`
}

// Command returns what runs the agent.mjs in a folder.
func Command(ctx context.Context, dir, document string) *exec.Cmd {
	return exec.CommandContext(ctx, "node", filepath.Join(dir, "agent.mjs"), document)
}

// Start runs [Command] and waits until it is ready.
func Start(ctx context.Context, dir, document string) (*Driver, error) {
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		return nil, fmt.Errorf("run npm ci --prefix %s first", dir)
	}
	d := &Driver{cmd: Command(ctx, dir, document)}
	d.cmd.Stderr = os.Stderr
	d.cmd.Cancel = func() error { return d.cmd.Process.Signal(os.Interrupt) } // so that it ends its own children
	input, inputErr := d.cmd.StdinPipe()
	output, outputErr := d.cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	d.input, d.output = input, bufio.NewReader(output)
	if err := d.cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := d.read(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close ends the process.
func (d *Driver) Close() {
	_ = d.input.Close()
	_ = d.cmd.Wait() // a failure has shown in read
}

// Play returns when the agent has ended its turn, with the approvals that it asked for.
func (d *Driver) Play(turn Turn) (approvals int, err error) {
	line, _ := json.Marshal(turn)
	if _, err := d.input.Write(append(line, '\n')); err != nil {
		return 0, err
	}
	return d.read()
}

func (d *Driver) read() (approvals int, err error) {
	line, err := d.output.ReadBytes('\n')
	if err != nil {
		return 0, fmt.Errorf("the driver ended: %w", err)
	}
	var reply struct {
		Approvals int    `json:"approvals"`
		Error     string `json:"error"`
	}
	err = json.Unmarshal(line, &reply)
	if reply.Error != "" {
		err = errors.New(reply.Error)
	}
	return reply.Approvals, err
}
