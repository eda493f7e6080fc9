//go:build unix

package proc

// An identity names one process for good, where a pid alone may come to name another.
type identity struct {
	Pid   int   `json:"pid"`
	Start int64 `json:"start"` // in the system's own unit
}

// A process is one row of the system's table.
type process struct {
	identity
	parent, group, session int
	zombie                 bool
}

// A family hands out the processes of a table, each only once.
type family struct {
	byParent, bySession map[int][]process
	taken               map[int]bool
}

func newFamily(table []process) family {
	f := family{map[int][]process{}, map[int][]process{}, map[int]bool{}}
	for _, p := range table {
		f.byParent[p.parent] = append(f.byParent[p.parent], p)
		f.bySession[p.session] = append(f.bySession[p.session], p)
	}
	return f
}

// take returns the seeds, their descendants, and all who share a session with
// any of these. A session can only be inherited, and each child of ours starts
// a new one, so this never reaches a stranger.
func (f family) take(seeds ...process) []process {
	var found []process
	for len(seeds) > 0 {
		p := seeds[0]
		if seeds = seeds[1:]; f.taken[p.Pid] {
			continue
		}
		f.taken[p.Pid] = true
		found = append(found, p)
		seeds = append(seeds, f.byParent[p.Pid]...)
		if p.session > 0 {
			seeds = append(seeds, f.bySession[p.session]...)
			delete(f.bySession, p.session)
		}
	}
	return found
}

// assign finds each job's members in the table: its child's session, its members
// so far, and their families. An orphan that none of these explain goes by its mark.
func (k *keeper) assign(table []process, self int, markOf func(pid int) int) {
	f, alive := newFamily(table), make(map[identity]process, len(table))
	for _, p := range table {
		alive[p.identity] = p
	}
	for _, j := range k.jobs {
		var seeds []process
		if !j.counted {
			seeds = append(seeds, f.bySession[j.pid]...)
		}
		for _, m := range j.members {
			if p, ok := alive[m.identity]; ok {
				seeds = append(seeds, p)
			}
		}
		j.members = f.take(seeds...)
	}
	k.strays.members = nil
	for _, p := range f.byParent[self] {
		if f.taken[p.Pid] {
			continue
		}
		j := k.jobs[markOf(p.Pid)]
		if j == nil {
			j = &k.strays
		}
		j.members = append(j.members, f.take(p)...)
	}
}

// members returns every descendant that the last census found.
func (k *keeper) members() []identity {
	var all []identity
	add := func(j *job) {
		for _, p := range j.members {
			all = append(all, p.identity)
		}
	}
	add(&k.strays)
	for _, j := range k.jobs {
		add(j)
	}
	return all
}
