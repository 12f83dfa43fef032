package vectors

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"

	"github.com/errand/errand/model"
)

// A model is known by its vector for the probe. Its name would not do: local
// servers answer to any name, and change the model behind one.
const (
	probe     = "Which model is this? 1, 2, 3."
	sameModel = 0.9999
)

// Cached is [Embed] with a cache in dir, if dir is not empty. Any number of
// processes may share it. What cannot be read from it is embedded again, and
// what cannot be written to it is only not kept.
func Cached(ctx context.Context, embedder model.Embedder, dir string, texts []string) ([][]float32, error) {
	if dir == "" {
		return Embed(ctx, embedder, texts)
	}
	probed, err := Embed(ctx, embedder, []string{probe})
	if err != nil {
		return nil, err
	}
	cache := folderOf(dir, probed[0])
	all := make([][]float32, len(texts))
	var missing []int
	for i, text := range texts {
		all[i] = cache.read(text)
		if len(all[i]) != len(probed[0]) {
			missing = append(missing, i)
		}
	}
	// Each batch is kept at once, so an interrupted start loses little.
	for batch := range slices.Chunk(missing, batchSize) {
		wanted := make([]string, len(batch))
		for j, i := range batch {
			wanted[j] = texts[i]
		}
		got, err := Embed(ctx, embedder, wanted)
		if err != nil {
			return nil, err
		}
		for j, i := range batch {
			all[i] = got[j]
			cache.write(texts[i], got[j])
		}
	}
	return all, SameSize(all...)
}

// folder holds one model's vectors, in a file for each text.
type folder string

func folderOf(dir string, probed []float32) folder {
	entries, _ := os.ReadDir(dir) // a missing cache is an empty one
	for _, entry := range entries {
		f := folder(filepath.Join(dir, entry.Name()))
		if known := f.read(probe); len(known) == len(probed) && Dot(known, probed) > sameModel {
			return f
		}
	}
	f := folder(filepath.Join(dir, digest(encode(probed))))
	_ = os.MkdirAll(string(f), 0o700)
	f.write(probe, probed)
	return f
}

func (f folder) path(text string) string { return filepath.Join(string(f), digest([]byte(text))) }

// read returns nil for a file that is missing, damaged or half written.
func (f folder) read(text string) []float32 {
	data, err := os.ReadFile(f.path(text))
	if err != nil || len(data) < 8 || binary.LittleEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:]) {
		return nil
	}
	vector := make([]float32, len(data)/4-1)
	if _, err := binary.Decode(data[4:], binary.LittleEndian, vector); err != nil {
		return nil
	}
	return vector
}

// write needs no lock or rename, since the checksum tells a whole file from any other.
func (f folder) write(text string, vector []float32) {
	_ = os.WriteFile(f.path(text), encode(vector), 0o600)
}

// encode returns a checksum and then the numbers.
func encode(vector []float32) []byte {
	data, _ := binary.Append(make([]byte, 4), binary.LittleEndian, vector) // fails only for other types
	binary.LittleEndian.PutUint32(data, crc32.ChecksumIEEE(data[4:]))
	return data
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
