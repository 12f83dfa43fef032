package errand

import (
	"context"
	"sync"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
)

// artifactVersions is held while an artifact is given its version.
type artifactVersions struct {
	sync.Mutex
	// latest has each name's version, for as long as the turn has just so many
	// events. So a result with thousands of files reads the log once.
	latest map[string]int
	events int
}

// emitArtifact logs a file under the next version of its name.
func (t *Turn) emitArtifact(ctx context.Context, artifact event.Artifact) (event.Artifact, error) {
	known := &t.artifacts
	known.Lock()
	defer known.Unlock()
	t.mu.Lock()
	events := len(t.log)
	t.mu.Unlock()
	if known.latest == nil || known.events != events {
		files, err := fold.ReadFiles(ctx, t, t.Info().Base)
		if err != nil {
			return artifact, err
		}
		known.latest = files.Versions()
	}
	artifact.Version = known.latest[artifact.File.Name] + 1
	t.Emit(artifact)
	known.latest[artifact.File.Name], known.events = artifact.Version, events+1
	return artifact, nil
}
