// Package files reads, changes and searches files for the built-in tools. It
// knows no permissions: callers pass real paths that they have judged. Its
// errors are written for a model, and say what to do instead.
package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// maxWhole is the largest file that is held in memory, to edit or search it.
const maxWhole = 32 << 20

// Files remember what one session has read, so that it does not overwrite a
// change that it has not seen. The zero value is ready and safe for concurrent use.
type Files struct {
	changing sync.Mutex // held to plan or apply a change, as a script makes several at once

	mu   sync.Mutex
	seen map[string][sha256.Size]byte
}

func (f *Files) remember(path string, data []byte) {
	sum := sha256.Sum256(data)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.seen == nil {
		f.seen = map[string][sha256.Size]byte{}
	}
	f.seen[path] = sum
}

// compare reports whether the session has seen the file, and whether data is what it saw last.
func (f *Files) compare(path string, data []byte) (known, same bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sum, known := f.seen[path]
	return known, known && sum == sha256.Sum256(data)
}

// load returns a regular file's content. A pipe or a device could block for good.
func load(path string) ([]byte, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxWhole:
		return nil, nil, fmt.Errorf("%s is %w", path, errTooLarge)
	}
	data, err := os.ReadFile(path)
	return data, info, err
}

var errTooLarge = errors.New("over the limit of 32 MiB")
