package files

import (
	"context"
	"io/fs"
)

// List returns up to limit of the tree's files that git would not ignore, by
// their paths from it, with forward slashes.
func List(ctx context.Context, t Tree, limit int) ([]string, error) {
	var found []string
	w := walk{Tree: t, visit: func(_, rel string, _ bool) error {
		if found = append(found, rel); len(found) >= limit {
			return fs.SkipAll
		}
		return nil
	}}
	err := w.run(ctx)
	return found, err
}
