package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// PDFium runs as WebAssembly, where a file can reach no disk and take only so much.
const (
	pdfMemoryPages = 1 << 30 >> 16
	pdfTime        = 2 * time.Minute
)

var noCache atomic.Bool

// DisableCache keeps this process from using the cache folder, so that reading writes
// nothing. Call it before the first PDF, which then takes a few seconds in every process.
func DisableCache() { noCache.Store(true) }

// pdfPool is made at the first PDF. Compiling PDFium takes seconds, so the result is
// kept in the user's cache folder, if there is one.
var pdfPool = sync.OnceValues(func() (pdfium.Pool, error) {
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(pdfMemoryPages).WithCloseOnContextDone(true)
	if dir, err := os.UserCacheDir(); err == nil && !noCache.Load() {
		if cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(dir, "errand")); err == nil {
			config = config.WithCompilationCache(cache)
		}
	}
	return webassembly.Init(webassembly.Config{MaxTotal: 2, RuntimeConfig: config, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard})
})

func readPDF(ctx context.Context, d *Document, data []byte) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pdfTime, fmt.Errorf("reading it took over %v: split the file", pdfTime))
	defer cancel()
	pool, err := pdfPool()
	if err != nil {
		return fmt.Errorf("start the PDF reader: %w", err)
	}
	reader, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return fmt.Errorf("start the PDF reader: %w", err)
	}
	done := make(chan error, 1)
	go func() { done <- readPages(reader, d, data) }()
	select {
	case err = <-done:
		_ = reader.Close() // it is never used again
		return err
	case <-ctx.Done():
		_ = reader.Kill()
		<-done
		return context.Cause(ctx)
	}
}

func readPages(reader pdfium.Pdfium, d *Document, data []byte) error {
	file, err := reader.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdferrors.ErrPassword) {
		return errors.New("it has a password: save a copy without one")
	} else if err != nil {
		return fmt.Errorf("it is damaged, or no PDF (%w)", err)
	}
	pages, err := reader.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	if err != nil {
		return err
	}
	blank := 0
	for i := range pages.PageCount {
		text, err := pageText(reader, requests.Page{ByIndex: &requests.PageByIndex{Document: file.Document, Index: i}})
		if err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n") // the rest is WebAssembly's stack
			return fmt.Errorf("page %d is damaged, or needs over 1 GiB of memory (%s): save a copy without it", i+1, cause)
		}
		if strings.TrimSpace(text) == "" {
			blank++
			d.Doubt = fmt.Sprintf("%d of its %d pages have no text, as a scan has none", blank, pages.PageCount)
		}
		// PDFium leaves these marks where it has joined a word that a line's end had split.
		for line := range strings.Lines(strings.NewReplacer("\uFFFE", "", "\x02", "").Replace(text)) {
			if err := d.add(Line{Text: strings.TrimSpace(line), Page: i + 1}); err != nil {
				return err
			}
		}
	}
	return nil
}

// pageText takes the text in one piece. GetPageText would enter WebAssembly for each character.
func pageText(reader pdfium.Pdfium, page requests.Page) (string, error) {
	loaded, err := reader.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return "", err
	}
	defer reader.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage}) //nolint:errcheck // it only frees memory
	chars, err := reader.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil || chars.Count <= 0 {
		return "", err
	}
	got, err := reader.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: chars.Count})
	if err != nil {
		return "", err
	}
	return got.Text, nil
}
