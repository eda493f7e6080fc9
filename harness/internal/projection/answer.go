package projection

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/document"
	"github.com/harness/harness/harness/internal/wasm"
	"github.com/harness/harness/sdk"
)

// An answer is what we go by for one resolver: what it last said, with whatever
// a fault would have taken away. Nothing in it is expanded.
type answer struct {
	Basis     string            `json:"basis,omitempty"` // a hash of all that it was made from
	Module    string            `json:"module,omitempty"`
	Request   string            `json:"request,omitempty"`
	Reads     map[string]string `json:"reads,omitempty"` // each host answer's hash
	Entries   []kept            `json:"entries,omitempty"`
	Aside     []kept            `json:"aside,omitempty"` // of the project's other folders
	Mentions  []sdk.Mention     `json:"mentions,omitempty"`
	Exclusive string            `json:"exclusive,omitempty"`
	Strays    []stray           `json:"strays,omitempty"`
}

// kept is one entry of an answer.
type kept struct {
	sdk.Server
	// Switch says that the project only turns the user's entry on or off.
	Switch bool `json:"switch,omitempty"`
	// Format and At say where the name stands in its source; see outline.
	Format string   `json:"format,omitempty"`
	At     []string `json:"at,omitempty"`
	Folder string   `json:"folder,omitempty"` // see folderOf

	Held     bool `json:"held,omitempty"`     // from before a read failed
	Vanished bool `json:"vanished,omitempty"` // left out without cause
}

// An entryID tells entries apart. One file may hold a name in two scopes.
type entryID struct{ source, scope, name string }

func idOf(s sdk.Server) entryID { return entryID{s.Source, s.Scope, s.Name} }

// A pair is one resolver's answer without the project's files, and what those
// files add to it or change.
type pair struct {
	User    answer `json:"user,omitzero"`
	Project answer `json:"project,omitzero"`
}

// next returns the pair to go by, given the last one and what the resolver says now.
func (old pair) next(a answered, r *round) pair {
	if a.managedOnly {
		old = pair{User: old.User}
		old.User.Entries = slices.DeleteFunc(slices.Clone(old.User.Entries), func(k kept) bool { return !isManaged(k.Server) })
	}
	var own []kept
	for _, s := range a.user.Answer.Servers {
		own = append(own, kept{Server: s})
	}
	now := pair{User: old.User.next(reading{a.user, a.module, r.opts.Dirs, own, r.reported})}
	if a.user.Err != nil {
		own = old.User.Entries
	}
	now.Project = old.Project.next(reading{a.full, a.module, r.opts.Dirs, difference(own, a.full.Answer.Servers), r.reported})
	return now
}

// difference returns the entries of full that own lacks or has otherwise. A
// project has no say about managed entries.
func difference(own []kept, full []sdk.Server) []kept {
	before := make(map[entryID]sdk.Server, len(own))
	for _, k := range own {
		before[idOf(k.Server)] = k.Server
	}
	var changed []kept
	for _, s := range full {
		was, known := before[idOf(s)]
		same := known && reflect.DeepEqual(switchedOn(was), switchedOn(s))
		if !isManaged(s) && (!same || was.Disabled != s.Disabled) {
			changed = append(changed, kept{Server: s, Switch: same})
		}
	}
	return changed
}

func switchedOn(s sdk.Server) sdk.Server {
	s.Disabled, s.DisabledBy = false, ""
	return s
}

// A reading is one run of a resolver, and the entries that are taken from it.
type reading struct {
	wasm.Resolution
	module   string
	dirs     dirs.Dirs
	entries  []kept
	reported func() map[entryID]bool // by any resolver
}

func (old answer) next(in reading) answer {
	if in.Err != nil {
		return old
	}
	if len(in.Reads)+len(in.entries)+len(old.Entries)+len(old.Aside)+len(in.Answer.Mentions) == 0 && in.Answer.Exclusive == "" {
		return answer{}
	}
	now := answer{Module: in.module, Request: in.Request, Reads: map[string]string{},
		Mentions: in.Answer.Mentions, Exclusive: in.Answer.Exclusive}
	for _, read := range in.Reads {
		now.Reads[strings.Join(slices.Concat([]string{read.Func, read.Path, read.Format}, read.Pick), " ")] = read.Code + read.Hash
	}
	now.Basis = fingerprint(now, in.entries)
	if now.Basis == old.Basis && !slices.ContainsFunc(old.Entries, func(k kept) bool { return k.Vanished }) {
		return old
	}

	docs := outlines(in.Reads, in.dirs.Root)
	for _, path := range slices.Sorted(maps.Keys(docs)) {
		now.Strays = append(now.Strays, docs[path].strays...)
	}
	now.Strays = unclaimed(now.Strays, in.Answer.Servers)
	for _, k := range in.entries {
		if doc := docs[k.Source]; doc != nil && !k.Switch {
			k.Format, k.At = doc.format, doc.places[k.Name]
		}
		k.Folder = folderOf(k, in.dirs)
		now.Entries = append(now.Entries, k)
	}
	now.Aside = stillAside(old.Aside, now.Entries)
	if slices.ContainsFunc(in.Reads, failed) {
		now.hold(old)
	} else {
		now.keepVanished(old, in, docs)
	}
	return now
}

