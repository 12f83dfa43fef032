package fold

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
)

// WholeLog is a [Log] that can also read the events before its base.
type WholeLog interface {
	Log(ctx context.Context, after int64) iter.Seq2[event.Event, error]
}

// A File is an upload or an artifact that a call can send.
type File struct {
	event.Attachment
	Ref string `json:"ref"`
	// Version is zero for an upload.
	Version int `json:"version,omitzero"`
	// Sent says that a call has had it.
	Sent bool `json:"sent,omitzero"`
	// A file is old once words have come with it, the run is done, and a new
	// request has followed.
	Explained bool `json:"explained,omitzero"`
	Answered  bool `json:"answered,omitzero"`
	Old       bool `json:"old,omitzero"`
}

// Files is a session's files, oldest first, as of the seq Through.
type Files struct {
	List    []*File `json:"files,omitempty"`
	Through int64   `json:"through"`
}

// FileRef stands for a file in stored arguments. It names the content, so an
// approval covers the very bytes.
func FileRef(f event.Attachment) string {
	id := f.Blob
	if id == "" {
		id = ids.Of(f.Data)
	}
	return fmt.Sprintf("file:%s#%s", f.Name, id[:16])
}

// ReadFiles returns the session's files. It goes on from those that the last
// compaction after the seq base stored, and without one reads the whole log.
func ReadFiles(ctx context.Context, log WholeLog, base int64) (Files, error) {
	var last event.Compacted
	for e := range log.Log(ctx, base) { // these are in memory
		if compacted, ok := e.(event.Compacted); ok {
			last = compacted
		}
	}
	stored, err := readCheckpoint(last)
	if err != nil {
		return Files{}, err
	}
	files, started := stored.Files, map[string][]byte{}
	for e, err := range log.Log(ctx, files.Through) {
		if err != nil {
			return files, err
		}
		files.apply(e, started)
	}
	return files, nil
}

// apply takes in an event. Started holds the arguments of the calls so far.
func (files *Files) apply(e event.Event, started map[string][]byte) {
	files.Through = max(files.Through, e.Head().Seq)
	switch e := e.(type) {
	case event.File:
		files.add(File{Attachment: e.File})
	case event.Artifact:
		files.add(File{Attachment: e.File, Version: e.Version, Explained: true})
	case event.Answered:
		for _, f := range e.Files {
			files.add(File{Attachment: f, Sent: true})
		}
	case event.CallRequested:
		for _, f := range e.Files {
			files.add(File{Attachment: f, Explained: true})
		}
	case event.CallStarted:
		started[e.CallID] = e.Arguments
	case event.CallEnded: // after a failure the model may well try again
		if args := started[e.CallID]; e.Status != event.CallFailed && bytes.Contains(args, []byte(`"file:`)) {
			for _, f := range files.List {
				f.Sent = f.Sent || bytes.Contains(args, jsonptr.Quote(f.Ref))
			}
		}
	case event.RunEnded:
		for _, f := range files.List {
			f.Answered = f.Answered || e.Status == event.Done
		}
	case event.Text:
		for _, f := range files.List {
			f.Old, f.Explained = f.Old || f.Answered && f.Explained, true
		}
	}
}

func (files *Files) add(f File) {
	if f.URL == "" && f.ProviderID == "" {
		f.Ref = FileRef(f.Attachment)
		files.List = append(files.List, &f)
	}
}

// Shrink leaves what a checkpoint keeps: the newest upload and artifact of each
// name, with their bytes in blobs.
func (files *Files) Shrink(keepBlob func([]byte) string) {
	seen := map[string]bool{}
	for i, f := range slices.Backward(files.List) {
		key := fmt.Sprint(f.Version > 0, f.Name)
		if seen[key] {
			files.List = slices.Delete(files.List, i, i+1)
		} else if f.Blob == "" {
			f.Blob, f.Data = keepBlob(f.Data), nil
		}
		seen[key] = true
	}
}

// Find returns the newest file with a reference or a name.
func (files Files) Find(name string) *File {
	for _, f := range slices.Backward(files.List) {
		if f.Ref == name || f.Name == name {
			return f
		}
	}
	return nil
}

// Fresh returns the unsent uploads of the present request or, if there are
// none, its unsent artifacts.
func (files Files) Fresh() []*File {
	var uploads, artifacts []*File
	for _, f := range files.List {
		switch {
		case f.Sent || f.Old || files.Find(f.Name) != f:
		case f.Version > 0:
			artifacts = append(artifacts, f)
		default:
			uploads = append(uploads, f)
		}
	}
	if len(uploads) > 0 {
		return uploads
	}
	return artifacts
}

// Names lists the files' names, once each.
func (files Files) Names() []string {
	var names []string
	for _, f := range files.List {
		if !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

// Versions returns the latest version of each artifact, by name.
func (files Files) Versions() map[string]int {
	latest := map[string]int{}
	for _, f := range files.List {
		latest[f.Name] = max(latest[f.Name], f.Version)
	}
	return latest
}
