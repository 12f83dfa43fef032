package errand

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// A shelvedFile is an upload or an artifact that a call can send.
type shelvedFile struct {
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

// A fileShelf is a session's files, oldest first, as of a seq.
type fileShelf struct {
	Files   []*shelvedFile `json:"files,omitempty"`
	Through int64          `json:"through"`
}

// fileRef stands for a file in stored arguments. It names the content, so an
// approval covers the very bytes.
func fileRef(f event.Attachment) string {
	id := f.Blob
	if id == "" {
		id = contentID(f.Data)
	}
	return fmt.Sprintf("file:%s#%s", f.Name, id[:16])
}

// shelf returns the session's files, going on from those that the last compaction stored.
func (t *Turn) shelf(ctx context.Context) (fileShelf, error) {
	stored, err := readCheckpoint(t.lastCompaction()) // without one, the whole log is read
	if err != nil {
		return fileShelf{}, err
	}
	shelf, started := stored.Files, map[string][]byte{}
	for e, err := range t.Log(ctx, shelf.Through) {
		if err != nil {
			return shelf, err
		}
		shelf.Through = max(shelf.Through, e.Head().Seq)
		switch e := e.(type) {
		case event.File:
			shelf.add(shelvedFile{Attachment: e.File})
		case event.Artifact:
			shelf.add(shelvedFile{Attachment: e.File, Version: e.Version, Explained: true})
		case event.Answered:
			for _, f := range e.Files {
				shelf.add(shelvedFile{Attachment: f, Sent: true})
			}
		case event.CallStarted:
			started[e.CallID] = e.Arguments
		case event.CallEnded: // after a failure the model may well try again
			if args := started[e.CallID]; e.Status != event.CallFailed && bytes.Contains(args, []byte(`"file:`)) {
				for _, f := range shelf.Files {
					f.Sent = f.Sent || bytes.Contains(args, jsonptr.Quote(f.Ref))
				}
			}
		case event.RunEnded:
			for _, f := range shelf.Files {
				f.Answered = f.Answered || e.Status == event.Done
			}
		case event.Text:
			for _, f := range shelf.Files {
				f.Old, f.Explained = f.Old || f.Answered && f.Explained, true
			}
		default:
		}
	}
	return shelf, nil
}

func (shelf *fileShelf) add(f shelvedFile) {
	if f.URL == "" && f.ProviderID == "" {
		f.Ref = fileRef(f.Attachment)
		shelf.Files = append(shelf.Files, &f)
	}
}

// storeShelf returns the shelf as a compaction keeps it: the newest upload and
// artifact of each name, with their bytes in blobs.
func (t *Turn) storeShelf(ctx context.Context) (fileShelf, error) {
	shelf, err := t.shelf(ctx)
	seen := map[string]bool{}
	for i, f := range slices.Backward(shelf.Files) {
		key := fmt.Sprint(f.Version > 0, f.Name)
		if seen[key] {
			shelf.Files = slices.Delete(shelf.Files, i, i+1)
		} else if seen[key] = true; f.Blob == "" {
			f.Blob, f.Data = t.KeepBlob(f.Data), nil
		}
	}
	return shelf, err
}

// find returns the newest file with a reference or a name.
func (shelf fileShelf) find(name string) *shelvedFile {
	for _, f := range slices.Backward(shelf.Files) {
		if f.Ref == name || f.Name == name {
			return f
		}
	}
	return nil
}

// fresh returns the unsent uploads of the present request or, if there are
// none, its unsent artifacts.
func (shelf fileShelf) fresh() []*shelvedFile {
	var uploads, artifacts []*shelvedFile
	for _, f := range shelf.Files {
		switch {
		case f.Sent || f.Old || shelf.find(f.Name) != f:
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

func (shelf fileShelf) names() []string {
	var names []string
	for _, f := range shelf.Files {
		if !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

// openFiles loads the bytes of the files that a job sends.
func (r *run) openFiles(ctx context.Context, j *job) (err error) {
	for ref, f := range j.call.Files {
		if j.call.Files[ref], err = r.turn.Session().load(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

// addArtifact logs a file under the next version of its name, and returns what
// the model is told of it.
func (t *Turn) addArtifact(ctx context.Context, callID string, f event.Attachment) (string, error) {
	f, err := checkFile(f)
	if err != nil {
		return "", err
	}
	t.artifacts.Lock()
	defer t.artifacts.Unlock()
	shelf, err := t.shelf(context.WithoutCancel(ctx))
	if err != nil {
		return "", err
	}
	version := 1
	for _, other := range shelf.Files {
		if other.Name == f.Name {
			version = max(version, other.Version+1)
		}
	}
	t.Emit(event.Artifact{File: f, Version: version, CallID: callID})
	return fmt.Sprintf("Saved for the user as the artifact %s, version %d. To send it in a call's file field, set that field to its name.", describeFile(f), version), nil
}
