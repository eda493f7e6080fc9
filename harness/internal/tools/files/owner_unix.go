//go:build unix

package files

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters to root, as in a container that mounts a user's project. Others
// may not give a file away, and their write stands all the same.
func keepOwner(path string, old fs.FileInfo) {
	if was, ok := old.Sys().(*syscall.Stat_t); ok && os.Lchown(path, int(was.Uid), int(was.Gid)) != nil {
		_ = os.Lchown(path, -1, int(was.Gid))
	}
}