// hold undoes what a failed read may have caused: no entry leaves, none is
// switched on, and an exclusive file stays so.
func (now *answer) hold(old answer) {
	now.Exclusive = cmp.Or(now.Exclusive, old.Exclusive)
	before := make(map[entryID]kept, len(old.Entries))
	for _, k := range old.Entries {
		before[idOf(k.Server)] = k
	}
	var entries []kept
	for _, k := range now.Entries {
		was, known := before[idOf(k.Server)]
		if !known && k.Switch && !k.Disabled {
			continue
		}
		if was.Disabled && (!k.Disabled || k.DisabledBy != was.DisabledBy && was.DisabledBy != was.Source) {
			k.Disabled, k.DisabledBy, k.Held = true, was.DisabledBy, true
		}
		delete(before, idOf(k.Server))
		entries = append(entries, k)
	}
	// One that came first of its name still does, or a broken file would promote a weaker entry.
	var ahead []kept
	beaten := map[entryID]bool{}
	for _, k := range old.Entries {
		name := entryID{scope: k.Scope, name: k.Name}
		if _, left := before[idOf(k.Server)]; !left {
			beaten[name] = true
			continue
		}
		// If a new module is what left it out, that is judged once all reads succeed.
		if k.Held, now.Module = true, old.Module; beaten[name] {
			entries = append(entries, k)
		} else {
			ahead = append(ahead, k)
		}
	}
	now.Entries = slices.Concat(ahead, entries)
}

// keepVanished keeps the entries that the resolver left out without cause.
func (now *answer) keepVanished(old answer, in reading, docs map[string]*outline) {
	strongest := map[string]int{}
	for _, s := range in.Answer.Servers {
		if rank, ok := strongest[s.Name]; !ok || scopeRank(s.Scope) < rank {
			strongest[s.Name] = scopeRank(s.Scope)
		}
	}
	upgraded := old.Module != in.module
	unchanged := old.Request == in.Request && (upgraded || !in.Skipped)
	for key, hash := range old.Reads {
		if again, ok := now.Reads[key]; ok && again != hash {
			unchanged = false
		}
	}
	files := map[string]*outline{}
	for _, k := range old.Entries {
		if rank, ok := strongest[k.Name]; ok && rank <= scopeRank(k.Scope) {
			continue // a resolver may itself drop an entry that a stronger one shadows
		}
		if k.Switch || in.reported()[idOf(k.Server)] {
			continue
		}
		if slices.ContainsFunc(in.Answer.Mentions, func(m sdk.Mention) bool { return m.Name == k.Name && m.Source == k.Source }) &&
			!slices.ContainsFunc(now.Strays, func(s stray) bool { return s.Name == k.Name && s.Source == k.Source }) {
			continue // the name is still there, but as a mere mention
		}
		// The same module has its reasons for no longer reading a file: a variable
		// has moved it, or a list no longer names it. Otherwise the file decides.
		suspect := k.Vanished || unchanged
		stays := docs[k.Source].has(k)
		if !stays && (suspect || upgraded) {
			stays = stillInFile(k, files, suspect)
		}
		if stays {
			k.Held, k.Vanished = false, true
			now.Entries = append(now.Entries, k)
		}
	}
}

// stillInFile reads an entry's source itself. Where that cannot tell, it returns
// otherwise. Files holds the outlines made so far.
func stillInFile(k kept, files map[string]*outline, otherwise bool) bool {
	if !filepath.IsAbs(k.Source) {
		return otherwise
	}
	if _, err := os.Stat(k.Source); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	if len(k.At) == 0 {
		return otherwise
	}
	if files[k.Source] == nil {
		doc, err := document.Read(k.Source, k.Format, nil)
		if err != nil {
			return otherwise
		}
		files[k.Source] = &outline{}
		files[k.Source].add(doc)
	}
	return files[k.Source].has(k)
}
