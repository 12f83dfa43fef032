// Research is a lead agent with two workers, a skill, a plan, a report and a
// chart. Its models are scripted, so it needs no key: put a real model in their
// place and the rest stays the same.
//
//	go run ./examples/research
//	go run ./examples/research -serve 127.0.0.1:8420
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/knowledge"
	"github.com/errand/errand/server"
	"github.com/errand/errand/skill"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

type quarter struct {
	Name string `json:"name"`
	Sold int    `json:"sold"`
}

func team(dir string) (*errand.Agent, error) {
	skills, problems := skill.Load(filepath.Join(dir, "skills"))
	notes, err := knowledge.Load(filepath.Join(dir, "notes"), index.Config{})
	if err := errors.Join(append(problems, err)...); err != nil {
		return nil, err
	}
	sales := tool.Read("sales", "Laptops sold in each quarter", func(ctx context.Context, _ struct{}) ([]quarter, error) {
		err := tool.Report(ctx, event.Status{Text: "Adding up the ledger"})
		return []quarter{{"Q1", 120}, {"Q2", 135}, {"Q3", 110}, {"Q4", 84}}, err
	})
	publish := tool.New("publish", "Post a file on the team's board", func(_ context.Context, in struct {
		File tool.File `json:"file"`
	}) (string, error) {
		return fmt.Sprintf("Posted %s.", in.File.Name), nil
	})
	return &errand.Agent{
		Name: "lead", Model: leadModel, Skills: skills, Tools: tool.Set{publish},
		Builtins: tool.Set{builtin.Plan(), builtin.Artifacts(), builtin.UI()},
		Team: []*errand.Agent{
			{Name: "analyst", Description: "Knows the sales figures", Model: analystModel, Tools: tool.Set{sales}},
			{Name: "reader", Description: "Knows what customers say", Model: readerModel, Builtins: tool.Set{notes}},
		},
	}, nil
}

const request = "Why are laptop sales falling? Write a brief and post it."

// research runs the request, approves what waits, and prints each event.
func research(ctx context.Context, session *errand.Session, out io.Writer) error {
	after, err := session.Send(ctx, errand.Text(request))
	for waiting := true; waiting && err == nil; {
		for e, err := range session.Follow(ctx, after) {
			if err != nil {
				return err
			}
			if ended, ok := e.(event.RunEnded); ok {
				waiting = ended.Status == event.Waiting
			}
			_, _ = fmt.Fprintf(out, "%-10s %s\n", e.Head().Path, e.Name())
		}
		if waiting {
			after, err = session.Answer(ctx, errand.Answer{Decision: event.Approve, By: "the example"})
		}
	}
	return err
}

// serve sends the request, and leaves its approval to whoever opens the console.
func serve(ctx context.Context, rt *errand.Runtime, addr string, out io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	if _, err := rt.Session("research").Send(ctx, errand.Text(request)); err != nil {
		return err
	}
	console := server.New(rt, server.Config{})
	_, _ = fmt.Fprintf(out, "Console: http://%s/#token=%s\n", listener.Addr(), console.Token())
	return console.Serve(ctx, listener)
}

func main() {
	dir := flag.String("dir", "examples/research", "the folder with the skills and notes")
	addr := flag.String("serve", "", "show it in the console, on this `HOST:PORT`")
	flag.Parse()
	lead, err := team(*dir)
	if err != nil {
		log.Fatal(err)
	}
	if rt := errand.New(lead, errand.Config{}); *addr != "" {
		err = serve(context.Background(), rt, *addr, os.Stdout)
	} else {
		err = research(context.Background(), rt.Session("research"), os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}
