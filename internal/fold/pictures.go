package fold

import (
	"slices"

	"github.com/errand/errand/event"
)

// A result shows the model only as many pictures, and as large, as every provider takes.
const (
	maxPictures    = 8
	maxPictureSize = 3_750_000 // 5 MB in base64
)

// applyArtifact notes a picture that a call has made, in case its result shows it.
func (s *State) applyArtifact(e event.Artifact) {
	isPicture := slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, e.File.MediaType)
	if c := s.open[e.CallID]; c != nil && isPicture && e.File.Size <= maxPictureSize && len(c.pictures) < maxPictures {
		c.pictures = append(c.pictures, e.File)
	}
}
