//go:build unix

package proc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/harness/harness/harness/internal/store"
)

// A record lists a keeper's descendants, for the case that it is killed itself.
type record struct {
	Boot    string     `json:"boot"` // identities mean nothing after a reboot, or on another machine
	Keeper  identity   `json:"keeper"`
	Members []identity `json:"members"`
}

// recordAt needs no syncing, since no process survives a power cut.
func recordAt(path string) store.File[record] {
	return store.File[record]{Path: path, Version: 1, Cache: true}
}

// A recorder keeps this process's record, which exists only while it has members.
type recorder struct {
	dir, path string
	saved     record
}

func (r *recorder) save(members []identity) error {
	slices.SortFunc(members, func(a, b identity) int { return cmp.Compare(a.Pid, b.Pid) })
	if slices.Equal(members, r.saved.Members) {
		return nil
	}
	if r.path == "" {
		self, err := lookUp(os.Getpid())
		if err != nil {
			return err
		}
		if r.saved.Boot, err = bootID(); err != nil {
			return err
		}
		r.saved.Keeper, r.path = self.identity, filepath.Join(r.dir, fmt.Sprintf("%d-%d.json", self.Pid, self.Start))
	}
	if r.saved.Members = members; len(members) == 0 {
		return remove(r.path)
	}
	return recordAt(r.path).Save(r.saved)
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// sweep kills what dead keepers have left, and removes their records.
func sweep(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			err = errors.Join(err, sweepOne(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

func sweepOne(path string) error {
	r, err := recordAt(path).Load()
	if err != nil {
		return err
	}
	boot, err := bootID()
	if err != nil {
		return err
	}
	if r.Boot != boot {
		return remove(path)
	}
	if p, err := lookUp(r.Keeper.Pid); err == nil && p.identity == r.Keeper && !p.zombie {
		return nil
	}
	return errors.Join(killAll(func(p process) bool { return slices.Contains(r.Members, p.identity) }), remove(path))
}

// killAll kills the chosen processes with their families, and waits until they
// are dead. It spares this process's own line, which may have been such an orphan.
func killAll(chosen func(process) bool) error {
	doomed := map[identity]bool{}
	for deadline := time.Now().Add(killWait); ; time.Sleep(5 * time.Millisecond) {
		table, err := processes()
		if err != nil {
			return err
		}
		f := newFamily(table)
		for pid := os.Getpid(); pid > 0 && !f.taken[pid]; {
			f.taken[pid] = true
			if i := slices.IndexFunc(table, func(p process) bool { return p.Pid == pid }); i >= 0 {
				pid = table[i].parent
			}
		}
		seeds := slices.DeleteFunc(table, func(p process) bool { return !doomed[p.identity] && !chosen(p) })
		left := slices.DeleteFunc(f.take(seeds...), func(p process) bool { return p.zombie })
		if len(left) == 0 {
			return nil
		}
		for _, p := range left {
			if doomed[p.identity] && time.Now().After(deadline) {
				return fmt.Errorf("process %d survives SIGKILL", p.Pid)
			}
			doomed[p.identity] = true
			_ = syscall.Kill(p.Pid, syscall.SIGKILL) // the next round shows whether it worked
		}
	}
}
