//go:build unix

package worker

import "syscall"

// reserve returns zeroed address space that the collector does not count. Pages
// take memory only once they are touched.
func reserve(size int) ([]byte, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
}
