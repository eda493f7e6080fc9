package wasm

import (
	"encoding/json"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/harness/harness/harness/internal/store"
)

// A cacheFile holds a value that can be made again. Damage that leaves it valid
// JSON is noticed too. Its failures cost only time, so they only go to the log.
type cacheFile[T any] struct {
	path string
	log  hclog.Logger
}

type checked struct {
	CRC   uint32          `json:"crc"`
	Value json.RawMessage `json:"value"`
}

func (f cacheFile[T]) file() store.File[checked] {
	return store.File[checked]{Path: f.path, Version: 1, Cache: true}
}

// load returns the zero value if there is no sound one.
func (f cacheFile[T]) load() T {
	var value, zero T
	stored, err := f.file().Load()
	if err != nil || crc32.ChecksumIEEE(stored.Value) != stored.CRC || json.Unmarshal(stored.Value, &value) != nil {
		return zero
	}
	return value
}

func (f cacheFile[T]) save(value T) {
	data, err := json.Marshal(value)
	if err == nil {
		err = f.file().Save(checked{crc32.ChecksumIEEE(data), data})
	}
	if err != nil {
		f.log.Warn("the plugin cache cannot be written", "error", err)
	}
}

// prune removes all but the newest items of a cache folder.
func prune(dir string, keep int, log hclog.Logger) {
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) <= keep {
		return
	}
	var items []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // another process may be pruning too
			items = append(items, info)
		}
	}
	slices.SortFunc(items, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, item := range items[min(keep, len(items)):] {
		if err := os.RemoveAll(filepath.Join(dir, item.Name())); err != nil {
			log.Warn("prune the plugin cache", "error", err)
		}
	}
}
